"""What `unmingle separate` prints of a result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unmingle.schema.metrics import MEASURES, Metrics, SourceFacts
from unmingle_app.cli.terminal import heading, print_json, print_table, say

FIGURES = {
    "level dBFS": "level_db",
    "active share": "active_share",
    "confidence": "confidence",
    "estimated SDR": "estimated_sdr",
}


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
    print_table(["source"], [*FIGURES], source_rows(metrics, folder))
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
        print_table(["source", "reference"], [heading(each) for each in measures], rows)


def warn(metrics: Metrics, about: str = "") -> None:
    for warning in metrics.warnings:
        say(f"warning: {about}{warning.detail} ({warning.code})")


def described(metrics: Metrics, folder: Path) -> dict[str, Any]:
    """A result as `--json` gives it."""
    paths = [str(folder / name) for name in metrics.audio_names]
    background = paths.pop() if metrics.background and not metrics.output.files else None
    return {
        "folder": str(folder),
        "files": paths,
        "background": background,
        "metrics": metrics.model_dump(mode="json"),
    }


def source_rows(metrics: Metrics, folder: Path) -> list[list[str | float | None]]:
    """And last the background's, if it has a file."""
    tracks: list[tuple[str, object]] = [(_title(n, metrics, folder), n) for n in metrics.sources]
    if (background := metrics.background) and not metrics.output.files:
        tracks.append((str(folder / metrics.file_name(background)), background))
    return [[title, *(getattr(x, name, None) for name in FIGURES.values())] for title, x in tracks]


def _title(source: SourceFacts, metrics: Metrics, folder: Path) -> str:
    if not (files := metrics.output.files):
        return str(folder / metrics.file_name(source)) + (
            f" ({source.name})" if source.name else ""
        )
    if len(files) == 1 or (metrics.options and metrics.options.join):
        return f"{folder / files[0]} (channel {source.index})"
    return str(folder / files[source.index - 1])
