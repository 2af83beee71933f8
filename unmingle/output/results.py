"""The files that a separation leaves in its folder."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from unmingle.audio.writing import encoder
from unmingle.base.progress import Progress, Stage, part
from unmingle.base.recording import BLOCK
from unmingle.output.delivery import Delivery
from unmingle.output.turns import audacity_labels, rttm
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.metrics import ClockFacts, Metrics
from unmingle.separation.mixing import Mixing

METRICS, MIXING, RTTM, LABELS = "metrics.json", "mixing.npz", "speakers.rttm", "speakers.labels.txt"
_FILE_LABELS = r"file_\d+\.labels\.txt"


def is_result(name: str) -> bool:
    """Whether a separation, with any options, may write a file of this name."""
    image = re.fullmatch(r"(?:source_\d+|background)\.(\w+)", name)
    if image:
        return any(image[1] == encoding.suffix for encoding in ENCODINGS.values())
    return name in (METRICS, MIXING, RTTM, LABELS) or bool(re.fullmatch(_FILE_LABELS, name))


def file_labels(metrics: Metrics) -> dict[str, ClockFacts]:
    """If the input files were moved: the name of each one's labels, and its clock."""
    return {f"file_{each.file}.labels.txt": each for each in metrics.clocks or [] if each.recorded}


def deliver_images(
    drafts: Sequence[Path], paths: Sequence[Path], delivery: Delivery, progress: Progress
) -> None:
    """Turn float WAVs of the full images into the results, removing each draft when it is done."""
    encoding = ENCODINGS[delivery.format]
    for slot, (draft, path) in enumerate(zip(drafts, paths, strict=True)):
        if encoding.bits is None and delivery.microphones[slot] is None:
            draft.rename(path)
            continue
        report = part(progress, slot, len(paths))
        kept = delivery.channels(slot)
        with draft.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as image:
            shape = image.samplerate, len(range(image.channels)[kept]), image.frames
            with encoder(path, encoding, delivery.gain, *shape) as append:
                for block in image.blocks(BLOCK, dtype="float32", always_2d=True):
                    append(block[:, kept])
                    report(Stage.ENCODING, image.tell() / image.frames)
        draft.unlink()


def write_reports(folder: Path, metrics: Metrics, mixing: Mixing, recording_name: str) -> None:
    """Write all but the images."""
    arrays = {name: value for name, value in vars(mixing).items() if value is not None}
    np.savez(folder / MIXING, **arrays)
    for name, text in {
        METRICS: metrics.model_dump_json(indent=2) + "\n",
        RTTM: rttm(metrics.sources, recording_name),
        LABELS: audacity_labels(metrics.sources),
        **{name: audacity_labels(metrics.sources, at) for name, at in file_labels(metrics).items()},
    }.items():
        (folder / name).write_text(text, encoding="utf-8")
