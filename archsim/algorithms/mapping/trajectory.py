"""Camera poses at any time, interpolated from timed positions and quaternions (x, y, z, w)."""

import math

import numpy as np

from archsim.base.arrays import Floats

# Timestamps are often rounded to four decimals in one file and to six in another.
SAME_TIME_S = 1e-4
SHORTEST_GAP_S = 0.2
GAP_IN_STEPS = 3


class Trajectory:
    """Rows of time, tx, ty, tz, qx, qy, qz, qw, in order of time."""

    def __init__(self, rows: Floats) -> None:
        self.times_s = np.ascontiguousarray(rows[:, 0])
        self._places = rows[:, 1:4]
        self._turns = rows[:, 4:] / np.linalg.norm(rows[:, 4:], axis=1, keepdims=True)
        usual_step_s = float(np.median(np.diff(self.times_s))) if len(rows) > 1 else 0
        self.gap_s = max(SHORTEST_GAP_S, GAP_IN_STEPS * usual_step_s)

    def pose(self, time_s: float) -> Floats | None:
        """None before the first row, after the last, and between two that are over `gap_s` apart."""
        after = int(np.searchsorted(self.times_s, time_s))
        before, after = max(after - 1, 0), min(after, len(self.times_s) - 1)
        since_s, until_s = time_s - self.times_s[before], self.times_s[after] - time_s
        if before != after and since_s + until_s <= self.gap_s:
            share = since_s / (since_s + until_s)
            place = self._places[before] * (1 - share) + self._places[after] * share
            return pose_matrix(place, slerp(self._turns[before], self._turns[after], share))
        for row, apart_s in ((before, since_s), (after, until_s)):
            if abs(apart_s) <= SAME_TIME_S:
                return pose_matrix(self._places[row], self._turns[row])
        return None


def slerp(first: Floats, second: Floats, share: float) -> Floats:
    """Turns at a steady rate, the short way round: q and -q are the same rotation."""
    cosine = float(first @ second)
    angle = math.acos(min(abs(cosine), 1))
    if angle == 0:
        return first
    mixed = first * math.sin((1 - share) * angle) + second * math.copysign(math.sin(share * angle), cosine)
    return mixed / math.hypot(*mixed)


def pose_matrix(place: Floats, quaternion: Floats) -> Floats:
    x, y, z, w = quaternion
    skew = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    pose = np.eye(4)
    pose[:3, :3] += 2 * w * skew + 2 * skew @ skew
    pose[:3, 3] = place
    return pose
