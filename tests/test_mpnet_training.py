import numpy as np
import pytest
import safetensors

from archsim.algorithms.planning.blocks import PLANE
from archsim.algorithms.planning.mpnet import oracle, weights
from archsim.algorithms.planning.mpnet.networks import MPNET_2D
from archsim.base.errors import InputError
from archsim.base.files import data_folder

torch = pytest.importorskip("torch")

from archsim.algorithms.planning.mpnet.training import Recipe, train  # noqa: E402

TINY = {
    "worlds": 4,
    "paths": 16,
    "iterations": 200,
    "encoder_steps": 2,
    "steps": 3,
    "batch": 64,
    "precision": "fp32",
}


def trained(path, **changes):
    train(Recipe(**TINY | changes), path, lambda *_: None)
    return path


def test_examples_aim_at_the_end_of_the_path_in_both_directions():
    a, b, c = [0, 0], [1, 2], [3, 4]
    assert oracle.examples([np.array([a, b, c])]).tolist() == [[a, c, b], [b, c, c], [c, a, b], [b, a, a]]


def test_a_short_run_learns_to_step_towards_the_goal_in_an_unseen_world(tmp_path):
    path = trained(tmp_path / "weights", worlds=20, steps=400, learning_rate=2e-3)
    model, _ = weights.load(path, MPNET_2D)
    rng = np.random.default_rng(0)
    (centres,) = PLANE.draw(1, rng, held_out=True)
    latent = model.encoder.run(PLANE.cloud(centres, rng), rng).output
    here, goal, target = oracle.examples(oracle.demonstrations(PLANE, centres, 32, 200, rng)).swapaxes(0, 1)
    predicted = np.array(
        [
            model.planner.run(np.concatenate([latent, *ends]), rng).output
            for ends in zip(here, goal, strict=True)
        ]
    )
    # To beat standing still it must use both the waypoint and the goal, in the world's own units.
    assert np.mean((predicted - target) ** 2) < 0.6 * np.mean((here - target) ** 2)


def test_a_recipe_gives_the_same_bytes_and_leaves_torch_as_it_was(tmp_path):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first = trained(tmp_path / "first").read_bytes()
    torch.set_num_threads(threads + 1)
    try:
        assert trained(tmp_path / "second").read_bytes() == first
        assert torch.get_num_threads() == threads + 1
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(torch.get_rng_state(), state)
    assert trained(tmp_path / "third", seed=1).read_bytes()[-1000:] != first[-1000:]


def test_an_interrupted_run_leaves_the_old_file(tmp_path):
    def interrupt(label, done, total):
        if label == "training the planner":
            raise KeyboardInterrupt

    path = tmp_path / "weights"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        train(Recipe(**TINY), path, interrupt)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", ["file/weights", "."])
def test_a_path_that_cannot_be_written_is_refused_before_any_work(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        train(Recipe(**TINY), tmp_path / name, lambda *_: pytest.fail("the work began"))


def test_shipped_weights_came_from_the_default_recipe():
    with safetensors.safe_open(data_folder("workloads") / "mpnet-2d.safetensors", "numpy") as file:
        assert Recipe.model_validate_json(file.metadata()["recipe"]) == Recipe(precision="bf16")
