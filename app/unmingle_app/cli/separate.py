"""`unmingle separate`. Register it with `cls=OptionFlagsCommand`."""

from pathlib import Path
from typing import Annotated

import typer

from unmingle.base.errors import UnmingleError
from unmingle_app.cli.failures import Status
from unmingle_app.cli.interrupts import stopping_cleanly
from unmingle_app.cli.local_files import References, check_readable


@stopping_cleanly()
def separate(
    context: typer.Context,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            readable=False,
            help="One multichannel recording, or one file for each microphone.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    references: References = None,
    activity: Annotated[
        Path | None,
        typer.Option(metavar="RTTM", readable=False, help="Known turns, which name the tracks."),
    ] = None,
    each: Annotated[
        bool,
        typer.Option(
            "--each", help="Take each FILE as a recording, or a folder of them. Skip those done."
        ),
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the results that are in the folder.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    server: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Use this service, with the key in UNMINGLE_API_KEY."),
    ] = None,
    retries: Annotated[
        int, typer.Option(min=0, metavar="N", help="How often to repeat a request that fails.")
    ] = 5,
) -> None:
    """Separate a recording into source_1.wav, source_2.wav, ... and background.wav."""
    from unmingle.output.folders import drafting
    from unmingle.separation.request import parse_options
    from unmingle_app.cli import batch, report, separators
    from unmingle_app.cli.bars import Bars

    options, references = parse_options(context.obj), references or []
    if each and (references or activity):
        what = "References belong" if references else "Turns belong"
        raise UnmingleError("usage", f"{what} to one recording. Leave out --each.")
    chosen = (
        separators.local(options, activity)
        if server is None
        else separators.remote(server, retries, options, activity)
    )

    if each:
        with chosen as separator:
            complete = batch.run(files, out, options, separator, overwrite, as_json)
        raise typer.Exit(0 if complete else Status.SOME_FAILED)

    inputs = [*files, *references, *filter(None, [activity])]
    check_readable(inputs)
    destination = drafting(out, overwrite=overwrite, inputs=inputs, options=options)
    with Bars() as bars, bars.bar(files[0].name) as progress, chosen as separator:
        metrics = separator(files, references, destination, progress)
    report.print_result(metrics, out, references, as_json)
