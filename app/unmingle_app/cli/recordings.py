"""Which recordings `--each` takes, and what their folders of results are called."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from unmingle.audio.decoding import read_header
from unmingle.audio.paths import audio_files, open_files, subfolders
from unmingle.base.errors import InputError
from unmingle.output.folders import listed
from unmingle.output.results import METRICS, folded, is_result
from unmingle.schema.options import Options


class Found(NamedTuple):
    """One recording."""

    path: Path
    """Its only file, or the folder of its microphones or parts."""
    files: Sequence[Path]


def find(paths: Sequence[Path], options: Options) -> list[Found]:
    """The files that are named, and the recordings in the folders that are, each once."""
    found: dict[str, Found] = {}
    for path in paths:
        for each in _within(path, options) if path.is_dir() else [Found(path, [path])]:
            found.setdefault(os.path.realpath(each.path), each)
    if not found:
        searched = ", ".join(map(str, paths))
        raise InputError("missing_audio", f"There is no recording in {searched}.")
    return list(found.values())


def _within(top: Path, options: Options) -> Iterator[Found]:
    for folder in subfolders(top):
        if not os.access(folder, os.R_OK):
            yield Found(folder, [folder])  # It fails in its turn, as an unreadable file does.
        files = _inputs(folder)
        together = options.join or options.microphone == "own"
        if len(files) > 1 and (together or all(map(_is_mono, files))):
            yield Found(folder, files)
        else:
            yield from (Found(path, [path]) for path in files)


def _inputs(folder: Path) -> list[Path]:
    """Without the results of an earlier run, and without a scene's true images."""
    files, results = audio_files(folder), listed(folder) if os.access(folder, os.R_OK) else []
    named_as_results = any(path.stem == "mixture" for path in files) or os.path.lexists(
        folder / METRICS
    )
    return [
        path for path in files if path not in results and not (named_as_results and _is_track(path))
    ]


def _is_track(path: Path) -> bool:
    return is_result(f"{path.stem}.wav")


def _is_mono(path: Path) -> bool:
    try:
        with ExitStack() as stack:
            return read_header(*open_files([path], stack)).channels == 1
    except InputError:
        return False


def folder_names(recordings: Sequence[Found]) -> list[str]:
    """For each, the plainest of its names that no other could have, even where case is ignored."""
    choices = [_names(each) for each in recordings]
    claims = Counter(key for names in choices for key in set(map(folded, names)))
    return [
        next((name for name in names if claims[folded(name)] == 1), names[-1]) for names in choices
    ]


def _names(recording: Found) -> list[str]:
    whole = Path(os.path.abspath(recording.path))  # noqa: PTH100 - a link keeps its own name
    digest = hashlib.sha256(os.fsencode(whole)).hexdigest()[:8]
    stem, ending = (whole.name, "") if len(recording.files) > 1 else (whole.stem, whole.suffix[1:])
    names = stem, f"{stem}_{ending}" if ending else stem, f"{whole.parent.name}_{stem}"
    return [name.lstrip(".") or digest for name in (*names, f"{stem}_{digest}")]
