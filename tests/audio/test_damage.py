"""A bad frame costs that frame and a warning, and what follows stays in its place."""

import re

import numpy as np
import pytest

from tests.audio.encoded import RATE, compress, frames_of, noise, patched, plain
from tests.audio.reading import assert_close, assert_read_as, read, refusal

SOUND = noise(3 * RATE)
SHORT_PAGES = {"page_duration": "100000"}
FILES = {
    "flac": compress("flac", "flac", SOUND),
    "piped flac": compress("flac", "flac", SOUND, live=True),
    "flac in ogg": compress("ogg", "flac", SOUND, **SHORT_PAGES),
    "opus": compress("ogg", "libopus", SOUND, **SHORT_PAGES),
    "vorbis": plain("OGG", "VORBIS", SOUND),
    "aac": compress("adts", "aac", SOUND),
    "mp3": compress("mp3", "libmp3lame", SOUND),
    "bare mp3": compress("mp3", "libmp3lame", SOUND, write_xing="0"),
    "ac3": compress("ac3", "ac3", SOUND),
    "m4a": compress("ipod", "aac", SOUND, live=True, movflags="frag_keyframe+empty_moov"),
    "mkv": compress("matroska", "aac", SOUND, live=True),
    "flv": compress("flv", "aac", SOUND),
}


def assert_costs_little(kind, content):
    whole = read(FILES[kind])[0]
    samples, warnings = read(content)
    assert warnings == ["gaps_in_input"]
    assert len(samples) <= len(whole) + 1200
    samples = np.pad(samples[: len(whole)], [(0, max(len(whole) - len(samples), 0)), (0, 0)])
    assert np.count_nonzero(np.abs(samples - whole).max(axis=1) > 0.06) < 0.25 * RATE


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("place", [0.3, 0.6, 0.9])
def test_a_bad_frame_inside(kind, place):
    frames = [each for each in frames_of(FILES[kind]) if each[0] > 0]
    start, _ = frames[int(place * len(frames))]
    assert_costs_little(kind, patched(FILES[kind], start, b"\x7f" * 8))


@pytest.mark.parametrize("kind", ["flac", "flac in ogg", "opus", "vorbis", "ac3", "m4a"])
def test_a_bad_first_frame(kind):
    start, _ = frames_of(FILES[kind])[0]
    assert_costs_little(kind, patched(FILES[kind], start + 5, b"\x7f" * 40))


@pytest.mark.parametrize("kind", ["flac", "opus", "mp3", "bare mp3", "ac3"])
def test_a_sector_of_zeros(kind):
    assert_costs_little(kind, patched(FILES[kind], 16384, bytes(2048)))


@pytest.mark.parametrize("kind", FILES)
def test_a_broken_last_frame(kind):
    start, stop = frames_of(FILES[kind])[-2]
    assert_costs_little(kind, FILES[kind][: (start + stop) // 2])


def test_the_frame_after_a_lost_mp3_frame_is_not_made_of_the_wrong_bytes():
    whole = read(FILES["mp3"])[0]
    samples = read(patched(FILES["mp3"], frames_of(FILES["mp3"])[50][0], bytes(4)))[0]
    assert not samples[50 * 1152 - 1105 :][: 1152 + 576].any()
    assert_close(samples[RATE * 3 // 2 :], whole[RATE * 3 // 2 :])


def test_a_frame_whose_header_claims_another_rate_is_damage():
    start, _ = frames_of(FILES["aac"])[50]
    at_96_khz = bytes([FILES["aac"][start + 2] & 0b11000011])
    assert_costs_little("aac", patched(FILES["aac"], start + 2, at_96_khz))


@pytest.mark.parametrize("kind", ["aac", "bare mp3", "opus", "piped flac"])
def test_a_file_that_promises_nothing_is_read_as_far_as_it_goes(kind):
    samples, warnings = read(FILES[kind][: len(FILES[kind]) // 2 + 100])
    assert_close(samples[:RATE], SOUND[:RATE])
    assert warnings == ["gaps_in_input"]


def test_damage_that_ffmpeg_cannot_get_past_is_refused():
    content = compress("wv", "wavpack", SOUND)
    damaged = patched(content, content.index(b"wvpk", len(content) // 3), bytes(4))
    assert refusal(damaged).code == "truncated_audio"


SEARCHED = {
    "vorbis": FILES["vorbis"],
    "flac in ogg": FILES["flac in ogg"],
    "ts": compress("mpegts", "aac", SOUND),
    "m2ts": compress("mpegts", "ac3", SOUND, mpegts_m2ts_mode="1"),
    "wavpack": compress("wv", "wavpack", SOUND),
    "ac3": FILES["ac3"],
    "m4a": FILES["m4a"],
}


@pytest.mark.parametrize("kind", SEARCHED)
def test_many_zeros_at_the_end_change_nothing(kind):
    assert_read_as(SEARCHED[kind] + bytes(200_000), read(SEARCHED[kind])[0])


@pytest.mark.parametrize("kind", ["flac in ogg", "ts", "m2ts"])
def test_reading_goes_on_after_a_long_hole(kind):
    content, middle = SEARCHED[kind], len(SEARCHED[kind]) // 2
    samples, warnings = read(content[:middle] + bytes(150_000) + content[middle + 3000 :])
    assert_close(samples[2 * RATE :], read(content)[0][2 * RATE :], padding=0)
    assert warnings == ["gaps_in_input"]


@pytest.mark.parametrize(("format", "start"), [("mpegts", b"G\x41\0"), ("vob", b"\0\0\1\xc0")])
def test_a_flipped_bit_that_makes_a_new_stream_costs_one_packet(format, start):
    """FFmpeg looks for streams in the first and the last seconds."""
    content = compress(format, "mp2", np.tile(SOUND, (8, 1)))
    at = content.index(start, len(content) * 2 // 5) + len(start) - 1
    samples, warnings = read(patched(content, at, bytes([content[at] ^ 1])))
    assert len(samples) == pytest.approx(24 * RATE, abs=3000)
    assert warnings == ["gaps_in_input"]


@pytest.mark.parametrize("codec", ["libmp3lame", "pcm_s16le"])
def test_a_bad_chunk_of_an_avi_moves_nothing(codec):
    content = compress("avi", codec, SOUND, picture="film")
    samples, _ = read(patched(content, content.index(b"01wb", len(content) // 3), bytes(8)))
    np.testing.assert_array_equal(samples, read(content)[0])


@pytest.mark.parametrize("live", [True, False])
def test_a_chunk_that_is_lost_from_an_avi_gets_a_warning(live):
    """One that is written to a pipe has no index. In the other, the index is damaged."""
    content = compress("avi", "libmp3lame", SOUND, live=live)
    assert read(content)[1] == []
    at = content.index(b"00wb", len(content) // 2 if live else content.index(b"idx1") + 400)
    assert read(patched(content, at, bytes(16)))[1] == ["gaps_in_input"]


@pytest.mark.parametrize("box", [b"moof", b"mdat"])
@pytest.mark.parametrize("damage", [bytes(8), bytes(4), b"\x7f"])
def test_a_bad_box_costs_at_most_its_fragment(box, damage):
    content = compress("mp4", "aac", SOUND, movflags="empty_moov", frag_duration="200000")
    at = [each.start() - 4 for each in re.finditer(box, content)][2]
    samples, warnings = read(patched(content, at, damage))
    assert_close(samples[RATE:], read(content)[0][RATE:], padding=0)
    assert warnings == ["gaps_in_input"]


@pytest.mark.parametrize("format", ["mp4", "ismv"])
@pytest.mark.parametrize("number", [2, -1])
@pytest.mark.parametrize(
    ("box", "offset", "damage"),
    [(b"moof", 0, b"x"), (b"moof", -2, b"\x7f"), (b"traf", 0, bytes(8)), (b"trun", 8, bytes(4))],
)
def test_a_damaged_fragment_is_read_whole_or_gets_a_warning(format, number, box, offset, damage):
    content = compress(
        format, "aac", noise(5 * RATE), movflags="empty_moov", frag_duration="200000"
    )
    at = [each.start() + offset for each in re.finditer(box, content)][number]
    whole, (samples, warnings) = read(content)[0], read(patched(content, at, damage))
    assert 0 <= len(whole) - len(samples) < 0.25 * RATE
    assert warnings == ["gaps_in_input"] or np.array_equal(samples, whole)
