"""Every kind of file, whole: its samples, its limits, and what it may not make us do."""

import io
import struct
import subprocess
import sys
from contextlib import suppress

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audio.encoded import RATE, SOUND, compress, noise, plain
from tests.audio.reading import as_file, assert_close, assert_read_as, read, read_whole, refusal
from unmingle.audio.decoding import read_header
from unmingle.audio.files import AudioFile
from unmingle.base.errors import InputError
from unmingle.pipeline.admission import admit, admit_headers
from unmingle.pipeline.files import evaluate_files
from unmingle.schema.limits import Limits
from unmingle.schema.options import Options

OPTIONS = Options(sources=2)
FLUSHED = np.pad(SOUND, [(0, 500), (0, 0)])
"""For encoders that keep the last samples to themselves."""
LOSSLESS = {
    "aiff": plain("AIFF", "PCM_24"),
    "aifc": plain("AIFF", "FLOAT"),
    "caf": plain("CAF", "PCM_16"),
    "w64": plain("W64", "PCM_16"),
    **{each: plain(each.upper()) for each in ("flac", "au", "nist", "ircam", "paf", "mat5", "voc")},
    "voc in blocks": compress("voc", "pcm_s16le", SOUND),
    "64 bits in wav": compress("wav", "pcm_s64le", SOUND),
    "wavpack": compress("wv", "wavpack", SOUND),
    "tta": compress("tta", "tta", SOUND),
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
    "mp3 in wav": compress("wav", "libmp3lame", SOUND),
    "ac3": compress("ac3", "ac3", FLUSHED),
    "eac3": compress("eac3", "eac3", FLUSHED),
    "flv": compress("flv", "aac", SOUND),
    "mpeg": compress("vob", "mp2", FLUSHED),
    "mp2 in ts": compress("mpegts", "mp2", FLUSHED),
    "3gp": compress("3gp", "aac", SOUND),
    "adpcm": compress("wav", "adpcm_yamaha", SOUND),
}
FILES = LOSSLESS | LOSSY


def within(**limits):
    return lambda headers: admit_headers(headers, [], OPTIONS, Limits(**limits))


@pytest.mark.parametrize("kind", LOSSLESS)
def test_lossless_files_give_the_very_samples(kind):
    samples, admission = read_whole(LOSSLESS[kind], within())
    np.testing.assert_array_equal(samples, SOUND)
    assert admission.warnings == []


@pytest.mark.parametrize("kind", LOSSY)
def test_lossy_files_have_no_delay_and_a_warning(kind):
    samples, admission = read_whole(LOSSY[kind], within())
    assert_close(samples)
    assert [each.code for each in admission.warnings] == ["lossy_input"]


def test_a_cameras_mxf_gives_the_very_samples():
    sound = SOUND[:RATE]
    content = compress("mxf", "pcm_s16le", *np.hsplit(sound, 2), picture="film")
    np.testing.assert_array_equal(read(content)[0][:RATE], sound)


def test_amr_is_read():
    frames = [b"\x3c" + np.random.default_rng(seed).bytes(31) for seed in range(50)]
    assert read(b"#!AMR\n" + b"".join(frames))[0].shape == (8000, 1)


def test_wma_is_read_as_ffmpeg_decodes_it():
    content = compress("asf", "wmav2", SOUND)
    with av.open(io.BytesIO(content)) as container:
        assert_read_as(content, np.hstack([each.to_ndarray() for each in container.decode()]).T)
    assert refusal(content[: len(content) // 2]).code == "truncated_audio"


@pytest.mark.parametrize("name", ["take.wav", "take.raw", "", '会議 "ű"/../x'])
def test_the_name_says_nothing_of_the_format(name):
    assert read_header(as_file(FILES["flac"], name)).length == len(SOUND)


@pytest.mark.parametrize("format", ["matroska", "flac"])
def test_tags_need_not_be_utf_8(format):
    content = compress(format, "flac", SOUND, live=True)
    assert b"Lavf" in content
    assert_read_as(content.replace(b"Lavf", b"\xe9\xffvf"))


@pytest.mark.parametrize(
    "stored",
    [
        [0, 2, 1],
        [0, 1, 2, 3],
        [0, 2, 1, 3, 4],
        [0, 2, 1, 4, 5, 3],
        [0, 2, 1, 5, 6, 4, 3],
        [0, 2, 1, 6, 7, 4, 5, 3],
    ],
    ids=len,
)
def test_vorbis_channels_come_in_the_order_of_a_wav(stored):
    """`stored` is the order of the Vorbis specification, which libsndfile leaves to its caller."""
    sound = noise(20000, len(stored))
    sound[:, 3:4] *= len(stored) < 6  # The encoder keeps only the bass of a subwoofer's channel.
    assert_close(read(plain("OGG", "VORBIS", sound[:, stored]))[0], sound, padding=0)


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


def test_a_video_without_sound_is_refused():
    assert "no sound" in refusal(compress("mp4", None, picture="film")).detail


@pytest.mark.parametrize("kind", ["mp3", "bare mp3", "aac"])
def test_tags_change_nothing(kind):
    item = np.random.default_rng(0).bytes(9000)
    ape = item + struct.pack("<8sIIII8x", b"APETAGEX", 2000, len(item) + 32, 1, 0)
    front = b"ID3\3\0\0\0\0\1\2" + b"TIT2\0\0\0\4\0\0\3\xff\xfe\xe9".ljust(130, b"\0")
    tagged = front + FILES[kind] + ape + b"TAG".ljust(128)
    assert_read_as(tagged, read(FILES[kind])[0])


def test_zeros_after_an_mp3_are_passed_over():
    assert_read_as(FILES["mp3"] + bytes(3000), read(FILES["mp3"])[0])


def test_a_variable_rate_mp3_without_a_header_is_not_judged_by_its_first_frames():
    sound = np.concatenate([np.zeros((3 * RATE, 2)), *[SOUND] * 4])
    content = plain("MP3", "MPEG_LAYER_III", sound)
    samples, _ = read_whole(content[content.index(b"\xff\xfb", 4) :], within(max_seconds=9.1))
    assert_close(samples, sound)


PROMISING = [
    "flac",
    "alac in caf",
    "mov",
    "avi",
    "mp3",
    "m4a",
    "webm",
    "mp4",
    "flv",
]


@pytest.mark.parametrize("kind", PROMISING)
@pytest.mark.parametrize("share", [0.5, 0.85])
def test_a_file_that_lacks_much_of_what_it_promises_is_refused(kind, share):
    content = FILES[kind]
    assert refusal(content[: int(len(content) * share)]).code == "truncated_audio"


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
        read_whole(content, within(**limit), lambda _, fraction: fractions.append(fraction))
    assert raised.value.code == code
    assert not any(fractions)


def test_a_gap_of_days_is_refused_before_it_is_filled():
    content = compress("webm", "libopus", SOUND, live=True, move=lambda at: at + 1e6 * (at > 1.2))
    fractions = []
    error = refusal(content, within(), lambda _, fraction: fractions.append(fraction))
    assert error.code == "too_long"
    assert not any(fractions)


@pytest.mark.parametrize("kind", ["ts", "flac", "aiff", "opus"])
def test_limits_hold_for_joined_files(kind):
    assert refusal(FILES[kind] * 10, within(max_seconds=12)).code == "too_long"


def test_limits_hold_for_a_rate_that_only_decoding_shows():
    content = compress("adts", "aac", SOUND, rate=32000) + FILES["aac"]
    assert refusal(content, within(max_rate=44100)).code == "unsupported_rate"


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


@pytest.mark.parametrize("kind", ["m4a", "webm", "mp3", "vorbis", "flac", "aiff"])
def test_a_failing_disk_is_not_blamed_on_the_file(kind):
    class Failing(io.BytesIO):
        def read(self, count):
            if count > 1000:
                raise OSError("the disk is gone")
            return super().read(count)

    file = AudioFile("take", Failing(FILES[kind]))
    with pytest.raises(OSError, match="the disk is gone"):
        evaluate_files([file], [file], limits=Limits())


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(sorted(FILES)), st.integers(-900, 700), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_finite_samples_or_a_refusal(kind, at, damage):
    content = bytearray(FILES[kind])
    at %= len(content)
    content[at : at + len(damage)] = damage
    with suppress(InputError):
        assert np.isfinite(read_whole(bytes(content), within(max_seconds=20))[0]).all()


def test_the_help_loads_no_decoder():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from unmingle_app.cli.main import main; main()",
    ]
    run = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True)
    modules = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in modules
    assert "av" not in modules
