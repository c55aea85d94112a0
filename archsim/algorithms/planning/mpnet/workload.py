"""The workload `mpnet-2d`: a trained planner answers blocked queries in worlds that it has not seen."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from archsim.algorithms.planning.mpnet import weights
from archsim.algorithms.planning.mpnet.checker import Checker
from archsim.algorithms.planning.mpnet.networks import MPNET_2D, Model
from archsim.algorithms.planning.mpnet.planner import Plan, Planner, infer
from archsim.algorithms.planning.mpnet.seeds import Draw, Seed, generator
from archsim.base.arrays import Floats
from archsim.base.progress import Progress
from archsim.base.quantities import Count, Number
from archsim.geometry.point import path_length
from archsim.trace.recorder import Recorder
from archsim.trace.trace import Trace

MAX_QUERIES = 100_000


class Parameters(BaseModel, frozen=True, extra="forbid"):
    seed: Seed = Field(default=0, description="Chooses the worlds, clouds, queries and dropout masks.")
    queries: Annotated[Count, Field(le=MAX_QUERIES)] = Field(
        default=500, description=f"Planning queries in all, at most {MAX_QUERIES:,}."
    )
    worlds: Annotated[Count, Field(le=MPNET_2D.worlds.held_out_count)] = Field(
        default=10,
        description="Worlds unseen in training. Each takes an equal run of the queries, and at least one.",
    )
    step: Number = Field(
        default=0.01, ge=0.001, le=1, description="Distance between tested poses; the world is 40 wide."
    )
    weights: Path = Field(description="The networks, as `archsim train mpnet-2d` writes them.")


class Answer(NamedTuple):
    boxes: Floats
    start: Floats
    goal: Floats
    plan: Plan
    length: float | None
    inferences: int
    collision_checks: int


def record(parameters: Parameters, progress: Progress) -> Trace:
    model, sha256 = weights.load(parameters.weights, MPNET_2D)
    described = parameters.model_dump(exclude={"weights"}) | {"weights_sha256": sha256}
    recorder = Recorder(MPNET_2D.name, job_name="query", parameters=described)
    recorder.note("The planner's instruction counts are declared estimates, reasoned from its code.")
    answers = []
    for answer in answer_queries(recorder, model, parameters):
        answers.append(answer)
        progress("planning", len(answers), parameters.queries)

    plans = [answer.plan for answer in answers]
    lengths = [answer.length for answer in answers if answer.length is not None]
    return recorder.finish(
        success_rate=statistics.fmean(plan.success for plan in plans),
        phase1_success_rate=statistics.fmean(plan.success and not plan.replanning_rounds for plan in plans),
        rejected_paths=sum(plan.path is not None and not plan.success for plan in plans),
        inferences=statistics.fmean(answer.inferences for answer in answers),
        collision_checks=statistics.fmean(answer.collision_checks for answer in answers),
        path_length=statistics.fmean(lengths) if lengths else None,
    )


def answer_queries(recorder: Recorder, model: Model, parameters: Parameters) -> Iterator[Answer]:
    """Records one job for each query. A query depends only on the seed, its world and its place there."""
    family, seed = MPNET_2D.worlds, parameters.seed
    count = min(parameters.worlds, parameters.queries)
    share, extra = divmod(parameters.queries, count)
    for world, centres in enumerate(family.draw(count, generator(seed, Draw.TEST_WORLDS), held_out=True)):
        boxes = family.boxes(centres)
        planner = None
        for query in range(share + (world < extra)):
            start, goal = family.blocked_query(boxes, generator(seed, Draw.QUERY, world, query))
            with recorder.job():
                if planner is None:
                    rng = generator(seed, Draw.CLOUD, world)
                    planner = _enter(recorder, model, boxes, family.cloud(centres, rng), parameters.step, rng)
                answer = _answer(planner, start, goal, generator(seed, Draw.DROPOUT, world, query))
                recorder.score(success=answer.plan.success, path_length=answer.length)
            yield answer


def _enter(
    recorder: Recorder, model: Model, boxes: Floats, cloud: Floats, step: float, rng: np.random.Generator
) -> Planner:
    """The work that is done once for each world."""
    with recorder.phase("encode"):
        checker = Checker(recorder, boxes, step)
        latent = infer(recorder, model.encoder, cloud, rng, gathered=False)
    return Planner(recorder, model.planner, latent, checker)


def _answer(planner: Planner, start: Floats, goal: Floats, rng: np.random.Generator) -> Answer:
    inferences, poses = planner.inferences, planner.checker.serial_poses
    plan = planner.plan(start, goal, rng)
    return Answer(
        planner.checker.boxes,
        start,
        goal,
        plan,
        length=path_length(plan.path) if plan.path is not None and plan.success else None,
        inferences=planner.inferences - inferences,
        collision_checks=planner.checker.serial_poses - poses,
    )
