"""The hidden file by which `--each` knows what a folder's results were made from."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from unmingle.audio.paths import as_text
from unmingle.output.folders import MANIFEST, FolderError
from unmingle.output.results import METRICS
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options
from unmingle_app.cli.order import Order


class _Contents(BaseModel):
    recording: str
    options: Options
    metrics: str


class Manifest:
    """A recording's content, and the options as they were asked for."""

    def __init__(self, files: Sequence[Path], order: Order) -> None:
        names = [as_text(path.name) for path in files if order.own_files or len(files) > 1]
        self._recording, self._order = "/".join([*map(_digest, files), *names]), order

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
        if self._order.own_files != bool(metrics.output.files):
            raise FolderError(
                "results_exist", f"{folder} holds another command's results. {advice}"
            )
        for name in metrics.audio_names:
            if not (folder / name).exists():
                raise FolderError("results_exist", f"The results in {folder} lack {name}. {advice}")
        return metrics

    def _contents(self, folder: Path) -> dict[str, Any]:
        """It names the metrics too, so it vouches for no results that are put there later."""
        metrics = _digest(folder / METRICS)
        return _Contents(
            recording=self._recording, options=self._order.options, metrics=metrics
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
