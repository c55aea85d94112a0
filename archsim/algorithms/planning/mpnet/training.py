"""Trains MPNet on one CPU thread: first the encoder, then the planning network on its codes.

docs/mpnet.md lists where this departs from the published recipe.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import BaseModel, Field
from torch.nn import functional

from archsim.algorithms.planning.mpnet import oracle, weights
from archsim.algorithms.planning.mpnet.networks import MPNET_2D, Design, Model, Perceptron, Shape
from archsim.algorithms.planning.mpnet.seeds import Draw, Seed, generator
from archsim.base.arrays import Array, Floats
from archsim.base.errors import InputError
from archsim.base.files import write_atomically
from archsim.base.progress import Progress
from archsim.base.quantities import Count, Number

# Coordinates are divided by this in training. The saved weights take and give the world's own.
SCALE = 10.0
WARM_UP_SHARE = 0.02
ENCODER_BATCH = 32
# Points at which the encoder's code must tell whether there is a block.
PROBES = 512


class Recipe(BaseModel, frozen=True, extra="forbid"):
    seed: Seed = Field(default=0, description="Chooses the worlds, paths, first weights and batches.")
    worlds: Annotated[Count, Field(ge=2, le=MPNET_2D.worlds.training_count)] = Field(
        default=4000, description="Training worlds."
    )
    paths: Annotated[Count, Field(le=4000)] = Field(default=64, description="RRT* paths in each world.")
    iterations: Annotated[Count, Field(ge=100, le=100_000)] = Field(
        default=1000, description="Samples for each RRT* tree."
    )
    encoder_steps: Count = Field(default=5000, description="Optimiser steps for the encoder.")
    steps: Count = Field(default=40_000, description="Optimiser steps for the planning network.")
    batch: Annotated[Count, Field(le=2**16)] = Field(default=512, description="Examples in a step.")
    learning_rate: Number = Field(default=1e-3, gt=0, le=1, description="Adam's rate at its peak.")
    precision: Literal["auto", "bf16", "fp32"] = Field(
        default="auto", description="Of the products in training; auto is bf16 where the CPU has it."
    )


def train(recipe: Recipe, out: Path, progress: Progress) -> None:
    if recipe.precision == "auto":
        recipe = recipe.model_copy(update={"precision": "bf16" if _has_bf16() else "fp32"})
    if out.is_dir():
        raise InputError("cannot be written, because it is a folder", "name a file", out)
    # Opened first, so that a path that cannot be written is reported before the training, not after it.
    with write_atomically(out) as file, _one_thread():
        rng = generator(recipe.seed, Draw.TRAINING_WORLDS)
        worlds = MPNET_2D.worlds.draw(recipe.worlds, rng, held_out=False)
        encoder, latents = _fit_encoder(MPNET_2D, recipe, worlds, progress)
        planner = _fit_planner(MPNET_2D, recipe, worlds, latents, progress)
        file.write(weights.serialise(Model(encoder, planner), recipe.model_dump_json()))


class _Learner:
    """A Perceptron in torch. It draws from the generator that it is given, never from torch's own."""

    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self._shape = shape
        self._rng = rng
        self._weights = [
            _parameter((2 * rng.random((outputs, inputs)) - 1) / math.sqrt(inputs))
            for inputs, outputs in itertools.pairwise(shape.widths)
        ]
        self._biases = [_parameter(np.zeros(outputs)) for outputs in shape.widths[1:]]
        self._slopes = _parameter(np.full(shape.depth - 1, 0.25))
        self.parameters = [*self._weights, *self._biases, self._slopes]

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        for layer in range(self._shape.depth):
            values = functional.linear(values, self._weights[layer], self._biases[layer])
            if self._shape.is_hidden(layer):
                # PReLU, spelt out because the backward pass of torch's own is not vectorised.
                slope = self._slopes[layer].to(values.dtype)
                values = slope * values + (1 - slope) * values.relu()
            if self._shape.has_dropout(layer):
                values = values * self._mask(values)
        return values

    def export(self, coordinates: slice, gain: Array | float, shift: Array | float = 0.0) -> Perceptron:
        """The network that takes unscaled `coordinates` among its inputs and gives gain x output + shift."""
        matrices = [matrix.detach().numpy().T.copy() for matrix in self._weights]
        biases = [bias.detach().numpy().copy() for bias in self._biases]
        matrices[0][coordinates] /= SCALE
        matrices[-1] *= gain
        biases[-1] = biases[-1] * gain + shift
        return Perceptron(self._shape, matrices, biases, self._slopes.detach().numpy().copy())

    def _mask(self, like: torch.Tensor) -> torch.Tensor:
        # Sixteen raw bits for each value cost a fraction of what torch's dropout does on a CPU.
        bits = self._rng.bit_generator.random_raw(math.ceil(like.numel() / 4)).view(np.uint16)
        kept = bits[: like.numel()] >= round(self._shape.dropout * 2**16)
        mask = torch.from_numpy(kept.view(np.uint8)).view(like.shape).to(like.dtype)
        return mask.mul_(1 / (1 - self._shape.dropout))


def _fit_encoder(
    design: Design, recipe: Recipe, worlds: Floats, progress: Progress
) -> tuple[Perceptron, torch.Tensor]:
    """The encoder, and its code for each world.

    Its decoder is one linear layer that gives occupancy, so a code says plainly where the blocks are.
    """
    family, rng = design.worlds, generator(recipe.seed, Draw.ENCODER)
    encoder = _Learner(design.encoder, rng)
    decoder = _Learner(Shape("decoder", (design.encoder.widths[-1], PROBES)), rng)
    probes = family.points(PROBES, rng)
    occupied = np.array([family.covers(centres, probes) for centres in worlds])

    def loss() -> torch.Tensor:
        batch = rng.integers(len(worlds), size=ENCODER_BATCH)
        # A new cloud each time, so that the encoder cannot know a world by the noise of its points.
        decoded = decoder(encoder(_scaled(family.cloud(worlds[batch], rng))))
        return functional.binary_cross_entropy_with_logits(
            decoded.float(), torch.from_numpy(occupied[batch]).float()
        )

    for step in _minimise(loss, encoder.parameters + decoder.parameters, recipe.encoder_steps, recipe):
        progress("training the encoder", step, recipe.encoder_steps)
    with torch.no_grad():
        pieces = np.array_split(worlds, math.ceil(len(worlds) / ENCODER_BATCH))
        codes = torch.cat([encoder(_scaled(family.cloud(piece, rng))) for piece in pieces])
    gain = 1 / codes.std(dim=0)
    shift = -gain * codes.mean(dim=0)
    return encoder.export(slice(None), gain.numpy(), shift.numpy()), gain * codes + shift


def _fit_planner(
    design: Design, recipe: Recipe, worlds: Floats, latents: torch.Tensor, progress: Progress
) -> Perceptron:
    by_world = []
    for index, centres in enumerate(worlds):
        rng = generator(recipe.seed, Draw.ORACLE, index)
        paths = oracle.demonstrations(design.worlds, centres, recipe.paths, recipe.iterations, rng)
        by_world.append(_scaled(oracle.examples(paths)))
        progress("finding RRT* paths", index + 1, len(worlds))
    examples = torch.cat(by_world)
    world_of = torch.repeat_interleave(torch.tensor([len(rows) for rows in by_world]))
    rng = generator(recipe.seed, Draw.PLANNER)
    planner = _Learner(design.planner, rng)

    def loss() -> torch.Tensor:
        batch = torch.from_numpy(rng.integers(len(examples), size=recipe.batch))
        here, goal, target = examples[batch].unbind(1)
        predicted = planner(torch.cat([latents[world_of[batch]], here, goal], dim=1))
        return functional.mse_loss(predicted.float(), target)

    for step in _minimise(loss, planner.parameters, recipe.steps, recipe):
        progress("training the planner", step, recipe.steps)
    return planner.export(slice(latents.shape[1], None), SCALE)


def _minimise(
    loss: Callable[[], torch.Tensor], parameters: list[torch.Tensor], steps: int, recipe: Recipe
) -> Iterator[int]:
    """Adam, at a rate that rises briefly and then falls in a line to zero. Yields the steps done."""
    optimiser = torch.optim.Adam(parameters, fused=True)
    for step in range(steps):
        share = min((step + 1) / (WARM_UP_SHARE * steps), 1 - step / steps)
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=recipe.precision == "bf16"):
            value = loss()
        value.backward()
        optimiser.step()
        yield step + 1


def _scaled(coordinates: Array) -> torch.Tensor:
    return torch.from_numpy(coordinates.astype(np.float32)) / SCALE


def _parameter(values: Floats) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, requires_grad=True)


def _has_bf16() -> bool:
    """Without the instructions, torch emulates bf16 many times slower than it runs fp32."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


@contextmanager
def _one_thread() -> Iterator[None]:
    """The order of torch's sums, and so the weights, would vary with the number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
