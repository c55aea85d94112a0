"""A set of obstacles."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from archsim.base.arrays import Array, Floats
from archsim.base.errors import InputError


class Shape(IntEnum):
    BOX = 0
    SPHERE = 1
    CYLINDER = 2


@dataclass(frozen=True, eq=False)
class World:
    """One row for each obstacle. A planar world lies in z = 0."""

    shapes: Array
    centres: Floats
    half_sizes: Floats
    """Half the extent along each of the obstacle's own axes; a cylinder's axis is its z."""
    quaternions: Floats
    """x, y, z, w."""

    def __len__(self) -> int:
        return len(self.shapes)

    @classmethod
    def of_boxes(cls, centres: ArrayLike, sizes: ArrayLike) -> "World":
        """Axis-aligned boxes in 2D or 3D. `sizes` are full sides, for each box or for all."""
        middle = np.asarray(centres, np.float64)
        if middle.ndim != 2 or middle.shape[1] not in (2, 3):
            raise InputError(f"box centres have shape {middle.shape}", "give one row of 2 or 3 for each box")
        half = np.broadcast_to(np.asarray(sizes, np.float64) / 2, middle.shape)
        to_3d = ((0, 0), (0, 3 - middle.shape[1]))
        upright = np.tile([0.0, 0.0, 0.0, 1.0], (len(middle), 1))
        shapes = np.full(len(middle), Shape.BOX, np.uint8)
        return cls(shapes, np.pad(middle, to_3d), np.pad(half, to_3d), upright)
