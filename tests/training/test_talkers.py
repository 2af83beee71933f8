"""`python -m training.talkers`, from voices to weights that the product can run."""

import os
import pickle
import sys
from itertools import chain
from unittest import mock

import numpy as np
import pytest
import soundfile

from simulation.changes import Change
from tests.separation import voices
from training.conversations import Material
from training.talkers import __main__ as training
from training.talkers.examples import Example
from training.talkers.utterances import speakers_of
from unmingle.dsp.inference import session
from unmingle.separation.talkers.speech import BANDS
from unmingle.separation.talkers.voices import BANDS as MEL_BANDS

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")
torch.set_num_threads(1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("material"), np.random.default_rng(0)
    for reader in range(30):
        soundfile.write(folder / f"{reader}.flac", voices.voice(rng, 4), voices.RATE)
    for noise in range(2):
        soundfile.write(folder / f"{noise}.wav", rng.normal(0, 0.1, 10 * voices.RATE), voices.RATE)
    return folder


def trained(network, name, folder, *flags):
    arguments = ["training", network, folder, folder, "--work", folder, "--out", folder, *flags]
    arguments += ["--processes", 1]
    with mock.patch.object(sys, "argv", list(map(str, arguments))), mock.patch.dict(os.environ):
        training.main()
    return session(folder / f"{name}.onnx")


def test_held_out_files_are_not_trained_on(folder):
    seen, unseen = (Material.of(folder, folder, held_out=each) for each in (False, True))
    assert (len(seen.readers), len(unseen.readers)) == (24, 6)
    assert not {*seen.readers, *seen.noises} & {*unseen.readers, *unseen.noises}


def test_the_detector_takes_any_number_of_frames(folder):
    detector = trained("detector", "speech", folder, "--clips", 3, "--epochs", 20)
    [chances] = detector.run(None, {"spectra": np.zeros((1, BANDS, 7), np.float32)})
    assert chances.shape == (1, 7)
    assert ((chances >= 0) & (chances <= 1)).all()


def test_the_embedder_gives_one_embedding_for_four_frames(folder):
    embedder = trained("embedder", "voices", folder, "--utterances", 1, "--epochs", 1)
    spectra = np.random.default_rng(0).standard_normal((1, MEL_BANDS, 28), np.float32)
    [embeddings] = embedder.run(None, {"spectra": spectra})
    assert embeddings.shape[2] == 7
    assert np.ptp(embeddings, axis=2).all()


def test_the_embedder_hears_no_reader_of_the_judge_in_any_folder(folder, tmp_path):
    for name in ("1", "2", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "more.wav").touch()
    material = Material([folder / f"{number}.flac" for number in (1, 2, 3, 4, 6, 7, 8, 9)], [])
    speakers = speakers_of(material.readers, tmp_path, material.for_the_judge.readers)
    names = [[path.stem for path in files] for files in speakers]
    assert names == [["2", "more"], ["3"], ["4"], ["7"], ["8"], ["9"], ["more"]]


@pytest.mark.parametrize(("kind", "swapped"), [("swap", True), ("sisters", False)])
def test_a_change_takes_place_when_it_says(kind, swapped, rng):
    change = Change.draw(rng, kind, 2)
    seats = rng.normal(size=(2, 1, 8, 2))
    start, stop = change.during
    responses = change.of_talkers(rng, seats, seats)
    np.testing.assert_array_equal(responses[change.state(0)], seats)
    np.testing.assert_array_equal(
        responses[change.state((start + stop) / 2)], seats[:: 1 - 2 * swapped]
    )


@pytest.mark.parametrize(("network", "long"), [("judge", 1), ("judge-of-bins", 0)])
def test_a_judge_learns_its_examples_whatever_their_size(folder, network, long):
    sizes = ["--talks", 0, "--crowds", 1, "--changes", 0, "--long", long, "--judges", 1]
    name = network.replace("-", "_")
    with mock.patch.object(training, "_LONG_MINUTES", (1.1, 1.1)):
        judge = trained(network, name, folder, *sizes, "--epochs", 150)
    stored = [pickle.loads(path.read_bytes()) for path in (folder / name).iterdir()]
    assert len(stored) == 1 + long
    assert len({len(each.own) for each in chain(*stored)}) > 2
    for each in chain(*stored):
        log_odds = judge.run(None, {"own": each.own[None], "between": each.between[None]})[0][0]
        known = ~np.isnan(each.each)
        np.testing.assert_array_equal(log_odds[known] > 0, each.each[known])


def test_padding_a_batch_changes_no_verdict(rng):
    from training.talkers.network import Judge, _batch

    def example(size):
        shapes = (size, 5), (size, size, 3), (size, 2), (size, size), (4,)
        return Example(*(rng.standard_normal(each, np.float32) for each in shapes))

    small, judge = example(2), Judge(torch.randn(9, 5), torch.randn(9, 3)).eval()
    alone, padded = (judge(*_batch(each)[:3]) for each in ([small], [small, example(6)]))
    torch.testing.assert_close(padded[0][0, :2], alone[0][0])
    torch.testing.assert_close(padded[1][0, :2, :2], alone[1][0])
    torch.testing.assert_close(padded[2][0], alone[2][0])
