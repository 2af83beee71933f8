"""Inputs that break separation tools, each taken through the whole pipeline with the defaults."""

import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.signal import chirp, resample_poly

import unmingle
from tests.audio.encoded import compress
from tests.audio.scenes import RATE, as_file
from tests.separation import drawn
from unmingle.audio.files import AudioFile
from unmingle.base.errors import InputError
from unmingle.pipeline.files import separate_files
from unmingle.schema.limits import Limits
from unmingle.schema.options import Options

TRUTH = drawn.scene(np.random.default_rng(1), 2, 3, seconds=6)
MIX = TRUTH.sum(axis=0)
BRIEF = TRUTH[:, : 2 * RATE]
LEFT = MIX[:, :1]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Separates files, and gives the images, the background, and the content of metrics.json."""

    def run(*audio, references=(), sources=3):
        folder = Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp()))
        separate_files(audio, references, Options(sources=sources), folder, limits=Limits())
        text = (folder / "metrics.json").read_text(encoding="utf-8")
        metrics = json.loads(text, parse_constant=pytest.fail)
        paths = [*sorted(folder.glob("source_*.wav")), folder / "background.wav"]
        files = [soundfile.read(path, dtype="float32") for path in paths]
        assert {rate for _, rate in files} == {metrics["input"]["rate"]}
        return np.stack([image for image, _ in files]), metrics

    return run


@pytest.fixture(scope="module")
def baseline(run):
    """SDR at 8 kHz, the lowest rate."""
    sdr = drawn.sdr(TRUTH, run(as_file(MIX))[0]).mean()
    assert sdr > 5
    return sdr


def codes(metrics):
    return [each["code"] for each in metrics["warnings"]]


def assert_sums_to(images, mixture):
    assert images.shape[1:] == mixture.shape
    error = images.sum(axis=0, dtype=np.float64) - mixture
    assert np.linalg.norm(error) <= 1e-4 * np.linalg.norm(mixture.astype(np.float64))


REFUSED = {
    "mono": (LEFT, "too_few_channels"),
    "copied": (LEFT * [1, 1], "no_spatial_information"),
    "inverted": (LEFT * [1, -1], "no_spatial_information"),
    "scaled": (LEFT * [1, 0.3], "no_spatial_information"),
    "dead": (LEFT * [0, 1], "no_spatial_information"),
    "zeros": (0 * MIX, "silent_input"),
    "50 ms": (MIX[:400], "too_short"),
    "nan": (np.insert(MIX, 999, np.nan, axis=0), "invalid_samples"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_cannot_be_separated_is_refused(run, kind):
    samples, code = REFUSED[kind]
    for call in (lambda: run(as_file(samples)), lambda: unmingle.separate(samples, RATE)):
        with pytest.raises(InputError) as raised:
            call()
        assert raised.value.code == code


CODECS = [("mp4", "aac"), ("mp3", "libmp3lame"), ("webm", "libopus")]
ONE_SIGNAL = [(*each, gains) for each in CODECS for gains in ([1, 1], [1, -1], [1, 0])]
ONE_SIGNAL.remove(("mp4", "aac", [1, -1]))  # Some builds disguise it, as in the next test.


@pytest.mark.parametrize(("format", "codec", "gains"), ONE_SIGNAL, ids=str)
def test_one_microphone_in_a_lossy_stereo_file_is_refused(run, format, codec, gains):
    sound = resample_poly(LEFT[: 2 * RATE], 6, 1) * gains
    content = compress(format, codec, sound.astype(np.float32))
    with pytest.raises(InputError) as raised:
        run(AudioFile("memo", io.BytesIO(content)))
    assert raised.value.code == "no_spatial_information"


def test_one_microphone_that_codec_noise_disguises_as_two_is_a_weak_separation(run):
    sound = resample_poly(LEFT[: 3 * RATE], 6, 1) * [1, 0.3]
    _, metrics = run(AudioFile("memo", io.BytesIO(compress("mp4", "aac", sound.astype("f4")))))
    assert "weak_separation" in codes(metrics)


@pytest.mark.parametrize("gain", [0, 1], ids=["dead", "copy"])
def test_of_four_channels_one_may_be_dead_or_a_copy(run, gain):
    good = drawn.scene(np.random.default_rng(2), 3, 3)
    truth = np.concatenate([good[..., :1], gain * good[..., :1], good[..., 1:]], axis=2)
    images, metrics = run(as_file(truth.sum(axis=0)))
    assert codes(metrics) == ["redundant_channels"]
    assert_sums_to(images, truth.sum(axis=0))
    assert drawn.sdr(truth, images).mean() > 5


@pytest.mark.parametrize(
    ("gain", "offset", "subtype"),
    [(1e-6, 0, "FLOAT"), (10 ** (-70 / 20) / MIX.std(), 0, "PCM_24"), (1, 0.3, "PCM_16")],
    ids=["a millionth", "24 bits at -70 dBFS", "offset"],
)
def test_the_level_is_kept_and_does_no_harm(run, baseline, gain, offset, subtype):
    images, _ = run(as_file(gain * MIX + offset, subtype=subtype))
    assert (
        drawn.sdr(TRUTH, (images - images.mean(axis=1, keepdims=True)) / gain).mean()
        > baseline - 0.3
    )


@pytest.mark.parametrize("rate", [44100, 48000, 96000])
def test_a_high_rate_with_empty_bins_does_no_harm(run, baseline, rate):
    truth = resample_poly(TRUTH, rate, RATE, axis=1)
    images, metrics = run(as_file(truth.sum(axis=0), rate=rate))
    assert metrics["input"]["rate"] == rate
    assert drawn.sdr(truth, images).mean() > baseline - 0.5


def test_a_chirp_at_40_khz_is_not_resampled_away(run):
    rate = 192000
    truth = resample_poly(TRUTH[:, : 3 * RATE], rate, RATE, axis=1)
    sweep = 0.02 * chirp(np.arange(truth.shape[1]) / rate, 38000, 3, 42000)
    mixture = truth.sum(axis=0) + np.stack([sweep, np.roll(sweep, 3)], axis=1)
    images, _ = run(as_file(mixture, rate=rate))
    assert_sums_to(images, mixture)
    audible = resample_poly(images, RATE, rate, axis=1)
    assert drawn.sdr(TRUTH[:, : 3 * RATE], audible).mean() > 5


def test_clicks_at_both_ends_of_an_odd_length_stay_in_place(run):
    mixture = np.resize(MIX, (80001, 2))
    mixture[[0, -1]] = 1
    assert_sums_to(run(as_file(mixture))[0], mixture)


def test_the_same_file_gives_the_same_samples_under_any_name(run):
    names = ['会議 Пример "ű".wav', "x" * 300, "../x", "<b>x</b>\r\nSet-Cookie: a"]
    first, *others = (run(as_file(BRIEF.sum(axis=0), name))[0] for name in names)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_an_m4a_named_wav_is_separated_and_scored_against_any_format(run):
    truth = resample_poly(TRUTH, 6, 1, axis=1).astype(np.float32)
    audio = AudioFile("memo.wav", io.BytesIO(compress("mp4", "aac", truth.sum(axis=0))))
    references = [as_file(image, rate=48000) for image in truth[:2]]
    references.append(AudioFile("c.mp3", io.BytesIO(compress("mp3", "libmp3lame", truth[2]))))
    images, metrics = run(audio, references=references)
    assert codes(metrics) == ["lossy_input", "lossy_input"]
    assert images.shape[1] == metrics["input"]["samples"]
    assert np.mean([each["sdr"] for each in metrics["scores"]]) > 5


def test_half_a_reference_scores_6_db_in_any_order():
    scores = unmingle.evaluate(BRIEF, 0.5 * BRIEF[[2, 0, 1]])
    assert scores.sdr == pytest.approx([6.02] * 3, abs=0.005)
    assert list(scores.estimate) == [1, 2, 0]


def test_perfect_and_silent_references_give_valid_json(run):
    audio = as_file(BRIEF.sum(axis=0))
    images, _ = run(audio)
    references = [as_file(images[1]), as_file(0 * images[0]), as_file(images[0])]
    again, metrics = run(audio, references=references)
    np.testing.assert_array_equal(again, images)
    first, second, third = metrics["scores"]
    assert [(each["reference"], each["sdr"]) for each in (first, second)] == [(3, 100), (1, 100)]
    assert third["sdr"] is None
    assert third["reason"]


@pytest.mark.parametrize(
    ("samples", "rate"),
    [(TRUTH[0, :-1], RATE), (TRUTH[0], 2 * RATE), (TRUTH[0, :, :1], RATE)],
    ids=["length", "rate", "channels"],
)
def test_an_unlike_reference_is_refused_by_name(run, samples, rate):
    with pytest.raises(InputError, match=r"odd\.wav") as raised:
        run(as_file(MIX), references=[as_file(TRUTH[1]), as_file(samples, "odd.wav", rate)])
    assert raised.value.code == "reference_mismatch"


@pytest.mark.parametrize(("sources", "count"), [(3, 2), (2, 3)])
def test_more_or_fewer_references_are_matched_and_the_rest_listed(run, sources, count):
    references = [as_file(image) for image in BRIEF[:count]]
    _, metrics = run(as_file(BRIEF.sum(axis=0)), references=references, sources=sources)
    matched = [each["reference"] for each in metrics["scores"] if each["sdr"] is not None]
    assert (len(metrics["scores"]), len(matched)) == (sources, 2)
    assert sorted(matched + metrics["unmatched_references"]) == list(range(1, count + 1))


@pytest.mark.parametrize("samples", [100, 1000])
def test_a_moment_of_sound_in_digital_silence_is_not_silent(rng, samples):
    mixture = drawn.scene(rng, 2, 3, 0.51, 16000).sum(axis=0)
    mixture[:-samples] = 0
    assert_sums_to(unmingle.separate(mixture, 16000, 2).images, mixture)


@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=HealthCheck,
)
@given(
    seed=st.integers(0, 2**16),
    rate=st.sampled_from([8000, 8001, 11025, 16000, 22050, 44100, 48000, 96000, 192000, 7999]),
    seconds=st.floats(0.49, 1.2),
    channels=st.sampled_from([2, 2, 3, 4, 5, 9, 1]),
    sources=st.integers(1, 5),
    exponent=st.integers(-30, 30),
    flaw=st.sampled_from([None, "offset", "clipped", "dead", "dropout", "click", "uneven"]),
    split=st.booleans(),
)
def test_any_recording_gives_images_that_sum_to_it_or_a_coded_refusal(
    run, seed, rate, seconds, channels, sources, exponent, flaw, split
):
    random = np.random.default_rng(seed)
    mixture = drawn.scene(random, channels, 3, seconds, rate).sum(axis=0)
    match flaw:
        case "offset":
            mixture += random.normal(size=channels)
        case "clipped":
            mixture = np.sign(mixture)
        case "dead":
            mixture[:, 0] = 0
        case "dropout":
            mixture[random.integers(100) : -random.integers(1, 2000)] = 0
        case "click":
            mixture[random.integers(len(mixture))] = 1000 * random.normal(size=channels)
        case "uneven":
            mixture *= np.geomspace(1, 0.01, channels)
    mixture *= np.float32(10.0**exponent)

    try:
        if split:
            images, _ = run(*(as_file(each, rate=rate) for each in mixture.T), sources=sources)
        else:
            images = drawn.tracks(unmingle.separate(mixture, rate, sources))
    except InputError as error:
        cause = {
            "too_few_channels": channels == 1,
            "too_short": len(mixture) < rate / 2,
            "unsupported_rate": rate < 8000,
            "no_spatial_information": (channels, flaw) == (2, "dead"),
        }
        if not cause.get(error.code):
            raise
    else:
        assert len(images) == sources + 1
        assert_sums_to(images, mixture)
