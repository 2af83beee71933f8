"""PCM's containers, and the sizes and lengths that headers state rightly or wrongly."""

import io
import struct
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audio.encoded import SOUND, compress, index_first, patched, plain
from tests.audio.reading import as_file, assert_close, assert_read_as, read, read_whole, refusal
from unmingle.audio.decoding import read_header
from unmingle.audio.files import AudioFile
from unmingle.base.errors import InputError
from unmingle.base.recording import BLOCK

LENGTH = BLOCK + 4321
SAMPLES = np.random.default_rng(0).integers(-100, 100, (LENGTH, 2)).astype(np.float32) / 128


def encoded(format="WAV", subtype="PCM_16", samples=SAMPLES, **settings):
    return plain(format, subtype, samples, 16000, **settings)


def with_sizes(content, riff_size, data_size):
    content = patched(content, 4, struct.pack("<I", riff_size))
    return patched(content, content.index(b"data") + 4, struct.pack("<I", data_size))


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_reads_each_kind_of_wav(format, subtype):
    assert_read_as(encoded(format, subtype), SAMPLES)


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM"])
def test_reads_companded_wavs(subtype):
    content = encoded("WAV", subtype)
    assert_read_as(content, soundfile.read(io.BytesIO(content))[0])


def test_reads_big_endian_wav():
    assert_read_as(encoded("WAV", "PCM_24", endian="BIG"), SAMPLES)


def test_reads_bw64():
    assert_read_as(patched(encoded("RF64"), 0, b"BW64"), SAMPLES)


@pytest.mark.parametrize(
    ("riff_size", "data_size"),
    [
        (0, 0),
        (36, 0),
        (0xFFFFFFFF, 0xFFFFFFFF),
        (0x7FFFF024, 0x7FFFF000),
        (0x80000024, 2**31),
        (0xFFFFFFBF, 0xFFFFFF9B),
        (2**31 - 1, 2**31 - 37),
    ],
)
def test_reads_a_wav_written_to_a_pipe_whole(riff_size, data_size):
    assert_read_as(with_sizes(encoded(), riff_size, data_size), SAMPLES)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("riff_is_stale", [True, False])
def test_reads_a_crashed_recorders_wav_whole(subtype, riff_is_stale):
    samples = SAMPLES[:3000].copy()
    samples[1000:1100] = 0
    content = encoded("WAV", subtype, samples)
    start = content.index(b"data") + 8
    frame = (len(content) - start) // len(samples)
    for size in range(frame, 2900 * frame, 7 * frame):
        riff_size = (start + size if riff_is_stale else len(content)) - 8
        assert_read_as(with_sizes(content, riff_size, size), samples)


KINDS = [
    *[(format, "PCM_16") for format in ("WAV", "RF64", "W64", "AIFF", "CAF", "AU", "NIST")],
    *[("WAV", subtype) for subtype in ("IMA_ADPCM", "MS_ADPCM", "GSM610")],
    ("AIFF", "FLOAT"),
    ("AIFF", "IMA_ADPCM"),
    ("AU", "G721_32"),
]


@pytest.mark.parametrize(("format", "subtype"), KINDS)
@pytest.mark.parametrize("stated", [0, 20000])
def test_a_stale_header_loses_nothing(format, subtype, stated):
    samples = SAMPLES[:, :1] if subtype.startswith("G") else SAMPLES
    whole = encoded(format, subtype, samples)
    start = len(encoded(format, subtype, samples[:0]))
    stale = encoded(format, subtype, samples[:stated])[:start] + whole[start:]
    assert stale != whole
    expected = soundfile.read(io.BytesIO(whole), always_2d=True)[0]
    assert_read_as(stale, expected)
    assert read_header(as_file(stale)).length == len(expected)


@pytest.mark.parametrize(
    ("format", "codec"),
    [("aiff", "pcm_s16be"), ("au", "pcm_s16be"), ("caf", "pcm_s16le"), ("w64", "pcm_s16le")],
)
def test_reads_other_pcm_written_to_a_pipe_whole(format, codec):
    assert_read_as(compress(format, codec, SOUND, live=True))


def test_a_long_silence_after_a_stale_size_is_sound():
    assert len(read(encoded() + bytes(4 * 20000))[0]) == LENGTH + 20000


def test_a_stale_matroska_segment_loses_nothing():
    content = compress("matroska", "flac", SOUND, cluster_time_limit="200")
    at = content.index(b"\x18\x53\x80\x67") + 5
    assert_read_as(patched(content, at, (len(content) // 3).to_bytes(7)))


@pytest.mark.parametrize("stated", [0, 100, 30000, LENGTH - 1, 2**30 - 1, 2**36 - 1])
def test_a_flac_is_as_long_as_its_frames(stated):
    content = encoded("FLAC")
    content = patched(content, 21, (content[21] >> 4 << 36 | stated).to_bytes(5))
    assert_read_as(content, SAMPLES)
    assert not read_header(as_file(content)).exact


@pytest.mark.parametrize("length", [8001, LENGTH])
def test_a_flacs_true_length_is_known_from_its_header(length):
    header = read_header(as_file(plain("FLAC", samples=SAMPLES[:length], rate=8000)))
    assert (header.length, header.exact) == (length, True)


@pytest.mark.parametrize(("frames", "size"), [(0.5, 0.5), (0.5, 1), (0.97, 0.97), (0, 0), (2, 1)])
def test_an_mp3_is_as_long_as_its_frames(frames, size):
    content = compress("mp3", "libmp3lame", SOUND)
    at = content.index(b"Info") + 8
    counts = np.frombuffer(content, ">u4", 2, at) * [frames, size]
    assert_close(read(patched(content, at, counts.astype(">u4").tobytes()))[0], padding=2304)


LIST = b"LIST" + struct.pack("<I", 25) + b"INFO".ljust(25) + b"\0"


@pytest.mark.parametrize(
    ("trailer", "counted"),
    [
        (LIST * 2, 68),
        (LIST * 2, 0),
        (LIST[:20], 34),
        (LIST + b"left over by a card reader", 34),
        (LIST + bytes(500), 0),
        (bytes(4096), 0),
        (b"ID3\3\0\0\0\0\0\x10" + bytes(16), 0),
        (b"\r\n", 0),
    ],
    ids=["chunks", "appended", "cut", "junk", "chunk and padding", "padding", "tag", "line end"],
)
def test_what_follows_the_samples_is_not_taken_for_more(trailer, counted):
    plain = encoded()
    content = patched(plain, 4, struct.pack("<I", len(plain) - 8 + counted)) + trailer
    assert_read_as(content, SAMPLES)


TRAILERS = {
    "xml": b'<?xml version="1.0"?><notes>' + b"Second take, in the kitchen. " * 100 + b"</notes>",
    "fill": b"\xff" * 4096,
    "junk": np.random.default_rng(0).bytes(4096),
}


@pytest.mark.parametrize("trailer", TRAILERS)
@pytest.mark.parametrize(
    ("format", "subtype"),
    [("WAV", "PCM_16"), ("WAV", "PCM_24"), ("WAV", "FLOAT"), ("WAV", "ULAW"), ("AIFF", "PCM_16")],
)
def test_foreign_bytes_after_a_right_size_are_left_out_with_a_warning(format, subtype, trailer):
    content = plain(format, subtype)
    assert_read_as(content + TRAILERS[trailer], read(content)[0], ["gaps_in_input"])


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "FLOAT", "ULAW", "ALAW"])
@pytest.mark.parametrize(("before", "after"), [(0, 5), (1, 0), (0.1, 0.1)])
def test_a_header_may_go_stale_where_the_sound_starts_or_pauses(subtype, before, after):
    sound = np.concatenate([before * SOUND[:20000], after * SOUND[:20000], SOUND[:20000]])
    whole = plain("WAV", subtype, sound.clip(-1, 1))
    start = whole.index(b"data") + 8
    assert_read_as(plain("WAV", subtype, sound[:20000])[:start] + whole[start:], read(whole)[0])


@pytest.mark.parametrize("size", [0, 8, 10000])
def test_a_stale_mdat_loses_nothing(size, tmp_path):
    content = index_first(SOUND, tmp_path)
    stale = patched(content, content.index(b"mdat") - 4, size.to_bytes(4))
    assert_read_as(stale, read(content)[0])


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
def test_reads_an_rf64_written_to_a_pipe_whole(filler):
    assert_read_as(patched(encoded("RF64"), 20, filler * 24), SAMPLES)


@pytest.mark.parametrize("length", [1, 4096, LENGTH])
def test_reads_a_flac_written_to_a_pipe_whole(length):
    content = patched(encoded("FLAC", samples=SAMPLES[:length]), 22, bytes(20))
    assert_read_as(content, SAMPLES[:length])


@pytest.mark.parametrize("padding", [b"\0", b""])
def test_passes_over_a_recorders_chunks(padding):
    plain = encoded()
    before = b"bext" + struct.pack("<I", 605) + b"data".ljust(605) + padding
    after = b"iXML" + struct.pack("<I", 8) + b"<BWFXML>"
    content = plain[:12] + before + plain[12:] + after
    content = patched(content, 4, struct.pack("<I", len(content) - 8))
    assert_read_as(content, SAMPLES)


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_passes_over_tags(format):
    content = b"ID3\4\0\0\0\0\1\2" + bytes(130) + encoded(format) + b"TAG".ljust(128)
    assert_read_as(content, SAMPLES)


def test_counts_the_samples_of_a_wav_that_outgrew_its_sizes(tmp_path):
    path = tmp_path / "long.wav"
    with path.open("w+b") as stream:
        stream.write(encoded())
        stream.truncate(stream.tell() + 2**32)
        assert read_header(AudioFile("long.wav", stream)).length == LENGTH + 2**30


PROMISING = ["WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF", "AU", "NIST"]


@pytest.mark.parametrize("format", PROMISING)
def test_pcm_that_lacks_much_is_refused_by_its_header_with_both_lengths(format):
    with pytest.raises(InputError) as raised:
        read_header(as_file(encoded(format)[:-40000]))
    assert raised.value.code == "truncated_audio"
    assert f"{LENGTH} samples, and {LENGTH - 10000} are" in raised.value.detail


@pytest.mark.parametrize("format", PROMISING)
def test_pcm_that_lacks_a_little_is_read_with_a_warning(format):
    assert_read_as(encoded(format)[:-3999], SAMPLES[:-1000], ["gaps_in_input"])


def test_ten_seconds_are_much_however_long_the_file():
    content = encoded("WAV", "PCM_U8", np.zeros(300 * 16000))
    assert read_header(as_file(content[: -9 * 16000])).length == 291 * 16000
    assert refusal(content[: -11 * 16000]).code == "truncated_audio"


@pytest.mark.parametrize(
    "content",
    [b"", b"Minutes of the meeting", b"#EXTM3U\nother.wav\n", encoded()[:30], b"fLaC", b"ID3"],
    ids=["empty", "text", "playlist", "half a header", "FLAC's signature", "a tag's signature"],
)
def test_what_is_not_audio_is_refused(content):
    assert refusal(content).code == "undecodable_audio"


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_sample_that_is_not_finite_is_pointed_out(value):
    samples = SAMPLES.astype(np.float64)
    samples[BLOCK + 7, 1] = value
    error = refusal(encoded("WAV", "DOUBLE", samples))
    assert error.code == "invalid_samples"
    assert f"Sample {BLOCK + 7} of channel 2" in error.detail


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["WAV", "WAVEX", "RF64", "FLAC", "W64", "AIFF", "CAF", "AU", "NIST"]),
    st.integers(0, 110),
    st.binary(min_size=1, max_size=4),
)
def test_a_damaged_header_gives_finite_samples_or_a_refusal(format, at, damage):
    content = patched(encoded(format, samples=SAMPLES[:500]), at, damage)
    with suppress(InputError):
        samples, [header] = read_whole(content)
        assert len(samples) == header.length
        assert np.isfinite(samples).all()
