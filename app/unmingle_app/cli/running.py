"""Carrying out an order: for one recording or for many, here or at a service."""

from collections.abc import Sequence
from pathlib import Path

import typer

from unmingle.base.errors import UnmingleError
from unmingle_app.cli import batch, report, separators
from unmingle_app.cli.bars import Bars
from unmingle_app.cli.failures import Status
from unmingle_app.cli.order import Order


def run(
    order: Order,
    files: Sequence[Path],
    out: Path,
    *,
    each: bool,
    as_json: bool,
    server: str | None,
    retries: int,
) -> None:
    if each and (order.references or order.activity):
        what = "References belong" if order.references else "Turns belong"
        raise UnmingleError("usage", f"{what} to one recording. Leave out --each.")
    chosen = (
        separators.local(order) if server is None else separators.remote(order, server, retries)
    )
    if each:
        with chosen as separator:
            complete = batch.run(files, out, order, separator, as_json)
        raise typer.Exit(0 if complete else Status.SOME_FAILED)

    destination = order.destination(files, out)
    with Bars() as bars, bars.bar(files[0].name) as progress, chosen as separator:
        metrics = separator(files, destination, progress)
    report.print_result(metrics, out, order.references, as_json)
