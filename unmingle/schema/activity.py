"""Known turns, as a user gives them in NIST's RTTM."""

import re
import unicodedata
from collections import defaultdict
from math import isfinite
from pathlib import PureWindowsPath
from typing import BinaryIO, TypeAlias

import charset_normalizer

from unmingle.base.errors import InputError
from unmingle.schema.metrics import Interval

Activity: TypeAlias = dict[str, list[Interval]]
"""Each talker's turns by name: in order, and apart from each other."""

MAX_BYTES = 2**23
MAX_NAME = 100
NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
"""Controls, line breaks and undecoded bytes. Persian and emoji need their invisible joiners."""

_TYPES = (
    "A/P CB EDIT FILLER IP LEXEME NO_RT_METADATA NON-LEX NON-SPEECH NOSCORE SEGMENT SPKR-INFO SU"
)
_OTHER = re.compile(rf"$|[;#]|({_TYPES.replace(' ', '|')})\s", re.IGNORECASE)
_NO_NAME = re.compile(r"<?N/?A>?|\d*[.,]\d+", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def rttm_label(recording_name: str) -> str:
    """The one word by which an RTTM knows a recording."""
    stem = PureWindowsPath(recording_name).stem  # This drops folders after either kind of slash.
    return re.sub(r"[^\w.-]", "_", stem)[:MAX_NAME] or "recording"


def read_rttm(stream: BinaryIO, name: str, label: str, seconds: float) -> Activity:
    """The turns within so many seconds. Of several recordings, `label` picks one.

    Raises InputError. The stream is left rewound.
    """
    stream.seek(0)
    content = stream.read(MAX_BYTES + 1)
    stream.seek(0)
    if len(content) > MAX_BYTES:
        raise _invalid(f"{name} has more than {MAX_BYTES:,} bytes, which no RTTM needs.")
    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise _invalid(f"{name} is not text. Save it as UTF-8.")
    recordings: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    for number, line in enumerate(str(text).splitlines(), 1):
        if not _OTHER.match(line := line.strip("\ufeff\x1a\0").strip()):
            recording, start, end, talker = _turn(line.split(), f"Line {number} of {name}")
            recordings[recording].append((start, end, talker))
    if len(recordings) > 1 and label not in recordings:
        raise _invalid(f"{name} is of several recordings, and none is called {label}.")
    turns = recordings[label if len(recordings) != 1 else next(iter(recordings))]
    if activity := _merged(turns, seconds):
        return activity
    raise _invalid(f"{name} has no SPEAKER line within the recording. Its times are in seconds.")


def _turn(fields: list[str], where: str) -> tuple[str, float, float, str]:
    """The recording, the start, the end and the talker. Either name may have spaces in it."""
    numbers = [bool(_NUMBER.fullmatch(each)) for each in fields]
    places = range(3, len(fields) - 4)
    at = next((n for n in places if numbers[n : n + 3] == [True, True, False]), None)
    if fields[0].upper() != "SPEAKER" or at is None:
        form = "SPEAKER recording 1 start duration <NA> <NA> name <NA> <NA>"
        raise _invalid(f"{where} should be: {form}")
    start, duration = (float(each.replace(",", ".")) for each in fields[at : at + 2])
    if duration < 0 or not isfinite(start + duration):
        raise _invalid(f"{where} has a duration of {duration:g} s from {start:g} s.")
    words = fields[at + 4 :]
    for _ in range(2):  # The confidence and the look-ahead, which may be left out.
        if len(words) > 1 and _NO_NAME.fullmatch(words[-1]):
            words.pop()
    talker = unicodedata.normalize("NFC", " ".join(words))
    if len(talker) > MAX_NAME or NOT_IN_A_NAME.search(talker) or talker == "<NA>":
        raise _invalid(f"{where} needs a talker's name of at most {MAX_NAME} printable characters.")
    return " ".join(fields[1 : at - 1]), start, start + duration, talker


def _merged(turns: list[tuple[float, float, str]], seconds: float) -> Activity:
    activity: Activity = {}
    for start, end, talker in sorted(turns):
        if (start := max(start, 0)) < (end := min(end, seconds)):
            own = activity.setdefault(talker, [])
            if own and start <= own[-1].end:
                own[-1].end = max(own[-1].end, end)
            else:
                own.append(Interval(start=start, end=end))
    return activity


def _invalid(detail: str) -> InputError:
    return InputError("invalid_activity", detail)
