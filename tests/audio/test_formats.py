import io
import struct
import subprocess
import sys
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audio.encoded import RATE, compress, noise
from unmingle.admission import admit, admit_headers
from unmingle.audio.decoding import read_header
from unmingle.audio.files import AudioFile
from unmingle.audio.scratch import decoded
from unmingle.errors import InputError
from unmingle.limits import Limits
from unmingle.options import Options
from unmingle.pipeline import evaluate_files
from unmingle.progress import unreported

SOUND = noise()
OPTIONS = Options(sources=2)


def plain(format, subtype, samples=SOUND):
    stream = io.BytesIO()
    quality = {"compression_level": 0} if subtype == "VORBIS" else {}
    soundfile.write(stream, samples, RATE, subtype, format=format, **quality)
    return stream.getvalue()


LOSSLESS = {
    "aiff": plain("AIFF", "PCM_24"),
    "aifc": plain("AIFF", "FLOAT"),
    "caf": plain("CAF", "PCM_16"),
    "w64": plain("W64", "PCM_16"),
    "piped aiff": compress("aiff", "pcm_s16be", SOUND, live=True),
    "piped caf": compress("caf", "pcm_s16le", SOUND, live=True),
    "alac in caf": compress("caf", "alac", SOUND),
    "alac in libsndfile's caf": plain("CAF", "ALAC_16"),
    "alac in m4a": compress("ipod", "alac", SOUND, movflags="frag_keyframe"),
    "flac in ogg": compress("ogg", "flac", SOUND),
    "flac in mkv": compress("matroska", "flac", SOUND, picture="film"),
    "mov": compress("mov", "pcm_s24be", SOUND, picture="film"),
    "avi": compress("avi", "pcm_s16le", SOUND, picture="film"),
}
LOSSY = {
    "vorbis": plain("OGG", "VORBIS"),
    "vbr mp3": plain("MP3", "MPEG_LAYER_III"),
    "mp3": compress("mp3", "libmp3lame", SOUND),
    "mp3 with a cover": compress("mp3", "libmp3lame", SOUND, picture="cover"),
    "bare mp3": compress("mp3", "libmp3lame", SOUND, write_xing="0", id3v2_version="0"),
    "m4a": compress("ipod", "aac", SOUND),
    "m4a with a cover": compress("mp4", "aac", SOUND, picture="cover"),
    "live m4a": compress("mp4", "aac", SOUND, live=True, movflags="frag_keyframe+empty_moov"),
    "aac": compress("adts", "aac", SOUND),
    "ts": compress("mpegts", "aac", SOUND),
    "opus": compress("ogg", "libopus", SOUND),
    "webm": compress("webm", "libopus", SOUND),
    "live webm": compress("webm", "libopus", SOUND, live=True),
    "mp4": compress("mp4", "aac", SOUND, picture="film"),
    "mkv": compress("matroska", "aac", SOUND, picture="film"),
}
FILES = LOSSLESS | LOSSY


def as_file(content, name="take.wav"):
    return AudioFile(name, io.BytesIO(content))


def read(content, progress=unreported, **limits):
    """The samples, and the codes of the warnings."""

    def check(headers):
        return admit_headers(headers, [], OPTIONS, Limits(**limits))

    with decoded([as_file(content)], check, None, progress) as ([recording], admission):
        assert admission.input.samples == recording.length
        return recording.read(0, recording.length), [each.code for each in admission.warnings]


def refusal(content, **arguments):
    with pytest.raises(InputError) as raised:
        read(content, **arguments)
    assert "take.wav" in raised.value.detail
    return raised.value


def assert_close(samples, sound=SOUND):
    """A shift of one sample, or another channel's sound, leaves more error than this allows."""
    assert 0 <= len(samples) - len(sound) < 2048
    errors = np.linalg.norm(samples[: len(sound)] - sound, axis=0)
    assert (errors < 0.2 * np.linalg.norm(sound, axis=0)).all()


@pytest.mark.parametrize("kind", LOSSLESS)
def test_lossless_files_give_the_very_samples(kind):
    samples, warnings = read(LOSSLESS[kind])
    np.testing.assert_array_equal(samples, SOUND)
    assert warnings == []


@pytest.mark.parametrize("kind", LOSSY)
def test_lossy_files_have_no_delay_and_a_warning(kind):
    samples, warnings = read(LOSSY[kind])
    assert_close(samples)
    assert warnings == ["lossy_input"]


@pytest.mark.parametrize(
    ("format", "codec", "channels"),
    [
        ("mp4", "aac", 4),
        ("ogg", "libopus", 4),
        ("ogg", "libopus", 8),
        ("matroska", "flac", 8),
        ("mp4", "alac", 6),
        ("mov", "pcm_s24le", 16),
    ],
)
def test_every_channel_keeps_its_place(format, codec, channels):
    sound = noise(30000, channels)
    assert_close(read(compress(format, codec, sound))[0], sound)


@pytest.mark.parametrize(("default", "chosen"), [(0, 1), (1, 1), (2, 2)])
def test_of_several_streams_the_default_is_read_unless_it_is_mono(default, chosen):
    sounds = [noise(channels=1), noise(seed=1), noise(seed=2)]
    samples, warnings = read(compress("matroska", "flac", *sounds, picture="film", default=default))
    np.testing.assert_array_equal(samples, sounds[chosen])
    assert warnings == ["several_streams"]


def test_a_cameras_mono_streams_are_its_microphones():
    sounds = [SOUND[:, :1], SOUND[:60000, 1:], SOUND[::-1, :1]]
    samples, warnings = read(compress("mov", "pcm_s16le", *sounds, picture="film"))
    sounds[1] = np.pad(sounds[1], ((0, len(SOUND) - 60000), (0, 0)))
    np.testing.assert_array_equal(samples, np.hstack(sounds))
    assert warnings == ["several_streams"]


def test_a_video_without_sound_is_refused():
    assert "no sound" in refusal(compress("mp4", None, picture="film")).detail


@pytest.mark.parametrize("kind", ["mp3", "bare mp3", "aac"])
def test_tags_change_nothing(kind):
    item = np.random.default_rng(0).bytes(9000)
    ape = item + struct.pack("<8sIIII8x", b"APETAGEX", 2000, len(item) + 32, 1, 0)
    front = b"ID3\3\0\0\0\0\1\2" + b"TIT2\0\0\0\4\0\0\3\xff\xfe\xe9".ljust(130, b"\0")
    tagged = front + FILES[kind] + ape + b"TAG".ljust(128)
    np.testing.assert_array_equal(read(tagged)[0], read(FILES[kind])[0])


def test_zeros_after_an_mp3_are_passed_over():
    assert_close(read(FILES["mp3"] + bytes(3000))[0])


def test_a_variable_rate_mp3_without_a_header_is_not_judged_by_its_first_frames():
    sound = np.concatenate([np.zeros((3 * RATE, 2)), *[SOUND] * 4])
    content = plain("MP3", "MPEG_LAYER_III", sound)
    samples, _ = read(content[content.index(b"\xff\xfb", 4) :], max_seconds=9.1)
    assert_close(samples, sound)


@pytest.mark.parametrize("kind", ["vorbis", "opus", "mp3"])
def test_files_that_were_joined_end_to_end_are_read_whole(kind):
    second = {
        "vorbis": plain("OGG", "VORBIS", SOUND[::-1]),
        "opus": compress("ogg", "libopus", SOUND[::-1]),
        "mp3": compress("mp3", "libmp3lame", SOUND[::-1]),
    }[kind]
    assert 0 <= len(read(FILES[kind] + second)[0]) - 2 * len(SOUND) < 6000


@pytest.mark.parametrize(("format", "codec"), [("adts", "aac"), ("mp3", "libmp3lame")])
@pytest.mark.parametrize(("channels", "rate"), [(1, RATE), (2, 32000)])
def test_a_change_of_shape_midway_is_refused(format, codec, channels, rate):
    first = compress(format, codec, SOUND)
    error = refusal(first + compress(format, codec, SOUND[:, :channels], rate=rate))
    assert "at 1.5 s it changes" in error.detail


UNKNOWABLE = {"piped aiff", "piped caf", "live webm", "bare mp3", "ts"}


@pytest.mark.parametrize("kind", sorted(FILES.keys() - UNKNOWABLE))
@pytest.mark.parametrize("share", [0.6, 0.9])
def test_a_file_cut_short_is_refused(kind, share):
    content = FILES[kind]
    assert refusal(content[: int(len(content) * share)]).code == "truncated_audio"


def test_lost_frames_become_silence_with_a_warning():
    content = compress("webm", "libopus", SOUND, move=lambda at: None if 0.5 < at < 0.8 else at)
    samples, warnings = read(content)
    assert "gaps_in_input" in warnings
    assert not samples[int(0.55 * RATE) : int(0.75 * RATE)].any()
    assert_close(samples[RATE:], SOUND[RATE:])


def test_a_browsers_jittery_times_are_no_gaps():
    random = np.random.default_rng(0)
    content = compress(
        "webm",
        "libopus",
        SOUND,
        live=True,
        move=lambda at: at + (at > 0) * random.uniform(0, 0.015),
    )
    samples, warnings = read(content)
    assert_close(samples)
    assert warnings == ["lossy_input"]


@pytest.mark.parametrize(
    "kind", ["vorbis", "opus", "mp3", "bare mp3", "m4a", "aac", "webm", "ts", "mkv", "flac in mkv"]
)
def test_damage_never_loses_frames_unnoticed(kind):
    content = bytearray(FILES[kind])
    middle = len(content) // 2
    content[middle : middle + 4096] = bytes(4096)
    with suppress(InputError):
        assert "gaps_in_input" in read(bytes(content))[1]


@pytest.mark.parametrize("kind", ["m4a", "mp3", "opus", "webm", "vorbis"])
def test_a_stated_length_is_refused_by_the_header(kind):
    with pytest.raises(InputError) as raised:
        admit([as_file(FILES[kind])], [], OPTIONS, Limits(max_seconds=1.4))
    assert raised.value.code == "too_long"


def test_a_short_compressed_file_is_refused_by_the_header():
    with pytest.raises(InputError) as raised:
        admit([as_file(compress("mp4", "aac", SOUND[:2400]))], [], OPTIONS, Limits())
    assert raised.value.code == "too_short"


@pytest.mark.parametrize(
    ("limit", "code"),
    [({"max_seconds": 600}, "too_long"), ({"max_output_bytes": 10**8}, "output_too_large")],
)
def test_a_small_file_that_expands_is_refused_before_it_is_decoded(limit, code):
    content = compress("adts", "aac", np.zeros((RATE, 2), np.float32)) * 3600
    assert read_header(as_file(content)).length < 2 * RATE
    fractions = []
    with pytest.raises(InputError) as raised:
        read(content, lambda _, fraction: fractions.append(fraction), **limit)
    assert raised.value.code == code
    assert not any(fractions)


def test_a_gap_of_days_is_refused():
    content = compress("webm", "libopus", SOUND, live=True, move=lambda at: at + 1e6 * (at > 1.2))
    assert refusal(content).code == "too_long"


def test_limits_hold_for_what_only_decoding_shows():
    assert refusal(FILES["ts"] * 10, max_seconds=5).code == "too_long"


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{folder}/other.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["ffconcat", "HLS"],
)
def test_a_playlist_opens_no_other_file(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(FILES["ts"])
    path = tmp_path / "list.m3u8"
    path.write_text(text.format(folder=tmp_path))
    with av.open(path) as unconfined:
        assert next(unconfined.decode(audio=0)).samples
    with path.open("rb") as stream, pytest.raises(InputError) as raised:
        read_header(AudioFile(str(path), stream))
    assert raised.value.code == "undecodable_audio"


@pytest.mark.parametrize("kind", ["m4a", "live webm", "bare mp3"])
def test_a_lossy_file_is_scored_though_its_last_frame_is_padded(kind):
    lossy, whole = as_file(FILES[kind]), as_file(FILES["aiff"])
    assert evaluate_files([lossy], [whole], limits=Limits()).sdr[0] > 14
    assert evaluate_files([whole], [lossy], limits=Limits()).sdr[0] > 14
    with pytest.raises(InputError, match="length in samples"):
        evaluate_files([lossy], [as_file(plain("WAV", "FLOAT", SOUND[:65000]))], limits=Limits())


@pytest.mark.parametrize("kind", ["m4a", "webm", "mp3", "vorbis"])
def test_a_failing_disk_is_not_blamed_on_the_file(kind):
    class Failing(io.BytesIO):
        def read(self, count):
            if count > 1000:
                raise OSError("the disk is gone")
            return super().read(count)

    with pytest.raises(OSError, match="the disk is gone"):
        read_header(AudioFile("take", Failing(FILES[kind])))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(sorted(FILES)), st.integers(-900, 700), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_finite_samples_or_a_refusal(kind, at, damage):
    content = bytearray(FILES[kind])
    at %= len(content)
    content[at : at + len(damage)] = damage
    with suppress(InputError):
        assert np.isfinite(read(bytes(content), max_seconds=20)[0]).all()


def test_the_help_loads_no_decoder():
    command = [sys.executable, "-X", "importtime", "-c", "from app.cli.main import main; main()"]
    run = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True)
    modules = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in modules
    assert "av" not in modules
