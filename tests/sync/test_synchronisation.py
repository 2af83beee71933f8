import io
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

import unmingle
from tests.separation.drawn import sdr
from tests.sync.recorders import RATE, files, recorded, side_by_side, talkers
from unmingle.audio.files import AudioFile
from unmingle.base.tracker import Tracker
from unmingle.dsp.clock import Clock
from unmingle.output.folders import drafting
from unmingle.pipeline.files import separate_files
from unmingle.schema.limits import Limits
from unmingle.schema.options import Options
from unmingle.sync.parts import Part
from unmingle.sync.synchronisation import Synchronisation

IMAGES = talkers(12.5)
MIXTURE = IMAGES.sum(axis=0)


def as_file(samples, name, rate=RATE):
    stream = io.BytesIO()
    soundfile.write(stream, samples, rate, "FLOAT", format="WAV")
    return AudioFile(name, io.BytesIO(stream.getvalue()))


@pytest.fixture
def run(tmp_path):
    def run(*sounds, references=(), **hooks):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        audio = [as_file(sound, f"mic{number}.wav") for number, sound in enumerate(sounds, 1)]
        truths = [as_file(each, "truth.wav") for each in references]
        options = Options(sources=3)
        metrics = separate_files(audio, truths, options, folder, limits=Limits(), **hooks)
        paths = [folder / metrics.file_name(each) for each in metrics.tracks]
        return np.stack([soundfile.read(path, dtype="float32")[0] for path in paths]), metrics

    return run


def details(metrics, code):
    return [each.detail for each in metrics.warnings if each.code == code]


def mean(metrics, measure):
    return np.mean([getattr(each, measure) for each in metrics.scores])


@pytest.mark.parametrize(("late", "ppm"), [(0.2, 0), (-0.2, 0), (0, 200), (0.2, -100)])
def test_separates_as_well_as_on_one_clock(run, late, ppm):
    parts = [recorded(IMAGES[..., :1], max(-late, 0)), recorded(IMAGES[..., 1:], max(late, 0), ppm)]
    _, metrics = run(*(part.sum(axis=0) for part in parts), references=side_by_side(parts))
    _, ideal = run(MIXTURE, references=IMAGES)
    assert mean(metrics, "sdr") > mean(ideal, "sdr") - 1
    assert mean(metrics, "mer") > 10
    first, second = metrics.clocks
    assert (first.offset_ms, first.drift_ppm, second.file, second.against) == (0, 0, 2, 1)
    assert (second.offset_ms, second.drift_ppm) == pytest.approx((1000 * late, ppm), abs=0.5)
    [detail] = details(metrics, "unsynchronized_input")
    assert detail.startswith("mic2.wav starts")
    assert ("faster" in detail, "slower" in detail) == (ppm > 0, ppm < 0)


def test_images_sum_to_every_file_everywhere(run):
    mixture = talkers(25, channels=4).sum(axis=0)
    sounds = [
        recorded(mixture[:, :1], 9),
        recorded(mixture[:, 1:3], 0, 300)[: 20 * RATE],
        recorded(mixture[:, 3:], 2, -150) + 0.1,
    ]
    sounds[1][RATE : 2 * RATE] = 0
    images, metrics = run(*sounds)
    whole = side_by_side(sounds)
    assert np.abs(images.sum(axis=0) - whole).max() < 1e-4 * whole.std()
    assert not images[:, RATE : 2 * RATE, 1:3].any()
    assert not images[:, 16 * RATE :, 0].any()
    assert [each.drift_ppm for each in metrics.clocks] == pytest.approx([0, 300, -150], abs=1)
    levels = 10 * np.log10(np.mean(images**2, axis=(1, 2)))
    assert [each.level_db for each in metrics.tracks] == pytest.approx(levels, abs=1e-3)


@pytest.mark.parametrize(("channels", "least_db"), [(2, 1), (3, 4)])
def test_before_a_recorder_starts_the_others_do_what_they_can(run, channels, least_db):
    truths = talkers(12.5, channels)
    images, _ = run(truths[..., :-1].sum(axis=0), recorded(truths[..., -1:], 4).sum(axis=0))
    before = np.s_[:, : 4 * RATE, :-1]
    assert sdr(truths[before], images[before]).mean() > least_db


def test_files_of_one_clock_give_the_samples_of_one_file(run):
    apart, metrics = run(MIXTURE[:, :1], MIXTURE[:, 1:])
    together, single = run(MIXTURE)
    np.testing.assert_array_equal(apart, together)
    assert metrics.warnings == single.warnings
    assert [(each.offset_ms, each.drift_ppm) for each in metrics.clocks] == [(0, 0), (0, 0)]
    assert single.clocks is None


def test_a_file_with_nothing_in_common_is_left_and_named(run):
    stranger = talkers(12.5, seed=5).sum(axis=0)[:, :1]
    apart, metrics = run(stranger, MIXTURE[:, :1], MIXTURE[:, 1:])
    np.testing.assert_array_equal(apart, run(np.hstack([stranger, MIXTURE]))[0])
    [detail] = details(metrics, "unrelated_input")
    assert detail.startswith("No sound of mic1.wav")


def test_lining_up_can_be_canceled(run):
    def cancel(stage, fraction):
        if stage == "synchronizing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(MIXTURE[:, :1], MIXTURE[:, 1:], tracker=Tracker(cancel))


def test_a_late_file_keeps_no_images_waiting_in_memory():
    def peak(late):
        sounds = files(*np.ones((2, 200 * RATE, 1)))
        parts = [Part(sounds[0]), Part(sounds[1], Clock(-late * RATE, 1e-4))]
        synchronisation = Synchronisation(parts, [])
        blocks = (np.ones((3, RATE, 2), np.float32) for _ in range(200 + late))
        tracemalloc.start()
        try:
            assert sum(block.shape[1] for block in synchronisation.restored(blocks)) == 200 * RATE
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # Loads the kernel.
    assert peak(90) < 1.2 * peak(1)


def test_a_recorder_that_stops_early_is_named_and_costs_nothing_before(run):
    images, metrics = run(MIXTURE[:, :1], MIXTURE[: 10 * RATE, 1:])
    both = np.s_[:, : 10 * RATE]
    assert (
        sdr(IMAGES[both], images[both]).mean() > sdr(IMAGES[both], run(MIXTURE)[0][both]).mean() - 1
    )
    [detail] = details(metrics, "channel_dropout")
    assert detail.startswith("Channel 2 (mic2.wav) is silent from 10.00 to 12.50 s")


@pytest.mark.parametrize("rates", [(16000, 11025), (8000, 12000)])
def test_files_at_different_rates_come_back_at_the_highest(rates, tmp_path):
    def at(rate, samples):
        return signal.resample(samples, round(samples.shape[-2] * rate / RATE), axis=-2)

    truths = signal.resample_poly(signal.resample_poly(IMAGES[:, : 8 * RATE], 4, 5, 1), 5, 4, 1)
    mixture = truths.sum(axis=0)
    audio = [as_file(at(r, mixture[:, [c]]), f"{r}.wav", r) for c, r in enumerate(rates)]
    references = [as_file(each, "truth.wav", max(rates)) for each in at(max(rates), truths)]
    metrics = separate_files(audio, references, Options(sources=3), tmp_path, limits=Limits())
    written = soundfile.info(tmp_path / "source_1.wav")
    assert (written.samplerate, written.duration) == (max(rates), 8)
    ideal = sdr(truths, unmingle.separate(mixture, RATE, 3).images)
    assert mean(metrics, "sdr") > ideal.mean() - 0.5
    assert [each.code for each in metrics.warnings] == ["resampled_input", "narrowband_channel"]
    assert details(metrics, "resampled_input")[0].startswith(f"{min(rates)}.wav")


def test_dropped_samples_cost_little_and_the_images_sum_to_each_file(run):
    kept = np.r_[: 6 * RATE, 6 * RATE + 800 : len(MIXTURE)]
    truths = side_by_side([IMAGES[..., :1], IMAGES[:, kept, 1:]])
    tracks, metrics = run(MIXTURE[:, :1], MIXTURE[kept, 1:], references=truths)
    np.testing.assert_allclose(tracks.sum(axis=0), truths.sum(axis=0), atol=1e-4)
    assert mean(metrics, "sdr") > mean(run(MIXTURE, references=IMAGES)[1], "sdr") - 2
    [detail] = details(metrics, "dropped_samples")
    assert detail.startswith("mic2.wav lacks 0.1 s")
    before, after = metrics.clocks[1].recorded
    assert (before.end, after.start - before.end) == pytest.approx((6, 0.1), abs=0.05)


def test_files_that_were_moved_get_labels_on_their_own_timelines(tmp_path):
    def labels(name):
        rows = (tmp_path / name).read_text().splitlines()
        return np.array([row.split("\t")[:2] for row in rows], float)

    def separate(*sounds):
        audio = [as_file(sound, "mic.wav") for sound in sounds]
        with drafting(tmp_path, overwrite=True) as draft:
            separate_files(audio, [], Options(sources=3, method="mask"), draft, limits=Limits())

    separate(recorded(MIXTURE[:, :1], 2), MIXTURE[:-RATE, 1:])
    common = labels("speakers.labels.txt")
    late, short = (common - 2).clip(0), common.clip(0, 11.5)
    for name, own in {"file_1.labels.txt": late, "file_2.labels.txt": short}.items():
        np.testing.assert_allclose(labels(name), own[own[:, 0] < own[:, 1]], atol=2e-3)
    separate(MIXTURE[:, :1], MIXTURE[:, 1:])
    assert not list(tmp_path.glob("file_*"))


@pytest.mark.parametrize(("late", "warnings"), [(1, 0), (4, 1)])
def test_only_a_long_wait_for_a_recorder_is_named_as_a_dropout(run, late, warnings):
    _, metrics = run(MIXTURE[:, :1], recorded(MIXTURE[:, 1:], late))
    assert len(details(metrics, "channel_dropout")) == warnings


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_is_lined_up_by_its_microphone_though_a_call_has_more_channels(order):
    caller = talkers(12.5, seed=5).sum(axis=0)[:, [0, 0]]
    sounds = [np.hstack([caller, MIXTURE[:, :1]]), recorded(MIXTURE[:, 1:], 0.5)][::order]
    found = Synchronisation.find(files(*sounds), ["a", "b"], None, Tracker())
    assert [each.code for each in found.warnings] == ["unsynchronized_input"]
    assert found.facts[1].offset_ms == pytest.approx(500 * order, abs=1)
