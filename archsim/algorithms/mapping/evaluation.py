"""How well a map tells the surfaces that the camera saw from the space that it saw through."""

from collections.abc import Callable

import numpy as np

from archsim.algorithms.mapping.frames import Frame
from archsim.algorithms.mapping.sequence import Sequence
from archsim.base.arrays import Floats, spans

PIXEL_STRIDE = 16
FREE_STEP_M = 0.1
# A float image can put the sky at any distance, and each metre of a ray costs ten points.
MAX_RAY_M = 100
FEW_FRAMES = 10
FRAME_STRIDE = 5


def auc(sequence: Sequence, occupancy: Callable[[Floats], Floats]) -> float | None:
    """The area under the ROC curve, on the frames that were inserted; None if either class has no point.

    `occupancy` maps world points [n, 3] to probabilities, with 0.5 where the map knows nothing.
    """
    occupied, free = [np.empty(0)], [np.empty(0)]
    for index in range(0, len(sequence), 1 if len(sequence) <= FEW_FRAMES else FRAME_STRIDE):
        ends_and_between = query_points(sequence.frame(index, PIXEL_STRIDE))
        for scores, points in zip((occupied, free), ends_and_between, strict=True):
            if len(points):
                scores.append(occupancy(points))
    return area_under_roc(np.concatenate(occupied), np.concatenate(free))


def query_points(frame: Frame) -> tuple[Floats, Floats]:
    """The end of each ray, and the points at 0.1, 0.2, ... m from the camera that are short of it."""
    ends, eye = frame.points(), frame.pose[:3, 3]
    lengths = np.linalg.norm(ends - eye, axis=1)
    ends, lengths = ends[lengths <= MAX_RAY_M], lengths[lengths <= MAX_RAY_M]
    counts = np.maximum(np.ceil(lengths / FREE_STEP_M).astype(np.int64) - 1, 0)
    steps = np.repeat((ends - eye) * (FREE_STEP_M / lengths[:, None]), counts, axis=0)
    return ends, eye + steps * spans(np.ones_like(counts), counts)[:, None]


def area_under_roc(positives: Floats, negatives: Floats) -> float | None:
    """The chance that a positive scores above a negative. A tie counts half."""
    if not len(positives) or not len(negatives):
        return None
    if np.isnan(positives).any() or np.isnan(negatives).any():
        raise ValueError("an occupancy is NaN")
    ranked = np.sort(negatives)
    halves = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return float(halves.mean() / (2 * len(negatives)))
