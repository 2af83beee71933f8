"""`python -m training` from voices to weights, in four steps and three assessed scenes."""

import os
import pickle
import shutil
import sys
from copy import deepcopy
from itertools import chain, count
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import soundfile

from tests.separation import voices
from training import __main__ as training
from training.refiner import pool
from training.speech import is_clean
from unmingle.separation.methods.refiner.manifest import FOLDER, Manifest
from unmingle.separation.methods.refiner.refiner import Refiner

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")
torch.set_num_threads(1)  # More would spin against the tests that run beside these.


def train(material, work, *flags):
    sizes = ["--steps", 4, "--batch", 2, "--scenes", 2, "--held-out", 1, "--assessed", 3]
    arguments = ["training", material, material, "--work", work, "--out", work / "out", *sizes]
    with (
        mock.patch.object(sys, "argv", list(map(str, [*arguments, *flags]))),
        mock.patch.object(pool, "_AHEAD", 0),
        mock.patch.dict(os.environ),
    ):
        training.main()
    return torch.load(work / "refiner.pt")


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    """Enough readers for those held out to fill a scene."""
    folder, rng = tmp_path_factory.mktemp("material"), np.random.default_rng(0)
    for reader in range(60):
        soundfile.write(folder / f"{reader:02}.flac", voices.voice(rng, 2), voices.RATE)
    for noise in range(2):
        soundfile.write(folder / f"{noise}.wav", rng.normal(0, 0.1, 10 * voices.RATE), voices.RATE)
    return folder


@pytest.fixture(scope="module")
def work(material, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    train(material, folder)
    return folder


@pytest.fixture
def examples(work):
    return sorted(work.glob("seen/*.pickle"))


@pytest.fixture
def passes(work):
    from training.refiner.passes import Passes

    passes = Passes(Manifest())
    passes.load_state_dict(torch.load(work / "refiner.pt")["averaged"])
    return passes.eval().requires_grad_(False)


def test_echo_and_noise_are_screened_out(rng):
    dry = voices.voice(rng, 6) * (np.arange(6 * voices.RATE) // 8000 % 3 > 0)
    echo = rng.normal(size=voices.RATE) * np.geomspace(1, 1e-3, voices.RATE)
    wet = voices.heard(dry[None], echo[None, :, None]).ravel()
    noisy = dry + 0.1 * dry.std() * rng.normal(size=len(dry))
    assert list(map(is_clean, (dry, wet, noisy))) == [True, False, False]


def test_an_examples_truth_is_in_the_order_of_its_tracks(examples):
    for example in map(pool.load, examples):
        piece, truth = example.cut(0, len(example.contested))
        found = piece.band.signals(piece.images())[piece.first_talker :]
        shared = np.einsum("nmt,kmt->nk", found, truth[piece.first_talker :])
        assert shared.trace() > max(np.roll(shared, n, 1).trace() for n in range(1, len(shared)))


def test_the_steps_improve_the_scene_that_is_trained_on(examples, tmp_path):
    from training.refiner.learner import Learner
    from training.refiner.passes import Passes

    torch.manual_seed(0)
    learner = Learner(Passes(Manifest()), 0, tmp_path / "absent.pt")
    for _ in range(10):
        learner.learn(examples[:1], 1, 0.1)
    example = pool.load(examples[0])
    piece, truth = example.cut(example.odds(48).argmax(), 48)
    start, *_, end = (piece.band.signals(each.numpy()) - truth for each in learner.averaged(piece))
    gains = 10 * np.log10((start**2).sum((1, 2)) / (end**2).sum((1, 2)))
    assert gains[piece.first_talker :].mean() > 0.05


def test_the_assessor_learns_the_runs_that_it_is_trained_on(work):
    from training.assessor.learning import assessor

    _, *seen = (pickle.loads(path.read_bytes()) for path in sorted(work.glob("assessor/*/*")))
    errors = [
        assessor(each, work / "out").assessment().sdr - each.sdr.clip(0, 30)
        for each in chain(*seen)
    ]
    assert np.abs(np.concatenate(errors)).mean() < 1.5


def test_an_interrupted_run_is_taken_up_and_ends_as_a_whole_one(material, work, tmp_path):
    for name in ("seen", "unseen", "assessor"):
        shutil.copytree(work / name, tmp_path / name)
    a_minute_a_step = SimpleNamespace(monotonic=count(0, 60).__next__)
    with (
        mock.patch.object(training, "time", a_minute_a_step),
        mock.patch("training.refiner.export.export") as export,
        mock.patch("training.assessor.learning.learn") as assessing,
    ):
        assert train(material, tmp_path, "--minutes", 2.5)["progress"][:2] == (0, 2)
        assessing.assert_not_called()
        resumed = train(material, tmp_path, "--minutes", 2.5)  # Too short to start again.
    whole = torch.load(work / "refiner.pt")
    assert [call.args[1] for call in export.call_args_list] == [2, 4]
    assessing.assert_called_once()
    assert Manifest.read(work / "out").steps == 4
    for name in ("weights", "averaged"):
        torch.testing.assert_close(resumed[name], whole[name], rtol=0, atol=0)


def test_a_run_is_taken_up_from_the_shipped_passes(material, examples, tmp_path):
    with mock.patch("training.refiner.export.export") as export:
        flags = "--start", FOLDER, "--minutes", 0, "--scenes", 0
        assert train(material, tmp_path, *flags)["progress"][:2] == (Manifest.read().steps,) * 2
    assert_the_product_runs(export.call_args.args[0].eval(), FOLDER, examples)


def test_the_product_runs_the_exported_passes_as_training_runs_them(examples, passes, tmp_path):
    """With outputs far larger than four steps give, on a piece that the export never saw."""
    from training.refiner.export import export

    torch.manual_seed(0)
    for name, weights in passes.named_parameters():
        if name.endswith(("up.weight", "far.weight")):
            weights.normal_(std=0.5 * weights[0].numel() ** -0.5)
    export(passes, 0, examples, tmp_path)
    assert_the_product_runs(passes, tmp_path, examples)


def assert_the_product_runs(passes, folder, examples):
    piece, _ = pool.load(next(examples[0].parents[1].glob("unseen/*"))).cut(0, 64)
    start, *_, trained = (each.numpy() for each in passes(deepcopy(piece)))
    change = np.linalg.norm(trained - start)
    assert change > 0.03 * np.linalg.norm(start)
    assert np.linalg.norm(Refiner(folder).refined(piece) - trained) < 0.15 * change
