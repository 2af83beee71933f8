"""`unmingle evaluate`. Register it with `cls=FileListsCommand`, for `--reference FILE...`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from unmingle_app.cli.interrupts import stopping_cleanly
from unmingle_app.cli.local_files import References, open_files
from unmingle_app.cli.terminal import print_json, print_table


@stopping_cleanly()
def evaluate(
    references: References,
    estimates: Annotated[
        list[Path],
        typer.Option(
            "--estimate",
            metavar="FILE...",
            readable=False,
            help="The separated images, in any order.",
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Score separated images against the true ones: SDR, ISR, SIR and SAR, in dB."""
    from unmingle.jobs.settings import Settings
    from unmingle.pipeline.files import evaluate_files
    from unmingle.schema.metrics import MEASURES, reported
    from unmingle_app.cli.bars import Bars

    limits = Settings.from_environment().limits
    with ExitStack() as stack, Bars() as bars, bars.bar("scoring") as progress:
        truths, images = open_files(references or [], stack), open_files(estimates, stack)
        scores = evaluate_files(truths, images, limits=limits, progress=progress)

    rows: list[list[str | float | None]] = [
        [
            truth.name,
            None if match is None else images[match].name,
            *(reported(getattr(scores, measure)[number]) for measure in MEASURES),
        ]
        for number, (truth, match) in enumerate(zip(truths, scores.estimate, strict=True))
    ]
    rows += [
        [None, image.name, *(None for _ in MEASURES)]
        for number, image in enumerate(images)
        if number not in scores.estimate
    ]
    labels = ["reference", "estimate"]
    if as_json:
        print_json([dict(zip([*labels, *MEASURES], row, strict=True)) for row in rows])
    else:
        print_table(labels, [measure.upper() for measure in MEASURES], rows)
