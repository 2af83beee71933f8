import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import soundfile

import unmingle
from tests.audio.scenes import RATE, as_file, true_images
from unmingle.base.errors import InputError
from unmingle.base.progress import Stage
from unmingle.base.tracker import Tracker
from unmingle.pipeline.files import separate_files
from unmingle.pipeline.products import Products
from unmingle.pipeline.warm_up import warm_up
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options

IMAGES = true_images()
MIXTURE = IMAGES.sum(axis=0)
WAVS = ["source_1.wav", "source_2.wav", "source_3.wav"]
BACKGROUND = "background.wav"


@pytest.fixture
def run(tmp_path):
    def run(*audio, references=(), format="wav", **hooks):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        truths = [as_file(each) for each in references]
        options = Options(sources=3, format=format)
        return folder, separate_files(audio, truths, options, folder, limits=Limits(), **hooks)

    return run


def images_in(folder):
    return np.stack([soundfile.read(folder / name, dtype="float32")[0] for name in WAVS])


def test_writes_images_loudest_first_that_sum_to_the_input(run):
    folder, metrics = run(as_file(MIXTURE))
    reports = {"metrics.json", "mixing.npz", "speakers.rttm", "speakers.labels.txt"}
    assert {each.name for each in folder.iterdir()} == {*reports, *WAVS, BACKGROUND}
    assert Metrics.model_validate_json((folder / "metrics.json").read_bytes()) == metrics
    images = images_in(folder)
    whole = images.sum(axis=0) + soundfile.read(folder / BACKGROUND)[0]
    assert np.linalg.norm(whole - MIXTURE) < 1e-4 * np.linalg.norm(MIXTURE)
    levels = 10 * np.log10(np.mean(images**2, axis=(1, 2)))
    assert [each.level_db for each in metrics.sources] == pytest.approx(levels, abs=1e-3)
    assert list(levels) == sorted(levels, reverse=True)
    assert metrics.scores is None


@pytest.mark.parametrize(
    ("gains", "order"), [((0.25, 1, 0.5), [1, 2, 0]), ((1, 0.25, 0.5), [0, 2, 1])]
)
def test_scores_and_mixing_are_in_the_order_of_the_images(run, gains, order):
    truths = true_images(gains=gains)
    folder, metrics = run(as_file(truths.sum(axis=0)), references=truths)
    assert [each.reference - 1 for each in metrics.scores] == order
    assert metrics.unmatched_references == []
    expected = unmingle.evaluate(truths, images_in(folder)).sdr[order]
    assert [each.sdr for each in metrics.scores] == pytest.approx(expected)
    with np.load(folder / "mixing.npz") as mixing:
        left, right = np.abs(mixing["columns"]).transpose(1, 0, 2)
    angles = np.degrees(np.median(np.arctan2(right, left), axis=0))
    assert angles == pytest.approx(np.array([10, 45, 80])[order], abs=5)


def test_a_second_run_gives_the_same_bytes(run):
    (first, _), (second, _) = run(as_file(MIXTURE)), run(as_file(MIXTURE))
    for name in [*WAVS, "mixing.npz"]:
        assert (first / name).read_bytes() == (second / name).read_bytes()


def test_an_array_a_flac_and_a_file_a_microphone_give_the_same_samples(run):
    mixture = true_images(70001).sum(axis=0)
    mixture[-50:, 0] = 0
    expected = unmingle.separate(mixture, RATE, 3).images
    folder, _ = run(as_file(mixture, format="FLAC", subtype="PCM_24"))
    np.testing.assert_array_equal(images_in(folder), expected)
    folder, metrics = run(as_file(mixture[:-50, 0]), as_file(mixture[:, 1]))
    np.testing.assert_array_equal(images_in(folder), expected)
    assert "padded_input" in [each.code for each in metrics.warnings]


def test_a_silent_reference_leaves_a_null_with_a_reason(run):
    folder, _ = run(as_file(MIXTURE), references=[0 * MIXTURE, *IMAGES[1:]])
    metrics = json.loads((folder / "metrics.json").read_bytes(), parse_constant=pytest.fail)
    assert [each["reference"] for each in metrics["scores"]] == [2, 3, None]
    assert [each["sdr"] is None for each in metrics["scores"]] == [False, False, True]
    assert [each["reason"] is None for each in metrics["scores"]] == [True, True, False]
    assert metrics["unmatched_references"] == [1]


def test_a_spare_reference_is_listed(run):
    stranger = np.random.default_rng(1).normal(0, 0.01, MIXTURE.shape)
    _, metrics = run(as_file(MIXTURE), references=[stranger, *IMAGES])
    assert [each.reference for each in metrics.scores] == [3, 4, 2]
    assert metrics.unmatched_references == [1]


@pytest.mark.parametrize(
    ("samples", "code"),
    [
        (0 * MIXTURE, "silent_input"),
        (MIXTURE[:, :1] * [1, -0.5], "no_spatial_information"),
        (np.vstack([MIXTURE, [0, np.nan]]), "invalid_samples"),
        (MIXTURE[:, 0], "too_few_channels"),
        (MIXTURE[:400], "too_short"),
    ],
)
def test_files_and_arrays_are_refused_alike(run, samples, code):
    with pytest.raises(InputError) as from_file:
        run(as_file(samples))
    with pytest.raises(InputError) as from_array:
        unmingle.separate(samples, RATE)
    assert from_file.value.code == from_array.value.code == code


@pytest.mark.parametrize(("seconds", "format"), [(2, "wav"), (34, "flac")])
def test_each_stage_reports_rising_counts_and_is_timed(run, seconds, format):
    """They are heard before the tracker, which would hide a fall."""
    counts, fractions = defaultdict(list), []

    class Overheard(Tracker):
        def __call__(self, stage, fraction):
            counts[stage].append(fraction)
            super().__call__(stage, fraction)

    images = true_images(seconds * RATE)
    microphones = map(as_file, images.sum(axis=0).T)
    tracker = Overheard(lambda _, fraction: fractions.append(fraction))
    _, metrics = run(
        *microphones, references=images, format=format, products=Products.ALL, tracker=tracker
    )
    assert [stage for stage, each in counts.items() if np.diff([0, *each, 1]).min() < -1e-9] == []
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert {"decoding", "separating", "scoring", "previewing"} <= set(counts) <= set(Stage)
    assert set(metrics.timings) == {*counts, "total"}


@pytest.mark.parametrize("moment", [0.01, 0.3, 0.6, 0.9])
def test_raising_from_the_hook_cancels(run, tmp_path, moment):
    class Canceled(Exception):
        pass

    def cancel(stage, fraction):
        if fraction > moment:
            raise Canceled

    with pytest.raises(Canceled):
        run(as_file(MIXTURE), references=IMAGES, tracker=Tracker(cancel))
    assert list(tmp_path.rglob("source_*")) == []


def test_warming_up_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    warm_up()
    assert list(tmp_path.iterdir()) == []
