"""Files that were joined with `cat`, and those whose rate or channels change midway."""

import itertools

import numpy as np
import pytest
from scipy.signal import resample_poly

from tests.audio.encoded import RATE, SOUND, compress, frames_of, index_first, noise, plain
from tests.audio.reading import assert_close, assert_read_as, read, read_whole, refusal
from unmingle.base.errors import InputError

SECOND = noise(50000, seed=1)
BOTH = np.concatenate([SOUND, SECOND])
TAG = b"TAG" + b"Interview".ljust(125, b"\0")
COVER = b"ID3\3\0\0\0\1\0\0" + np.random.default_rng(0).bytes(2**14)

LOSSLESS = {
    **{
        each: lambda sound, each=each: plain(each, samples=sound)
        for each in ("WAV", "RF64", "W64", "AIFF", "CAF", "AU", "NIST", "FLAC")
    },
    "piped wav": lambda sound: compress("wav", "pcm_s16le", sound, live=True),
    "piped flac": lambda sound: compress("flac", "flac", sound, live=True),
    "tagged flac": lambda sound: COVER + plain("FLAC", samples=sound) + TAG,
    "flac in ogg": lambda sound: compress("ogg", "flac", sound),
    "mkv": lambda sound: compress("matroska", "flac", sound),
    "live mkv": lambda sound: compress("matroska", "flac", sound, live=True),
    "m4a": lambda sound: compress("ipod", "alac", sound),
    "wavpack": lambda sound: compress("wv", "wavpack", sound),
    "piped wavpack": lambda sound: compress("wv", "wavpack", sound, live=True),
    "tta": lambda sound: compress("tta", "tta", sound),
}
LOSSY = {
    "vorbis": lambda sound: plain("OGG", "VORBIS", sound),
    "opus": lambda sound: compress("ogg", "libopus", sound),
    "webm": lambda sound: compress("webm", "libopus", sound),
    "live webm": lambda sound: compress("webm", "libopus", sound, live=True),
    "m4a": lambda sound: compress("ipod", "aac", sound),
    "mp3": lambda sound: compress("mp3", "libmp3lame", sound),
    "tagged mp3": lambda sound: COVER + plain("MP3", "MPEG_LAYER_III", sound) + TAG,
}


@pytest.mark.parametrize("kind", LOSSLESS)
def test_lossless_files_follow_each_other(kind):
    assert_read_as(LOSSLESS[kind](SOUND) + LOSSLESS[kind](SECOND), BOTH)


@pytest.mark.parametrize("kind", LOSSY)
def test_each_lossy_file_is_read_as_it_would_be_alone(kind):
    assert_each_read_as_alone(LOSSY[kind](SOUND), LOSSY[kind](SECOND))


def test_the_files_may_be_of_different_formats():
    content = b"".join(write(SECOND[:5000]) for write in LOSSLESS.values())
    assert_read_as(content, np.tile(SECOND[:5000], (len(LOSSLESS), 1)))


@pytest.mark.parametrize(
    ("format", "codec", "first", "second"),
    [
        ("adts", "aac", {}, {}),
        ("adts", "aac", {"write_id3v2": "1"}, {"write_id3v2": "1"}),
        ("mp3", "libmp3lame", {"write_xing": "0"}, {"write_xing": "0"}),
        ("mpegts", "aac", {}, {}),
        ("mpegts", "aac", {"starts": [100]}, {}),
    ],
)
def test_streams_without_a_header_run_on(format, codec, first, second):
    content = compress(format, codec, SOUND, **first) + compress(format, codec, SECOND, **second)
    samples, warnings = read(content)
    assert_close(samples[: len(SOUND)])
    alone = read(compress(format, codec, SECOND, **second))[0]
    assert_close(samples[-len(alone) :], SECOND)
    assert len(BOTH) <= len(samples) < len(BOTH) + 5000
    assert warnings == []


@pytest.mark.parametrize(("format", "codec"), [("adts", "aac"), ("mp3", "libmp3lame")])
def test_a_tag_between_the_segments_of_one_stream_changes_nothing(format, codec):
    content = compress(format, codec, SOUND, live=True)
    at, _ = frames_of(content)[30]
    tag = b"ID3\4\0\0\0\0\0\x40" + bytes(64)
    assert_read_as(content[:at] + tag + content[at:], read(content)[0])


UNSIGNED = {
    "aac": compress("adts", "aac", SECOND),
    "mp3": compress("mp3", "libmp3lame", SECOND, write_xing="0", id3v2_version="0"),
    "ac3": compress("ac3", "ac3", SECOND),
    "ts": compress("mpegts", "mp2", SECOND),
    "ps": compress("vob", "mp2", SECOND),
}
FIRST = {
    **{each: LOSSLESS[each](SOUND) for each in ("WAV", "FLAC", "wavpack")},
    **{each: LOSSY[each](SOUND) for each in ("vorbis", "webm", "live webm", "m4a")},
}


def assert_each_read_as_alone(*files):
    assert_read_as(b"".join(files), np.concatenate([read(each)[0] for each in files]))


@pytest.mark.parametrize(
    ("first", "second"),
    [*zip(FIRST, itertools.cycle(UNSIGNED)), *zip(["FLAC"] * 5, UNSIGNED, strict=True)],
)
def test_a_file_without_a_signature_is_read_after_another(first, second):
    assert_each_read_as_alone(FIRST[first], UNSIGNED[second])


@pytest.mark.parametrize("second", UNSIGNED)
@pytest.mark.parametrize("first", ["wav", "caf", "au"])
def test_a_file_without_a_signature_is_read_after_pcm_of_no_stated_size(first, second):
    codec = "pcm_s16le" if first == "wav" else "pcm_s16be"
    assert_each_read_as_alone(compress(first, codec, SOUND, live=True), UNSIGNED[second])


@pytest.mark.parametrize("format", ["WAV", "AIFF"])
def test_a_long_tagged_stream_is_read_after_pcm_whose_header_is_stale(format):
    whole, stale = plain(format), plain(format, samples=SOUND[:20000])
    tagged = COVER + compress("adts", "aac", np.tile(SECOND, (12, 1)))
    assert_each_read_as_alone(stale + whole[len(stale) :], tagged)


@pytest.mark.parametrize("period", [[0x47] + [0] * 95, [-15] * 2])
def test_pcm_that_repeats_as_frames_would_is_still_pcm(period):
    sound = np.resize(np.float32(period) / 2**15, SOUND.shape)
    assert_read_as(compress("wav", "pcm_s16le", sound, live=True), sound)


def test_files_without_signatures_follow_each_other():
    assert_each_read_as_alone(*(UNSIGNED[each] for each in ("mp3", "aac", "ac3", "mp3", "ts")))


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("mp2", {}),
        ("aac", {"mpegts_start_pid": "500"}),
        (
            "aac",
            {"mpegts_start_pid": "500", "mpegts_pmt_start_pid": "99", "mpegts_service_id": "5"},
        ),
    ],
)
def test_broadcasts_with_other_tables_follow_each_other(codec, options):
    first = compress("mpegts", "aac", SOUND)
    assert_each_read_as_alone(first, compress("mpegts", codec, SECOND, **options), first)


def test_segments_whose_clock_runs_on_get_no_silence():
    second = compress("flac", "flac", SECOND)
    cut = frames_of(second)
    excerpt = second[: cut[0][0]] + second[cut[3][0] :]
    skipped = len(SECOND) - len(read(excerpt)[0])
    assert skipped > 0
    assert_read_as(plain("FLAC") + excerpt, np.concatenate([SOUND, SECOND[skipped:]]))


@pytest.mark.parametrize("kind", [*FIRST, *UNSIGNED])
@pytest.mark.parametrize("size", [2000, 150_000])
def test_bytes_that_are_no_sound_are_not_left_out_in_silence(kind, size):
    content = (FIRST | UNSIGNED)[kind]
    junk = np.random.default_rng(0).bytes(size)
    assert_read_as(content + junk, read(content)[0], ["gaps_in_input"])


def test_an_m4a_that_lacks_a_little_does_not_hide_the_next(tmp_path):
    first = index_first(SOUND, tmp_path)[:-300]
    samples, warnings = read(first + LOSSY["m4a"](SECOND))
    assert_close(samples[len(read(first)[0]) :], SECOND)
    assert warnings == ["gaps_in_input"]


def test_a_file_cut_short_is_refused_though_another_follows():
    whole = plain()
    assert refusal(whole[: len(whole) // 2] + whole).code == "truncated_audio"


def test_a_file_that_cannot_be_read_is_not_left_out_in_silence():
    broken = b"fLaC\0\0\0\x22" + bytes(5000)
    assert_read_as(plain() + broken + plain(samples=SECOND), BOTH, ["gaps_in_input"])


@pytest.mark.parametrize("order", [1, -1])
def test_two_rates_come_at_the_higher(order):
    files = [plain(), plain(samples=resample_poly(SECOND[:48000], 1, 3), rate=16000)]
    samples, [header] = read_whole(b"".join(files[::order]))
    assert (header.rate, [each.code for each in header.warnings]) == (RATE, ["format_changes"])
    assert_close(samples, np.concatenate([SOUND, SECOND[:48000]][::order]), padding=0)


def test_a_rate_that_would_expand_without_bounds_is_refused():
    with pytest.raises(InputError) as raised:
        read(plain() + plain(samples=SOUND[:5000], rate=1))
    assert raised.value.code == "unsupported_rate"


@pytest.mark.parametrize("order", [1, -1])
def test_a_channel_is_silent_where_the_file_lacks_it(order):
    content = b"".join([plain(), plain(samples=SECOND[:, 0])][::order])
    assert_read_as(content, np.concatenate([SOUND, SECOND * [1, 0]][::order]), ["format_changes"])


@pytest.mark.parametrize(("format", "codec"), [("adts", "aac"), ("mpegts", "mp2"), ("ac3", "ac3")])
@pytest.mark.parametrize(("channels", "rate"), [(1, RATE), (2, 32000)])
def test_one_stream_may_change_its_shape(format, codec, channels, rate):
    first = compress(format, codec, SECOND[:rate, :channels], rate=rate)
    second = compress(format, codec, np.pad(SOUND, [(0, 500), (0, 0)]))
    samples, warnings = read(first + second)
    assert warnings == ["format_changes"]
    assert len(samples) == pytest.approx(RATE + len(SOUND), abs=5000)
    assert_close(samples[-len(read(second)[0]) :])
