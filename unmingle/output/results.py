"""The files that a separation leaves in its folder."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import soundfile

from unmingle.audio.tracks import BLOCK
from unmingle.audio.writing import encoder
from unmingle.base.progress import Progress, between
from unmingle.output.delivery import Delivery
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.metrics import Interval, Metrics, SourceFacts
from unmingle.separation.mixing import Mixing

METRICS, MIXING, RTTM, LABELS = "metrics.json", "mixing.npz", "speakers.rttm", "speakers.labels.txt"

_MAX_LABEL = 100


def is_result(name: str) -> bool:
    """Whether a separation, with any options, may write a file of this name."""
    image = re.fullmatch(r"source_\d+\.(\w+)", name)
    if image:
        return any(image[1] == encoding.suffix for encoding in ENCODINGS.values())
    return name in (METRICS, MIXING, RTTM, LABELS)


def deliver_images(
    drafts: Sequence[Path], paths: Sequence[Path], delivery: Delivery, progress: Progress
) -> None:
    """Turn float WAVs of the full images into the results, removing each draft when it is done."""
    encoding = ENCODINGS[delivery.format]
    for place, (draft, path) in enumerate(zip(drafts, paths, strict=True)):
        if encoding.bits is None and delivery.microphones[place] is None:
            draft.rename(path)
            continue
        report = between(progress, place / len(paths), (place + 1) / len(paths))
        kept = delivery.channels(place)
        with draft.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as image:
            shape = image.samplerate, len(range(image.channels)[kept]), image.frames
            with encoder(path, encoding, delivery.gain, *shape) as append:
                for block in image.blocks(BLOCK, dtype="float32", always_2d=True):
                    append(block[:, kept])
                    report("encoding", image.tell() / image.frames)
        draft.unlink()


def write_reports(folder: Path, metrics: Metrics, mixing: Mixing, recording_name: str) -> None:
    """Write all but the images."""
    _save_mixing(mixing, folder / MIXING)
    for name, text in {
        METRICS: metrics.model_dump_json(indent=2) + "\n",
        RTTM: rttm(metrics.sources, recording_name),
        LABELS: audacity_labels(metrics.sources),
    }.items():
        (folder / name).write_text(text, encoding="utf-8")


def rttm(sources: Sequence[SourceFacts], recording_name: str) -> str:
    """Who spoke when, in NIST's ten fields. Spaces part them, so the name is made one word."""
    stem = PureWindowsPath(recording_name).stem  # This drops folders after either kind of slash.
    label = re.sub(r"[^\w.-]", "_", stem)[:_MAX_LABEL] or "recording"
    return "".join(
        f"SPEAKER {label} 1 {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {who} <NA> <NA>\n"
        for turn, who in _turns(sources)
    )


def audacity_labels(sources: Sequence[SourceFacts]) -> str:
    return "".join(f"{turn.start:.3f}\t{turn.end:.3f}\t{who}\n" for turn, who in _turns(sources))


def _turns(sources: Sequence[SourceFacts]) -> Iterator[tuple[Interval, str]]:
    turns = ((interval, source.name) for source in sources for interval in source.intervals)
    yield from sorted(turns, key=lambda turn: turn[0].start)


def _save_mixing(mixing: Mixing, path: Path) -> None:
    """As `numpy.savez` would, but sure to leave the time out."""
    with zipfile.ZipFile(path, "x") as archive:
        for name, value in vars(mixing).items():
            if value is not None:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                    np.save(entry, value, allow_pickle=False)
