"""The hidden file by which `--each` knows what a folder's results were made from."""

import hashlib
import json
from pathlib import Path

from unmingle.output.folders import RECEIPT, FolderError
from unmingle.output.results import METRICS
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options


class Receipt:
    """A recording's content, and the options as they were asked for."""

    def __init__(self, recording: Path, options: Options) -> None:
        self._request = {"recording": _digest(recording), "options": options.model_dump()}

    def write(self, folder: Path) -> None:
        (folder / RECEIPT).write_text(self._text(folder))

    def results_in(self, folder: Path) -> Metrics | None:
        """The metrics if this very work is done, or None if none is. Raises FolderError."""
        if not (folder / METRICS).exists():
            return None
        advice = "Choose another folder, or add --overwrite."
        if not (folder / RECEIPT).exists() or (folder / RECEIPT).read_text() != self._text(folder):
            detail = f"{folder} holds results of another recording or other options."
            raise FolderError("results_exist", f"{detail} {advice}")
        metrics = Metrics.model_validate_json((folder / METRICS).read_bytes())
        for name in map(metrics.file_name, metrics.sources):
            if not (folder / name).exists():
                raise FolderError("results_exist", f"The results in {folder} lack {name}. {advice}")
        return metrics

    def _text(self, folder: Path) -> str:
        """It names the metrics too, so it vouches for no results that are put there later."""
        return json.dumps({**self._request, "metrics": _digest(folder / METRICS)}, sort_keys=True)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
