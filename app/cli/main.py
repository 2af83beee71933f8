"""The `unmingle` command."""

import os
import sys

import typer

from app.cli.evaluate import evaluate
from app.cli.failures import explained, status_of
from app.cli.file_lists import FileListsCommand
from app.cli.option_flags import OptionFlagsCommand
from app.cli.separate import separate
from app.cli.service import key, serve, worker
from app.cli.terminal import say

cli = typer.Typer(
    help="Separate overlapping voices in recordings made with two or more microphones.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(serve)
cli.command(cls=OptionFlagsCommand)(separate)
cli.command(cls=FileListsCommand)(evaluate)
cli.command()(worker)
cli.command()(key)


def main() -> None:
    try:
        status = cli(sys.argv[1:] or ["--help"], standalone_mode=False)
    except Exception as cause:
        if os.environ.get("UNMINGLE_TRACEBACK"):
            raise
        error = explained(cause)
        say(f"unmingle: {error.detail} ({error.code})")
        status = status_of(error)
    sys.exit(status)
