"""RTTM files, as tools and editors save them."""

import io

import pytest

import unmingle
from tests.audio.scenes import RATE, true_images
from unmingle.base.errors import InputError
from unmingle.schema.activity import MAX_BYTES, read_rttm

CLEAN = """\
SPEAKER take 1 0.50 1.25 <NA> <NA> José <NA> <NA>
SPEAKER take 1 1.50 2.00 <NA> <NA> 2 <NA> <NA>
SPEAKER take 1 4.00 1.00 <NA> <NA> José <NA> <NA>
"""
TURNS = {"José": [(0.5, 1.75), (4, 5)], "2": [(1.5, 3.5)]}
LINES = CLEAN.splitlines(keepends=True)


def read(content, seconds=10):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    activity = read_rttm(stream, "turns.rttm", "take", seconds)
    return {name: [(each.start, each.end) for each in turns] for name, turns in activity.items()}


SAVED = {
    "clean": CLEAN,
    "by Notepad": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "by PowerShell": CLEAN.encode("utf-16"),
    "in the Windows code page": CLEAN.encode("cp1252"),
    "with tabs and no last newline": CLEAN.replace(" ", "\t").strip(),
    "in columns": CLEAN.replace(" ", "   ").replace("\n", " \n\n  "),
    "with decimal commas": CLEAN.replace(".", ","),
    "with nine fields": CLEAN.replace(" <NA>\n", "\n"),
    "with eight fields": CLEAN.replace(" <NA> <NA>\n", "\n"),
    "with confidences": CLEAN.replace("<NA> <NA>\n", "0.9 <NA>\n"),
    "with nine fields and confidences": CLEAN.replace("<NA> <NA>\n", "0.9\n"),
    "with no channel": CLEAN.replace("take 1", "take <NA>"),
    "with a spaced recording": CLEAN.replace("take", "my take 2 3"),
    "out of order and repeated": "".join([*reversed(LINES), LINES[0]]),
    "with other lines": ";; Turns\nSPKR-INFO take 1 <NA> <NA> <NA> unknown 2 <NA> <NA>\n" + CLEAN,
    "with one accent apart, as macOS pastes it": CLEAN.replace("é", "e\u0301", 1),
    "with an empty turn": CLEAN + "SPEAKER take 1 7 0 <NA> <NA> nobody <NA> <NA>",
    "among other recordings": CLEAN + CLEAN.replace("take", "other").replace("José", "Ann"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_however_it_is_saved_it_gives_the_same_turns(content):
    assert read(content) == TURNS


def test_names_with_spaces_stay_apart_in_nine_fields():
    content = CLEAN.replace(" <NA>\n", "\n").replace("José", "Speaker 1")
    assert list(read(content.replace("> 2 <", "> Speaker 2 <"))) == ["Speaker 1", "Speaker 2"]


@pytest.mark.parametrize("name", ["گل\u200cچین", "👩\u200d🎨"])
def test_a_name_keeps_its_joiners(name):
    assert list(read(CLEAN.replace("José", name))) == [name, "2"]


def test_turns_end_with_the_recording():
    assert read(CLEAN, seconds=1) == {"José": [(0.5, 1)]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no SPEAKER line"),
        ("0.5\t1.75\tAnn\n", "Line 1 of turns.rttm should be: SPEAKER"),
        (CLEAN.replace("2.00", "two"), "Line 2"),
        (CLEAN.replace("2.00", "-2"), "Line 2 .* duration of -2"),
        (CLEAN.replace("2.00", "1e999"), "Line 2 .* duration of inf"),
        (CLEAN.replace("José", "<NA>"), "Line 1 .* name"),
        (CLEAN.replace("José", "\x1b[2J"), "Line 1 .* printable"),
        (CLEAN.replace("take", "a", 1).replace("take", "b"), "none is called take"),
        (CLEAN.replace(".", "000."), "in seconds"),
        (b"RIFF\x81\x8d\x00\xd8" * 9 + b"\x81", "not text"),
        (" " * (MAX_BYTES + 1), "more than"),
    ],
    ids=lambda each: repr(each[:20]),
)
def test_what_is_no_rttm_is_refused_with_the_cause(content, words):
    with pytest.raises(InputError, match=words) as refusal:
        read(content, seconds=0.4)
    assert refusal.value.code == "invalid_activity"


def test_more_names_than_sources_and_a_missing_file_are_refused(tmp_path):
    mixture, path = true_images().sum(axis=0), tmp_path / "turns.rttm"
    with pytest.raises(InputError, match="no such file"):
        unmingle.separate(mixture, RATE, activity=path)
    path.write_text(CLEAN, encoding="utf-8")
    with pytest.raises(InputError, match="names 2 talkers, and there can be only 1"):
        unmingle.separate(mixture, RATE, 1, activity=str(path))
