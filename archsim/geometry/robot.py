"""What a trace knows about the robot whose motions are tested."""

from typing import Literal

from pydantic import BaseModel, Field, NonNegativeInt, field_validator

from archsim.base.instructions import check_classes


class Robot(BaseModel, frozen=True, extra="forbid"):
    name: str
    geometry: Literal["point", "unknown"] = Field(default="unknown", description="The robot's shape.")
    dof: int = Field(gt=0, le=1024, description="Numbers in one pose.")
    links: int = Field(gt=0, le=1024, description="Link queries in one pose.")
    pose_instructions: dict[str, NonNegativeInt] = Field(
        description="What a core runs for each pose before it meets an obstacle: stepping and kinematics."
    )
    pair_instructions: dict[str, NonNegativeInt] = Field(
        description="What a core runs to test one link against one obstacle."
    )

    _known_classes = field_validator("pose_instructions", "pair_instructions")(check_classes)
