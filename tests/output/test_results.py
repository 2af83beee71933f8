import errno
import resource
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

import unmingle
from tests.audio.scenes import RATE, as_file, true_images
from tests.separation import voices
from unmingle.audio.writing import encoder
from unmingle.base.errors import InputError
from unmingle.base.progress import unreported
from unmingle.base.tracker import Tracker
from unmingle.pipeline.files import separate_files
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.limits import Limits
from unmingle.schema.options import Options

IMAGES = true_images()
MIXTURE = IMAGES.sum(axis=0)
QUICK = {"method": "spatial"}


@pytest.fixture
def run(tmp_path):
    def run(mixture, name="take.wav", progress=unreported, sources=3, **fields):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        options = Options(sources=sources, **fields)
        audio = [as_file(mixture, name)]
        metrics = separate_files(
            audio, [], options, folder, limits=Limits(), tracker=Tracker(progress)
        )
        paths = [folder / metrics.file_name(each) for each in metrics.sources]
        images = [soundfile.read(path, dtype="float32", always_2d=True)[0] for path in paths]
        return np.stack(images), metrics, paths

    return run


def codes(metrics):
    return {each.code for each in metrics.warnings}


@pytest.mark.parametrize("format", ["wav16", "wav24", "flac", "flac16"])
def test_pcm_is_the_float_result_rounded_and_the_same_every_time(run, format):
    exact, _, _ = run(MIXTURE, **QUICK)
    images, metrics, paths = run(MIXTURE, format=format, **QUICK)
    bits = 16 if "16" in format else 24
    info = soundfile.info(paths[0])
    assert (info.format.lower(), info.subtype) == (paths[0].suffix[1:], f"PCM_{bits}")
    assert np.abs(images - exact).max() <= 2**-bits
    assert (metrics.output.gain_db, "output_gain" in codes(metrics)) == (0, False)
    assert not list(paths[0].parent.glob("*.partial"))
    assert paths[0].read_bytes() == run(MIXTURE, format=format, **QUICK)[2][0].read_bytes()
    np.testing.assert_array_equal(
        unmingle.separate(MIXTURE, RATE, 3, format=format, **QUICK).images, images
    )


@pytest.mark.parametrize("format", ["wav16", "flac"])
@pytest.mark.parametrize("peak", [1.3, 1e-6])
def test_what_would_clip_or_vanish_gets_one_reported_gain_and_float_none(run, format, peak):
    mixture = MIXTURE * (peak / np.abs(IMAGES).max())
    exact, plain, _ = run(mixture, **QUICK)
    assert np.abs(exact).max() == pytest.approx(peak, rel=0.1)
    assert plain.output.gain_db == 0
    images, metrics, _ = run(mixture, format=format, **QUICK)
    assert "output_gain" in codes(metrics)
    assert np.abs(images).max() == pytest.approx(0.99, abs=1e-4)
    np.testing.assert_allclose(images, exact * 10 ** (metrics.output.gain_db / 20), atol=2e-5)


def test_quiet_sound_that_an_offset_keeps_down_is_warned_of(run):
    assert "coarse_output" in codes(run(1e-3 * MIXTURE + 0.9, format="wav16", sources=1)[1])


def test_24_bits_keep_the_level_of_a_quiet_recording(run):
    mixture = MIXTURE * (10 ** (-70 / 20) / np.abs(MIXTURE).max())
    assert run(mixture, format="wav24")[1].output.gain_db == 0


@pytest.mark.parametrize("microphone", [2, "nearest"])
def test_one_microphone_is_that_channel_of_the_full_images_and_scores_stay(run, microphone):
    full, one = (
        unmingle.separate(MIXTURE, RATE, 3, references=IMAGES, microphone=each)
        for each in ("all", microphone)
    )
    chosen = [each.microphone for each in one.metrics.sources]
    assert chosen[1:] == ([2, 2] if microphone == 2 else [2, 1])
    expected = [image[:, [each - 1]] for image, each in zip(full.images, chosen, strict=True)]
    np.testing.assert_array_equal(one.images, expected)
    np.testing.assert_array_equal(run(MIXTURE, microphone=microphone)[0], expected)
    assert one.metrics.scores == full.metrics.scores
    assert {each.microphone for each in full.metrics.sources} == {None}


@pytest.mark.parametrize(
    ("channels", "rate", "fields", "cause"),
    [
        (9, 8000, {"format": "flac"}, "^format: .* 8 channels"),
        (2, 96001, {"format": "flac16"}, "^format: .* 96001 Hz"),
        (2, 8000, {"format": "mp3"}, "^format: "),
        (2, 8000, {"microphone": 3}, "^microphone: .* at most 2"),
        (2, 8000, {"microphone": 0}, "^microphone: "),
    ],
)
def test_what_cannot_be_delivered_is_refused_before_any_work(channels, rate, fields, cause):
    with pytest.raises(InputError, match=cause):
        unmingle.separate(np.zeros((rate, channels)), rate, **fields)


def test_encoding_reports_every_block_and_can_be_canceled(run):
    fractions = []

    def progress(stage, fraction):
        if stage == "encoding":
            fractions.append(fraction)
            if len(fractions) == 2:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(np.tile(MIXTURE, (9, 1)), progress=progress, sources=1, format="flac")
    assert fractions[0] < fractions[1] < 1


def test_a_failed_write_of_flac_is_the_systems_error(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) is signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with (
            pytest.raises(OSError, check=lambda error: error.errno == errno.EFBIG),
            encoder(tmp_path / "a", ENCODINGS["flac"], 1, RATE, 2, len(MIXTURE)) as append,
        ):
            append(MIXTURE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_who_spoke_when_agrees_in_the_metrics_rttm_and_labels(run):
    gates = np.zeros((2, 6 * RATE, 1))
    gates[0, : 2 * RATE] = gates[0, 5 * RATE :] = gates[1, int(1.5 * RATE) : 4 * RATE] = 1
    rng = np.random.default_rng(0)
    dry = np.stack([voices.voice(rng, 6)[::2, None] for _ in gates])
    mixture = (gates * dry * [[[1, 0.2]], [[0.1, 0.5]]]).sum(axis=0)
    _, metrics, paths = run(mixture, '../my 会議\n<b>"x".wav', sources=2)

    expected = [[0, 2], [1.5, 4], [5, 6]]
    names = ["source_1", "source_2", "source_1"]
    (first, last), (second,) = (each.intervals for each in metrics.sources)
    turns = [[each.start, each.end] for each in (first, second, last)]
    np.testing.assert_allclose(turns, expected, atol=metrics.options.window_ms / 1000)
    assert last.end <= 6
    assert metrics.sources[1].active_share == pytest.approx((second.end - second.start) / 6)

    folder = paths[0].parent
    rttm, labels = (
        (folder / f"speakers.{each}").read_text("utf-8") for each in ("rttm", "labels.txt")
    )
    assert rttm.splitlines() == [
        f"SPEAKER my_会議__b__x_ 1 {start:.3f} {end - start:.3f} <NA> <NA> {name} <NA> <NA>"
        for (start, end), name in zip(turns, names, strict=True)
    ]
    assert labels.splitlines() == [
        f"{start:.3f}\t{end:.3f}\t{name}" for (start, end), name in zip(turns, names, strict=True)
    ]
