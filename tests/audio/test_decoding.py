import io
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from unmingle.audio.decoding import decode, read_header
from unmingle.audio.files import AudioFile
from unmingle.audio.tracks import BLOCK
from unmingle.errors import InputError

LENGTH = BLOCK + 4321
SAMPLES = np.random.default_rng(0).integers(-100, 100, (LENGTH, 2)).astype(np.float32) / 128


def encoded(format="WAV", subtype="PCM_16", samples=SAMPLES, **settings):
    stream = io.BytesIO()
    soundfile.write(stream, samples, 16000, subtype, format=format, **settings)
    return stream.getvalue()


def read(content, name="take.wav"):
    file = AudioFile(name, io.BytesIO(content))
    return np.concatenate([np.empty((0, 2)), *decode(file, read_header(file))])


def refusal(content):
    with pytest.raises(InputError) as raised:
        read(content)
    assert "take.wav" in raised.value.detail
    return raised.value


def patched(content, at, replacement):
    return content[:at] + replacement + content[at + len(replacement) :]


def with_sizes(content, riff_size, data_size):
    content = patched(content, 4, struct.pack("<I", riff_size))
    return patched(content, content.index(b"data") + 4, struct.pack("<I", data_size))


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_reads_each_kind_of_wav(format, subtype):
    np.testing.assert_array_equal(read(encoded(format, subtype)), SAMPLES)


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM"])
def test_reads_companded_wavs(subtype):
    content = encoded("WAV", subtype)
    np.testing.assert_array_equal(read(content), soundfile.read(io.BytesIO(content))[0])


def test_reads_big_endian_wav():
    np.testing.assert_array_equal(read(encoded("WAV", "PCM_24", endian="BIG")), SAMPLES)


def test_reads_bw64():
    np.testing.assert_array_equal(read(patched(encoded("RF64"), 0, b"BW64")), SAMPLES)


@pytest.mark.parametrize("name", ["take.wav", "take.raw", "", '会議 "ű"/../x'])
def test_the_name_says_nothing_of_the_format(name):
    np.testing.assert_array_equal(read(encoded("FLAC", "PCM_24"), name), SAMPLES)


@pytest.mark.parametrize(
    ("riff_size", "data_size"),
    [(0, 0), (36, 0), (0xFFFFFFFF, 0xFFFFFFFF), (0x7FFFF024, 0x7FFFF000), (0x80000024, 2**31)],
)
def test_reads_a_wav_written_to_a_pipe_whole(riff_size, data_size):
    np.testing.assert_array_equal(read(with_sizes(encoded(), riff_size, data_size)), SAMPLES)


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
        np.testing.assert_array_equal(read(with_sizes(content, riff_size, size)), samples)


def test_a_crashed_recorders_compressed_wav_is_refused():
    error = refusal(with_sizes(encoded("WAV", "IMA_ADPCM"), 2100, 2048))
    assert "never finished" in error.detail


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
    np.testing.assert_array_equal(read(content), SAMPLES)


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
def test_reads_an_rf64_written_to_a_pipe_whole(filler):
    np.testing.assert_array_equal(read(patched(encoded("RF64"), 20, filler * 24)), SAMPLES)


@pytest.mark.parametrize("length", [1, 4096, LENGTH])
def test_reads_a_flac_written_to_a_pipe_whole(length):
    content = patched(encoded("FLAC", samples=SAMPLES[:length]), 22, bytes(20))
    np.testing.assert_array_equal(read(content), SAMPLES[:length])


@pytest.mark.parametrize("padding", [b"\0", b""])
def test_passes_over_a_recorders_chunks(padding):
    plain = encoded()
    before = b"bext" + struct.pack("<I", 605) + b"data".ljust(605) + padding
    after = b"iXML" + struct.pack("<I", 8) + b"<BWFXML>"
    content = plain[:12] + before + plain[12:] + after
    content = patched(content, 4, struct.pack("<I", len(content) - 8))
    np.testing.assert_array_equal(read(content), SAMPLES)


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_passes_over_tags(format):
    content = b"ID3\4\0\0\0\0\1\2" + bytes(130) + encoded(format) + b"TAG".ljust(128)
    np.testing.assert_array_equal(read(content), SAMPLES)


def test_counts_the_samples_of_a_wav_that_outgrew_its_sizes(tmp_path):
    path = tmp_path / "long.wav"
    with path.open("w+b") as stream:
        stream.write(encoded())
        stream.truncate(stream.tell() + 2**32)
        assert read_header(AudioFile("long.wav", stream)).length == LENGTH + 2**30


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
def test_a_wav_cut_short_is_refused_by_its_header_with_both_lengths(format):
    with pytest.raises(InputError) as raised:
        read_header(AudioFile("take.wav", io.BytesIO(encoded(format)[:-4000])))
    assert raised.value.code == "truncated_audio"
    assert f"{LENGTH} samples, and {LENGTH - 1000} are" in raised.value.detail


def test_a_flac_cut_short_is_refused():
    error = refusal(encoded("FLAC")[:-20000])
    assert error.code == "truncated_audio"
    assert str(LENGTH) in error.detail


def test_a_damaged_flac_is_refused():
    assert refusal(patched(encoded("FLAC"), 30000, bytes(50))).code == "undecodable_audio"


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


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_a_failing_disk_is_not_blamed_on_the_file(format):
    class Failing(io.BytesIO):
        def read(self, count):
            if self.tell() > 20000:
                raise OSError("the disk is gone")
            return super().read(count)

    file = AudioFile("take.wav", Failing(encoded(format)))
    with pytest.raises(OSError, match="the disk is gone"):
        list(decode(file, read_header(file)))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(["WAV", "WAVEX", "RF64", "FLAC"]),
    st.integers(0, 110),
    st.binary(min_size=1, max_size=4),
)
def test_a_damaged_header_gives_finite_samples_or_a_refusal(format, at, damage):
    content = patched(encoded(format, samples=SAMPLES[:500]), at, damage)
    file = AudioFile("take.wav", io.BytesIO(content))
    try:
        header = read_header(file)
        blocks = list(decode(file, header))
    except InputError:
        return
    assert sum(map(len, blocks)) == header.length
    assert all(np.isfinite(block).all() for block in blocks)
