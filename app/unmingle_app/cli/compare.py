"""`unmingle compare`. Register it with `cls=FileListsCommand`, for `--method M...`."""

import csv
import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from unmingle_app.cli import interrupts
from unmingle_app.cli.failures import Status
from unmingle_app.cli.flags import Overwrite
from unmingle_app.cli.terminal import heading, print_table, say

if TYPE_CHECKING:
    from unmingle.comparison.trials import Trial


@interrupts.stopping_cleanly()
def compare(
    folder: Annotated[
        Path,
        typer.Argument(readable=False, help="Has scenes: folders of mixture.* and source_N.*"),
    ],
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            metavar="M...",
            help="A name, or module:function. The first is the baseline.",
        ),
    ] = None,
    table: Annotated[
        Path | None,
        typer.Option(
            "--csv", metavar="FILE", help="Write a row for each scene, method and source."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="For unmingle's own methods.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Separate each scene by each method, and print the mean scores and paired differences."""
    from unmingle.comparison import trials
    from unmingle.dsp.kernels.first_run import announcing_compilation
    from unmingle.jobs.settings import Settings
    from unmingle_app.cli.bars import Bars

    sys.path.append("")  # A user's module may be in the working folder. Last, it hides no other.
    limits, ended = Settings.from_environment().limits, []
    with announcing_compilation(say), Bars() as bars, bars.bar("comparing") as progress:
        each = trials.compare(
            folder, methods or ["best"], seed=seed, limits=limits, progress=progress
        )
        with _created(table, overwrite) as file:
            writer = csv.writer(file)
            writer.writerow(trials.Row._fields)
            for trial in each:
                interrupts.check()
                ended.append(trial)
                writer.writerows(map(_cell, row) for row in trial.rows)
                file.flush()
                if error := trial.error:
                    say(f"unmingle: {trial.scene} by {trial.method}: {error.detail} ({error.code})")
    _print_summary(ended)
    raise typer.Exit(Status.SOME_FAILED if any(trial.error for trial in ended) else 0)


@contextmanager
def _created(path: Path | None, overwrite: bool) -> Iterator[TextIO]:
    from unmingle.audio.paths import audio_files
    from unmingle.output.folders import FolderError

    try:
        path = path or Path(os.devnull)
        if path in audio_files(path.parent):
            raise FolderError("results_exist", f"{path} is audio. Choose another file for the CSV.")
        if path.is_file() and path.stat().st_size and not overwrite:
            raise FolderError(
                "results_exist", f"{path} exists. Choose another, or add --overwrite."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("w", encoding="utf-8", newline="")
    except OSError as error:
        raise FolderError("unwritable_folder", f"Can't write {path}: {error.strerror}.") from None
    with file:
        yield file


def _cell(value: Any) -> Any:
    """A spreadsheet would take text that starts with a sign for a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return "" if math.isnan(value) else round(value, 4)


def _print_summary(trials: Sequence["Trial"]) -> None:
    from unmingle.comparison.summary import Summary
    from unmingle.schema.metrics import MEASURES

    summary = Summary(trials)
    rows: list[list[str | float]] = [
        [name, len(own), *summary.means(name)] for name, own in summary.scenes.items()
    ]
    print_table(["method"], ["scenes", *map(heading, MEASURES), "SDR gain", "seconds"], rows)
    baseline, *others = summary.scenes
    if others:
        print()
        pairs = ((name, baseline, *summary.difference(name, baseline)) for name in others)
        print_table(["method", "against"], ["scenes", "SDR difference", "95% +/-", "wins"], pairs)
