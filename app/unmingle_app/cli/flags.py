"""The flags that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
References = Annotated[
    list[Path] | None,
    typer.Option(
        "--reference", metavar="FILE...", readable=False, help="The true images, to score against."
    ),
]
Activity = Annotated[
    Path | None,
    typer.Option(metavar="RTTM", readable=False, help="Known turns, which name the tracks."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]
Server = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Use this service, with the key in UNMINGLE_API_KEY."),
]
Retries = Annotated[
    int, typer.Option(min=0, metavar="N", help="How often to repeat a request that fails.")
]
