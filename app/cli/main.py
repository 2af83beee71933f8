"""The `unmingle` command."""

import sys

import typer

from app.cli.evaluate import evaluate
from app.cli.file_lists import FileListsCommand
from app.cli.separate import separate
from app.cli.service import key, serve, worker
from unmingle.errors import UnmingleError

cli = typer.Typer(
    help="Separate overlapping voices in recordings made with two or more microphones.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(serve)
cli.command()(worker)
cli.command()(key)
cli.command(cls=FileListsCommand)(separate)
cli.command(cls=FileListsCommand)(evaluate)


def main() -> None:
    try:
        cli()
    except UnmingleError as error:
        sys.exit(f"unmingle: {error.detail} ({error.code})")
