"""The `unmingle` command."""

import os
import sys

import typer

from unmingle_app.cli.compare import compare
from unmingle_app.cli.evaluate import evaluate
from unmingle_app.cli.failures import as_error, status_of
from unmingle_app.cli.file_lists import FileListsCommand
from unmingle_app.cli.option_flags import DebleedFlagsCommand, OptionFlagsCommand
from unmingle_app.cli.separate import debleed, separate
from unmingle_app.cli.service import key, serve, worker
from unmingle_app.cli.terminal import say

cli = typer.Typer(
    help="Separate overlapping voices in recordings made with two or more microphones.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes long to import.
    context_settings={"max_content_width": 100, "help_option_names": ["--help", "-h"]},
)
cli.command(short_help="Serve the page and the API.")(serve)
cli.command(cls=OptionFlagsCommand, short_help="Separate recordings.")(separate)
cli.command(cls=DebleedFlagsCommand, short_help="Remove the bleed from each file.")(debleed)
cli.command(cls=FileListsCommand, short_help="Score a separation.")(evaluate)
cli.command(cls=FileListsCommand, short_help="Compare methods on a folder of scenes.")(compare)
cli.command(short_help="Run the jobs of a scaled-out service.")(worker)
cli.command(short_help="Make a key for the service.")(key)


def main() -> None:
    try:
        status = cli(sys.argv[1:] or ["--help"], standalone_mode=False)
    except Exception as cause:
        if os.environ.get("UNMINGLE_TRACEBACK"):
            raise
        error = as_error(cause)
        say(f"unmingle: {error.detail} ({error.code})")
        status = status_of(error)
    sys.exit(status)
