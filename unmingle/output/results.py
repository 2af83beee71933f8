"""The names of the files that a separation leaves in its folder, and the text of its reports."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from unmingle.output.turns import audacity_labels, rttm
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.metrics import ClockFacts, Metrics

METRICS, MIXING, RTTM, LABELS = "metrics.json", "mixing.npz", "speakers.rttm", "speakers.labels.txt"
_FILE_LABELS = r"file_\d+\.labels\.txt"
_SPELLINGS = {".wav": [".wav", ".wave", ".bwf", ".rf64"], ".aiff": [".aiff", ".aif", ".aifc"]}


def is_result(name: str) -> bool:
    """Whether a separation, with any options, may write a file of this name."""
    image = re.fullmatch(r"(?:source_\d+|background)\.(\w+)", name)
    if image:
        return any(image[1] == encoding.suffix for encoding in ENCODINGS.values())
    return name in (METRICS, MIXING, RTTM, LABELS) or bool(re.fullmatch(_FILE_LABELS, name))


def file_labels(metrics: Metrics) -> dict[str, ClockFacts]:
    """If the input files were moved: the name of each one's labels, and its clock."""
    return {f"file_{each.file}.labels.txt": each for each in metrics.clocks or [] if each.recorded}


def own_file(number: int, suffix: str) -> str:
    """What a service calls input file `number`, from 1, without its bleed."""
    return f"file_{number}.{suffix}"


def own_files(names: Iterable[str]) -> list[str]:
    """Those among these, in the inputs' order."""
    found = (re.fullmatch(r"file_(\d+)\.\w+", name) for name in names)
    return [each[0] for each in sorted(filter(None, found), key=lambda each: int(each[1]))]


def stored_suffix(name: str) -> str:
    """That of the own file which users call so."""
    suffix = PurePath(name).suffix.lower()
    return next((own for own, each in _SPELLINGS.items() if suffix in each), suffix)[1:]


def own_file_names(inputs: Sequence[str], stored: Sequence[str]) -> list[str]:
    """What users call those: as their inputs, unless the format changed or two have one name."""
    paths = []
    for name, suffix in zip(inputs, (PurePath(each).suffix for each in stored), strict=True):
        path = PurePath(PurePath(name).name.strip(".") or "recording")
        fits = path.suffix.lower() in _SPELLINGS.get(suffix, [suffix])
        paths.append(path if fits else path.with_suffix(suffix))
    if len({folded(each.name) for each in paths}) < len(paths):
        paths = [each.with_stem(f"{each.stem}_{number}") for number, each in enumerate(paths, 1)]
    return [each.name for each in paths]


def name_own_files(folder: Path, metrics: Metrics, inputs: Sequence[str]) -> None:
    """Give those in the folder their users' names, and list these in the metrics."""
    stored = own_files(path.name for path in folder.iterdir())
    metrics.output.files = own_file_names(inputs, stored)
    # In two steps, since an input may be called what another is stored as.
    aside = [(folder / name).rename(folder / f".{name}") for name in stored]
    for path, name in zip(aside, metrics.output.files, strict=True):
        path.rename(folder / name)


def folded(name: str) -> str:
    """The same for names that some file system takes for one."""
    return unicodedata.normalize("NFC", name).casefold()


def reports(metrics: Metrics, recording_name: str) -> dict[str, str]:
    """The text files, by name."""
    return {
        METRICS: metrics.model_dump_json(indent=2) + "\n",
        RTTM: rttm(metrics.sources, recording_name),
        LABELS: audacity_labels(metrics.sources),
        **{name: audacity_labels(metrics.sources, at) for name, at in file_labels(metrics).items()},
    }


def write_reports(folder: Path, metrics: Metrics, recording_name: str) -> None:
    for name, text in reports(metrics, recording_name).items():
        (folder / name).write_text(text, encoding="utf-8")
