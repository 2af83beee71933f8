"""Scenes: folders with a `mixture.*`, and its true images `source_1.*`, `source_2.*`, ..."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from unmingle.audio.files import Header
from unmingle.audio.paths import audio_files, open_files, subfolders
from unmingle.audio.scratch import decoded
from unmingle.base.errors import InputError
from unmingle.base.progress import unreported
from unmingle.base.recording import Samples
from unmingle.base.views import with_length
from unmingle.output.results import METRICS
from unmingle.pipeline.admission import admit_scoring
from unmingle.schema.limits import Limits


@dataclass(frozen=True)
class Scene:
    mixture: Samples
    rate: int
    images: Samples
    numbers: list[int]
    """Those in the images' names."""

    @classmethod
    def read(cls, folder: Path, limits: Limits) -> Self:
        """Raises InputError."""
        mixtures, sources = _files(folder)
        numbers = [number for number, _ in sources]
        if len(mixtures) != 1 or not sources or len(set(numbers)) < len(numbers):
            detail = f"{folder} needs one mixture.*, and one source_N.* for each true image."
            raise InputError("invalid_scene", detail)

        def admit(headers: Sequence[Header]) -> None:
            admit_scoring(headers[1:], headers[:1], limits)

        with ExitStack() as stack:
            files = open_files([*mixtures, *(path for _, path in sources)], stack)
            recordings, _ = stack.enter_context(decoded(files, admit, None, unreported))
            length, rate = recordings[0].length, recordings[0].rate
            mixture, *images = (each.read(0, length) for each in with_length(recordings, length))
        return cls(mixture, rate, np.stack(images), numbers)


def scene_folders(top: Path) -> Iterator[Path]:
    """At any depth, whole or not. A separation's results are no scene."""
    for folder in subfolders(top):
        mixtures, sources = _files(folder)
        if mixtures or (sources and not (folder / METRICS).exists()):
            yield folder


def _files(folder: Path) -> tuple[list[Path], list[tuple[int, Path]]]:
    paths = audio_files(folder)
    found = ((re.fullmatch(r"source_(\d+)", path.stem), path) for path in paths)
    sources = sorted((int(match[1]), path) for match, path in found if match)
    return [path for path in paths if path.stem == "mixture"], sources
