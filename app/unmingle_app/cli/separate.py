"""`unmingle separate` and `unmingle debleed`. Register them with the classes of `option_flags`."""

from pathlib import Path
from typing import Annotated

import typer

from unmingle_app.cli.flags import Activity, AsJson, Out, Overwrite, References, Retries, Server
from unmingle_app.cli.interrupts import stopping_cleanly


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
    out: Out,
    references: References = None,
    activity: Activity = None,
    each: Annotated[
        bool,
        typer.Option(
            "--each", help="Take each FILE as a recording, or a folder of them. Skip those done."
        ),
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    server: Server = None,
    retries: Retries = 5,
) -> None:
    """Separate a recording into source_1.wav, source_2.wav, ... and background.wav."""
    from unmingle.separation.request import parse_options
    from unmingle_app.cli.order import Order
    from unmingle_app.cli.running import run

    order = Order(parse_options(context.obj), references or [], activity, overwrite)
    run(order, files, out, each=each, as_json=as_json, server=server, retries=retries)


@stopping_cleanly()
def debleed(
    context: typer.Context,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            readable=False,
            help="One file for each person, or one file with a channel for each.",
        ),
    ],
    out: Out,
    activity: Activity = None,
    each: Annotated[
        bool,
        typer.Option(
            "--each", help="Take each folder in FILE as an episode's microphones. Skip those done."
        ),
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    server: Server = None,
    retries: Retries = 5,
) -> None:
    """Give each person's file back with only their voice, in the same name, format and length."""
    from unmingle.pipeline.debleeding import debleed_options
    from unmingle_app.cli.order import Order
    from unmingle_app.cli.running import run

    order = Order(debleed_options(context.obj), [], activity, overwrite, own_files=True)
    run(order, files, out, each=each, as_json=as_json, server=server, retries=retries)
