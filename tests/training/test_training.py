"""`python -m training` from voices to weights, in four steps."""

import os
import shutil
import sys
from itertools import count
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import soundfile
from scipy.optimize import linear_sum_assignment

from tests.separation import voices
from training import __main__ as training
from unmingle.dsp.inference import onnxruntime
from unmingle.separation.methods.refiner.band import Band

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")
torch.set_num_threads(1)  # More would spin against the tests that run beside these.


def train(speech, work, *flags):
    sizes = ["--steps", 4, "--examples", 2, "--held-out", 1, "--processes", 1]
    arguments = ["training", speech, "--work", work, "--out", work / "weights", *sizes, *flags]
    with mock.patch.object(sys, "argv", list(map(str, arguments))), mock.patch.dict(os.environ):
        training.main()
    return torch.load(work / "refiner.pt")


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """Enough readers for those held out to fill a scene."""
    folder, rng = tmp_path_factory.mktemp("speech"), np.random.default_rng(0)
    for reader in range(5 * training.HELD_OUT_EVERY):
        soundfile.write(folder / f"{reader:02}.flac", voices.voice(rng, 2), voices.RATE)
    return folder


@pytest.fixture(scope="module")
def work(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    train(speech, folder)
    return folder


def test_an_examples_truth_has_the_permutation_of_its_features(work):
    paths = sorted(work.glob("seed-0/*/*.npz"))
    assert [path.parent.name for path in paths] == ["seen", "seen", "unseen"]
    for path in paths:
        with np.load(path) as example:
            posteriors = np.exp(example["features"][:, 0].astype(float))
            true = Band(posteriors.shape[1]).images(example["truth"].astype(np.float32))
        overlaps = np.einsum("nft,fkmt->nk", posteriors, abs(true) ** 2)
        assert linear_sum_assignment(overlaps, maximize=True)[1].tolist() == list(
            range(len(posteriors))
        )


def test_the_steps_improve_the_scenes_that_were_trained_on(work):
    from training.passes import Design, Passes, errors_db
    from training.pool import Pool, hop_of

    passes, pool = Passes(Design()).eval(), Pool(work.glob("seed-0/seen/*.npz"), "cpu")
    passes.load_state_dict(torch.load(work / "refiner.pt")["weights"])
    pool.fill(2)
    gains = []
    for example in pool.examples:
        with torch.no_grad():
            start, _, end = passes({name: each[None] for name, each in example.items()})
        truth, edge = example["truth"][None], 3 * hop_of(example)
        gains.append((errors_db(end, truth, edge) - errors_db(start, truth, edge)).mean().item())
    assert np.mean(gains) > 1e-4


def test_an_interrupted_run_is_taken_up_and_ends_as_a_whole_one(speech, work, tmp_path):
    shutil.copytree(work / "seed-0", tmp_path / "seed-0")
    a_minute_a_step = SimpleNamespace(monotonic=count(0, 60).__next__)
    with mock.patch.object(training, "time", a_minute_a_step):
        assert train(speech, tmp_path, "--minutes", 2.5)["step"] == 2
        assert not list(tmp_path.rglob("*.onnx"))
        resumed = train(speech, tmp_path, "--minutes", 2.5)  # Too short to start again.
    whole = torch.load(work / "refiner.pt")
    assert resumed["step"] == whole["step"] == 4
    torch.testing.assert_close(resumed["weights"], whole["weights"], rtol=0, atol=0)


@pytest.mark.parametrize("name", ["long", "short"])
def test_the_exported_networks_give_what_the_trained_ones_gave(work, name):
    network = onnxruntime.InferenceSession(work / "weights" / f"{name}.onnx")
    with np.load(work / "weights" / "trained_outputs.npz") as stored:
        inputs = {each.name: stored[f"{name}_{each.name}"] for each in network.get_inputs()}
        expected = stored[f"{name}_out"]
    found = network.run(None, {key: each.astype(np.float32) for key, each in inputs.items()})[0]
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, atol=0.01 * np.abs(expected).max())
