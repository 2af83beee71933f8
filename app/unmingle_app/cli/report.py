"""What `unmingle separate` prints of a result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unmingle.schema.metrics import MEASURES, Metrics
from unmingle_app.cli.terminal import print_json, print_table, say

FIGURES = ["level dBFS", "active share", "confidence"]


def print_result(metrics: Metrics, folder: Path, references: Sequence[Path], as_json: bool) -> None:
    warn(metrics)
    if as_json:
        print_json(described(metrics, folder))
        return
    if count := metrics.count:
        print(
            f"Sources counted: {count.sources} (confidence {count.confidence:.2f}). "
            f"Runner-up: {count.runner_up} ({count.runner_up_confidence:.2f}).\n"
        )
    print_table(["source"], FIGURES, source_rows(metrics, folder))
    if metrics.scores is not None:
        print()
        measures = (*MEASURES, "mer")
        rows = (
            [
                str(each.index),
                str(references[each.reference - 1]) if each.reference else None,
                *(getattr(each, measure) for measure in measures),
            ]
            for each in metrics.scores
        )
        print_table(["source", "reference"], [measure.upper() for measure in measures], rows)


def warn(metrics: Metrics, about: str = "") -> None:
    for warning in metrics.warnings:
        say(f"warning: {about}{warning.detail} ({warning.code})")


def described(metrics: Metrics, folder: Path) -> dict[str, Any]:
    """A result as `--json` gives it."""
    files = [str(folder / metrics.file_name(each)) for each in metrics.sources]
    return {
        "folder": str(folder),
        "files": files,
        "background": metrics.background and str(folder / metrics.file_name(metrics.background)),
        "metrics": metrics.model_dump(mode="json"),
    }


def source_rows(metrics: Metrics, folder: Path) -> list[list[str | float | None]]:
    """And last the background's."""
    rows: list[list[str | float | None]] = []
    for each in metrics.sources:
        title = str(folder / metrics.file_name(each)) + (f" ({each.name})" if each.name else "")
        rows.append([title, each.level_db, each.active_share, each.confidence])
    if background := metrics.background:
        rows.append([str(folder / metrics.file_name(background)), background.level_db, None, None])
    return rows
