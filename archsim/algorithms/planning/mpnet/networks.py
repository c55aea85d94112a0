"""MPNet's two networks: their shapes, and running them without torch."""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from archsim.algorithms.planning.blocks import PLANE, BlockWorlds
from archsim.base.arrays import Array
from archsim.base.jit import jit
from archsim.trace.network import Network, linear


@dataclass(frozen=True)
class Shape:
    """Linear layers with a PReLU after each but the last, and dropout after each but the last two."""

    name: str
    widths: tuple[int, ...]
    dropout: float = 0.0

    @property
    def depth(self) -> int:
        return len(self.widths) - 1

    def is_hidden(self, layer: int) -> bool:
        return layer < self.depth - 1

    def has_dropout(self, layer: int) -> bool:
        return self.dropout > 0 and layer < self.depth - 2

    @functools.cached_property
    def network(self) -> Network:
        """As a trace describes it. Bias, PReLU and dropout are one operation each for an output."""
        layers = (
            linear(
                f"{self.name}.{layer}",
                inputs,
                outputs,
                source=layer - 1,
                ops_per_output=1 + self.is_hidden(layer) + self.has_dropout(layer),
            )
            for layer, (inputs, outputs) in enumerate(itertools.pairwise(self.widths))
        )
        return Network(name=self.name, layers=tuple(layers))


@dataclass(frozen=True)
class Design:
    """One planner: the worlds that it plans in, and its networks."""

    name: str
    worlds: BlockWorlds
    encoder: Shape
    planner: Shape


MPNET_2D = Design(
    name="mpnet-2d",
    worlds=PLANE,
    encoder=Shape("encoder", (2800, 512, 256, 128, 28)),
    planner=Shape("planner", (32, 768, 256, 128, 64, 32, 2), dropout=0.5),
)


class Inference(NamedTuple):
    output: Array
    nonzero_inputs: list[int]
    kept_outputs: list[int]


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A shape with its values, in fp32. A layer's weights are [input, output]."""

    shape: Shape
    weights: list[Array]
    biases: list[Array]
    slopes: Array

    def run(self, inputs: Array, rng: np.random.Generator) -> Inference:
        """One inference with dropout on, which is what makes a second try differ from the first."""
        values = inputs.astype(np.float32)
        nonzero_inputs, kept_outputs = [], []
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            nonzero_inputs.append(int(np.count_nonzero(values)))
            values = _affine(values, weights, bias)
            kept = len(values)
            if self.shape.is_hidden(layer):
                values = np.where(values < 0, self.slopes[layer] * values, values)
            if self.shape.has_dropout(layer):
                mask = rng.random(len(values)) >= self.shape.dropout
                values = np.where(mask, values / np.float32(1 - self.shape.dropout), np.float32(0))
                kept = int(np.count_nonzero(mask))
            kept_outputs.append(kept)
        return Inference(values, nonzero_inputs, kept_outputs)


@dataclass(frozen=True, eq=False)
class Model:
    encoder: Perceptron
    planner: Perceptron


@jit
def _affine(inputs: Array, weights: Array, bias: Array) -> Array:
    # Each output is summed in input order at any vector width. BLAS's order varies with the CPU.
    outputs = bias.copy()
    for row in range(len(inputs)):
        value = inputs[row]
        if value != 0:
            for column in range(len(outputs)):
                outputs[column] += value * weights[row, column]
    return outputs
