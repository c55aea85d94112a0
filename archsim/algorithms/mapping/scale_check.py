"""Finds a wrong depth scale: only the right one makes frames agree after the camera has moved.

A camera that only turns, or slides along a flat wall, agrees with itself at any scale.
"""

import dataclasses
import statistics

import numpy as np

from archsim.algorithms.mapping.frames import Frame, reprojection_errors
from archsim.algorithms.mapping.tum import Folder
from archsim.base.arrays import Floats

PAIRS = 3
PIXEL_STRIDE = 16
BASELINES_M = (0.1, 0.5)
MIN_AXIS_COSINE = 0.85
MIN_OVERLAP = 0.2
# From 1/32 to 16,384 in steps of 19%: metres read at 5000 to the metre are 5000 times too small.
FACTORS = 2 ** (np.arange(-20, 57) / 4)
# Errors are shares of the depth. Below this one, frames agree to within a sensor's noise.
NOISE = 0.01
# An occluded point is no more wrong than this. A median would see only the floor, which fits any scale.
WORST = 0.2
CLEARLY_BETTER = 1.5
PLAUSIBLE_DEPTHS_M = (0.05, 100)


def scale_notes(folder: Folder) -> list[str]:
    pairs = [(folder.frame(a, PIXEL_STRIDE), folder.frame(b, 1)) for a, b in _moved_pairs(folder.poses)]
    if pairs:
        errors = [_disagreement(pairs, factor) for factor in FACTORS]
        best, as_read = int(np.argmin(errors)), _disagreement(pairs, 1)
        # Vast depths make the motion vanish, so a fit that is no better than theirs shows nothing.
        if as_read > NOISE and CLEARLY_BETTER * errors[best] < min(as_read, errors[-1]):
            return [
                f"The depth scale looks wrong: frames line up best with depths about {FACTORS[best]:.2g} "
                f"times as large, at a depth_scale near {folder.depth_scale / FACTORS[best]:.0f} and not "
                f"{folder.depth_scale:g}. Check it, and that the poses are in metres."
            ]
    depth = folder.frame(0, 1).depth
    nearest_m, farthest_m = PLAUSIBLE_DEPTHS_M
    if depth.any() and not nearest_m < (median_m := np.median(depth[depth > 0])) < farthest_m:
        return [
            f"The depth scale looks wrong: the first frame's median depth is {median_m:.2g} m at a "
            f"depth_scale of {folder.depth_scale:g}."
        ]
    return []


def _moved_pairs(poses: Floats) -> list[tuple[int, int]]:
    """From a few starts, the last frame that is a useful distance away and looks much the same way."""
    pairs = []
    for start in sorted({len(poses) * pair // PAIRS for pair in range(PAIRS)}):
        apart_m = np.linalg.norm(poses[start:, :3, 3] - poses[start, :3, 3], axis=1)
        moved = (apart_m >= BASELINES_M[0]) & (apart_m <= BASELINES_M[1])
        facing = poses[start:, :3, 2] @ poses[start, :3, 2] >= MIN_AXIS_COSINE
        pairs += [(start, start + int(later)) for later in np.flatnonzero(moved & facing)[-1:]]
    return pairs


def _disagreement(pairs: list[tuple[Frame, Frame]], factor: float) -> float:
    """The mean error with depths `factor` times as large, which is the motion as many times smaller."""
    means = []
    for source, target in pairs:
        pose = target.pose.copy()
        pose[:3, 3] = source.pose[:3, 3] + (target.pose[:3, 3] - source.pose[:3, 3]) / factor
        errors = reprojection_errors(source, dataclasses.replace(target, pose=pose))
        overlaps = len(errors) > MIN_OVERLAP * np.count_nonzero(source.depth)
        means.append(float(np.minimum(errors, WORST).mean()) if overlaps else WORST)
    return statistics.fmean(means)
