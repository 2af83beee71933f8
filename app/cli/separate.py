"""`unmingle separate`. Register it with `cls=FileListsCommand`, for `--reference FILE...`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli.local_files import References, open_files
from app.cli.option_flags import with_option_flags
from app.cli.report import print_table, progress_bar
from unmingle.errors import InputError
from unmingle.metrics import MEASURES, Metrics
from unmingle.options import Options


@with_option_flags
def separate(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="One multichannel recording, or one file for each microphone.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the results.")
    ],
    references: References = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the results that are in the folder.")
    ] = False,
    **fields: str | None,
) -> None:
    """Separate a recording into source_1.wav, source_2.wav, ..., loudest first."""
    options = Options.parse({name: text for name, text in fields.items() if text is not None})
    inputs = [*files, *(references or [])]
    _replaceable(out, inputs, overwrite)

    from unmingle.jobs.settings import Settings
    from unmingle.pipeline import separate_files

    limits = Settings.from_environment().limits
    with ExitStack() as stack:
        audio, truths = open_files(files, stack), open_files(references or [], stack)
        draft = _draft_folder(out, stack)
        with progress_bar() as progress:
            metrics = separate_files(
                audio, truths, options, draft, limits=limits, progress=progress
            )
        for earlier in _replaceable(out, inputs, overwrite):
            earlier.unlink()
        for result in list(draft.iterdir()):
            result.rename(out / result.name)
    _report(metrics, out, [truth.name for truth in truths])


def _replaceable(out: Path, inputs: list[Path], overwrite: bool) -> list[Path]:
    """The results that are in the folder already. Refuses unless they may be replaced."""
    from unmingle.results import is_result

    earlier = sorted(path for path in out.glob("*") if is_result(path.name))
    for path in filter(Path.exists, earlier):
        if any(map(path.samefile, inputs)):
            raise InputError(
                "results_exist", f"A result would replace the input {path}. Choose another --out."
            )
    if earlier and not overwrite:
        raise InputError(
            "results_exist", f"{earlier[0]} exists. Choose another --out, or add --overwrite."
        )
    return earlier


def _draft_folder(out: Path, stack: ExitStack) -> Path:
    """Where results are made, so that a run that fails leaves everything as it was."""
    try:
        for folder in reversed([out, *out.parents]):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                stack.callback(_remove_if_empty, folder)
        return Path(stack.enter_context(TemporaryDirectory(prefix=".unmingle-", dir=out)))
    except OSError as error:
        raise InputError("unwritable_folder", f"Can't write to {out}: {error.strerror}.") from None


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _report(metrics: Metrics, out: Path, references: list[str]) -> None:
    for warning in metrics.warnings:
        typer.echo(f"warning: {warning.detail} ({warning.code})", err=True)
    if count := metrics.count:
        typer.echo(
            f"Sources counted: {count.sources} (confidence {count.confidence:.2f}). "
            f"Runner-up: {count.runner_up} ({count.runner_up_confidence:.2f}).\n"
        )
    print_table(
        ["source"],
        ["level dBFS", "active share", "confidence"],
        (
            [
                typer.format_filename(out / metrics.file_name(each)),
                each.level_db,
                each.active_share,
                each.confidence,
            ]
            for each in metrics.sources
        ),
    )
    if metrics.scores is not None:
        typer.echo()
        print_table(
            ["source", "reference"],
            [measure.upper() for measure in (*MEASURES, "mer")],
            (
                [
                    str(each.index),
                    references[each.reference - 1] if each.reference else None,
                    *(getattr(each, measure) for measure in (*MEASURES, "mer")),
                ]
                for each in metrics.scores
            ),
        )
