"""The hidden file by which `--each` knows what a folder's results were made from."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from unmingle.output.folders import MANIFEST, FolderError
from unmingle.output.results import METRICS
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options


class _Contents(BaseModel):
    recording: str
    options: Options
    metrics: str


class Manifest:
    """A recording's content, and the options as they were asked for."""

    def __init__(self, recording: Path, options: Options) -> None:
        self._recording, self._options = _digest(recording), options

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(self._contents(folder), sort_keys=True))

    def results_in(self, folder: Path) -> Metrics | None:
        """The metrics if this very work is done, or None if none is. Raises FolderError."""
        if not (folder / METRICS).exists():
            return None
        advice = "Choose another folder, or add --overwrite."
        if _read(folder) != self._contents(folder):
            detail = f"{folder} holds results of another recording or other options."
            raise FolderError("results_exist", f"{detail} {advice}")
        metrics = Metrics.model_validate_json((folder / METRICS).read_bytes())
        for name in map(metrics.file_name, metrics.tracks):
            if not (folder / name).exists():
                raise FolderError("results_exist", f"The results in {folder} lack {name}. {advice}")
        return metrics

    def _contents(self, folder: Path) -> dict[str, Any]:
        """It names the metrics too, so it vouches for no results that are put there later."""
        metrics = _digest(folder / METRICS)
        return _Contents(
            recording=self._recording, options=self._options, metrics=metrics
        ).model_dump()


def _read(folder: Path) -> dict[str, Any] | None:
    """An option that was added since the file was written takes its default."""
    try:
        return _Contents.model_validate_json((folder / MANIFEST).read_bytes()).model_dump()
    except (FileNotFoundError, ValidationError):
        return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
