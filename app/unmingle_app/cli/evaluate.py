"""`unmingle evaluate`. Register it with `cls=FileListsCommand`, for `--reference FILE...`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from unmingle_app.cli.flags import AsJson, References
from unmingle_app.cli.interrupts import stopping_cleanly
from unmingle_app.cli.terminal import heading, print_json, print_table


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
    as_json: AsJson = False,
) -> None:
    """Score separated images against the true ones: SDR, ISR, SIR, SAR and SI-SDR, in dB."""
    from unmingle.audio.paths import open_files
    from unmingle.jobs.settings import Settings
    from unmingle.pipeline.files import evaluate_files
    from unmingle.schema.metrics import MEASURES, reported
    from unmingle_app.cli.bars import Bars

    limits = Settings.from_environment().limits
    with ExitStack() as stack, Bars() as bars, bars.bar("scoring") as progress:
        truths, images = open_files(references or [], stack), open_files(estimates, stack)
        scores = evaluate_files(truths, images, limits=limits, progress=progress)

    rows: list[dict[str, str | float | None]] = [
        {
            "reference": truth.name,
            "estimate": None if match is None else images[match].name,
            **{measure: reported(getattr(scores, measure)[number]) for measure in MEASURES},
        }
        for number, (truth, match) in enumerate(zip(truths, scores.estimate, strict=True))
    ]
    if any(channel is not None for channel in scores.channel):
        for row, channel in zip(rows, scores.channel, strict=True):
            row["microphone"] = None if channel is None else channel + 1
    rows += [
        dict.fromkeys(rows[0]) | {"estimate": image.name}
        for number, image in enumerate(images)
        if number not in scores.estimate
    ]
    if as_json:
        print_json(rows)
    else:
        columns = list(rows[0])
        figures = [heading(each) if each in MEASURES else each for each in columns[2:]]
        print_table(columns[:2], figures, (list(row.values()) for row in rows))
