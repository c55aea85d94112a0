"""manifest.json: what made a trace, and the things that its columns refer to by number."""

from pydantic import BaseModel, Field, JsonValue, NonNegativeInt

from archsim.geometry.robot import Robot
from archsim.trace.network import Network

FORMAT = "archsim-trace"
FORMAT_VERSION = 1


class KernelType(BaseModel, frozen=True, extra="forbid"):
    name: str
    attributes: tuple[str, ...]


class Stream(BaseModel, frozen=True, extra="forbid"):
    name: str
    chunks: NonNegativeInt
    jobs: NonNegativeInt
    scores: dict[str, list[float | None]] = Field(description="The algorithm's figures, one for each job.")


class Manifest(BaseModel, frozen=True, extra="forbid"):
    format: str = FORMAT
    version: int = FORMAT_VERSION
    name: str
    job_name: str = Field(description='What one job is: "query", "frame".')
    made_by: str
    parameters: dict[str, JsonValue] = Field(description="What the algorithm was given, its seed included.")
    quality: dict[str, int | float | None]
    notes: list[str] = Field(description="What the recording assumed or left out; results repeat these.")
    operations: dict[str, NonNegativeInt] = Field(description="How many there are of each kind.")
    streams: list[Stream]
    phases: list[str]
    networks: list[Network]
    robots: list[Robot]
    kernels: list[KernelType]


def chunk_member(stream: int, index: int) -> str:
    return f"streams/{stream}/{index:06}.zst"
