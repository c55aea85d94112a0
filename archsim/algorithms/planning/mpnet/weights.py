"""The weights file: safetensors, with every parameter in fp16 and a checksum of them."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from archsim.algorithms.planning.mpnet.networks import Design, Model, Perceptron, Shape
from archsim.base.arrays import Array
from archsim.base.errors import InputError
from archsim.base.files import unreadable

MAX_BYTES = 2**28
# The format has no checksum of its own, and a damaged weight would still plan, only worse.
CHECKSUM = "sha256"


def serialise(model: Model, recipe: str) -> bytes:
    """`recipe` is kept in the file's metadata, for whoever wants to know how it was trained."""
    tensors = {}
    for network in (model.encoder, model.planner):
        name = network.shape.name
        tensors[f"{name}.slopes"] = network.slopes
        for layer, (weights, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
            tensors |= {f"{name}.{layer}.weight": weights, f"{name}.{layer}.bias": bias}
    with np.errstate(over="ignore"):
        halves = {name: np.ascontiguousarray(values, np.float16) for name, values in tensors.items()}
    if not _all_finite(halves):
        raise InputError("training diverged: some weights are not finite in fp16", "lower learning_rate")
    # One metadata key only: safetensors writes several in an order that differs from run to run.
    return safetensors.numpy.save(halves | {CHECKSUM: _checksum(halves)}, {"recipe": recipe})


def load(path: Path, design: Design) -> tuple[Model, str]:
    """The model, and the SHA-256 of its file."""
    remedy = f"make one with `archsim train {design.name} -o FILE`"
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES)
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        stored = dict(safetensors.deserialize(data))  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError:
        raise InputError("is not a safetensors file, or is truncated", remedy, path) from None

    expected = _tensor_shapes(design.encoder) | _tensor_shapes(design.planner)
    foreign = f"does not hold the weights of {design.name}"
    if missing := [name for name in (*expected, CHECKSUM) if name not in stored]:
        raise InputError(f'{foreign}: it has no tensor "{missing[0]}"', remedy, path)
    tensors = {}
    for name, shape in expected.items():
        tensor = stored[name]
        if (tensor["dtype"], tensor["shape"]) != ("F16", shape):
            cause = f'{foreign}: "{name}" is {tensor["dtype"]} {tensor["shape"]}, not F16 {shape}'
            raise InputError(cause, remedy, path)
        tensors[name] = np.frombuffer(tensor["data"], "<f2").reshape(shape)
    if bytes(stored[CHECKSUM]["data"]) != _checksum(tensors).tobytes() or not _all_finite(tensors):
        raise InputError("is damaged: its weights fail their checks", f"copy it again, or {remedy}", path)
    model = Model(_perceptron(design.encoder, tensors), _perceptron(design.planner, tensors))
    return model, hashlib.sha256(data).hexdigest()


def _tensor_shapes(shape: Shape) -> dict[str, list[int]]:
    shapes: dict[str, list[int]] = {}
    for layer in shape.network.layers:
        shapes |= {f"{layer.name}.weight": [layer.k, layer.n], f"{layer.name}.bias": [layer.n]}
    return shapes | {f"{shape.name}.slopes": [shape.depth - 1]}


def _perceptron(shape: Shape, tensors: Mapping[str, Array]) -> Perceptron:
    def widened(name: str) -> Array:
        return tensors[f"{shape.name}.{name}"].astype(np.float32)

    return Perceptron(
        shape,
        weights=[widened(f"{layer}.weight") for layer in range(shape.depth)],
        biases=[widened(f"{layer}.bias") for layer in range(shape.depth)],
        slopes=widened("slopes"),
    )


def _all_finite(tensors: Mapping[str, Array]) -> bool:
    return all(np.isfinite(values).all() for values in tensors.values())


def _checksum(tensors: Mapping[str, Array]) -> Array:
    digest = hashlib.sha256(b"".join(tensors[name].tobytes() for name in sorted(tensors))).digest()
    return np.frombuffer(digest, np.uint8)
