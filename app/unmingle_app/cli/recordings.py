"""Which recordings `--each` takes, and what their folders of results are called."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from unmingle.audio.decoding import FORMATS
from unmingle.base.errors import InputError
from unmingle.output.results import METRICS, is_result

SUFFIXES = {*FORMATS, "wave", "bwf", "rf64", "aif", "aifc", "oga", "m4b", "m4v", "mka", "mts"}


def find(paths: Sequence[Path]) -> list[Path]:
    """The files that are named, and the recordings in the folders that are, each once."""
    found: dict[str, Path] = {}
    for path in paths:
        for each in _within(path) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(each), each)
    if not found:
        searched = ", ".join(map(str, paths))
        raise InputError("missing_audio", f"There is no recording in {searched}.")
    return list(found.values())


def _within(folder: Path) -> Iterator[Path]:
    """Leaves out what is hidden, what isn't named as audio, and the results of any earlier run."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        yield folder  # It fails in its turn, as a file that can't be read does.
        return
    holds_results = folder / METRICS in entries
    for path in entries:
        if path.is_dir():
            if not path.is_symlink():
                yield from _within(path)
        elif path.suffix[1:].lower() in SUFFIXES and not (holds_results and is_result(path.name)):
            yield path


def folder_names(recordings: Sequence[Path]) -> list[str]:
    """For each, the plainest of its names that no other could have, even where case is ignored."""
    choices = [_names(path) for path in recordings]
    claims = Counter(key for names in choices for key in set(map(_folded, names)))
    return [
        next((name for name in names if claims[_folded(name)] == 1), names[-1]) for names in choices
    ]


def _names(path: Path) -> list[str]:
    whole = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name
    digest = hashlib.sha256(os.fsencode(whole)).hexdigest()[:8]
    stem, ending, parent = whole.stem, whole.suffix[1:], whole.parent.name
    names = stem, f"{stem}_{ending}", f"{parent}_{stem}", f"{stem}_{digest}"
    return [name.lstrip(".") or digest for name in names]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
