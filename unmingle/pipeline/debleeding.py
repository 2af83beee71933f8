"""`unmingle.debleed`: each person's file back, with only their own voice in it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from unmingle.audio.files import AudioFile
from unmingle.audio.originals import Original
from unmingle.audio.paths import open_files
from unmingle.base.errors import InputError
from unmingle.base.progress import Progress, unreported
from unmingle.base.tracker import Tracker
from unmingle.output.folders import drafting
from unmingle.output.results import own_file, own_file_names
from unmingle.schema.keywords import Debleeding
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options
from unmingle.separation.request import parse_options

FIXED_OPTIONS = {"microphone": "own", "format": "wav"}
_DEFAULT_LIMITS = Limits()


def debleed(
    files: Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    activity: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    limits: Limits = _DEFAULT_LIMITS,
    progress: Progress = unreported,
    **options: Unpack[Debleeding],
) -> Metrics:
    """Write into `out` one file like each of these, without the other talkers and the background.

    Each file is one talker's microphone. If there is only one, each of its channels is. The work is
    done in blocks, so they may be hours long. Raises InputError, or UnmingleError for the folder.
    """
    from unmingle.pipeline.files import separate_files  # These load the kernels.
    from unmingle.pipeline.products import Products

    paths = [Path(each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]
    turns = [] if activity is None else [Path(activity)]
    with ExitStack() as stack:
        audio, rttm = open_files(paths, stack), open_files(turns, stack)
        with drafting(
            Path(out), overwrite=overwrite, inputs=paths + turns, expected=result_names(audio)
        ) as draft:
            return separate_files(
                audio,
                [],
                debleed_options(options),
                draft,
                limits=limits,
                activity=next(iter(rttm), None),
                tracker=Tracker(progress),
                products=Products.OWN_FILES,
            )


def debleed_options(fields: Mapping[str, object]) -> Options:
    """Raises InputError."""
    for name in FIXED_OPTIONS.keys() & fields.keys():
        raise InputError("invalid_option", f"{name}: debleed keeps each file's own")
    return parse_options({**fields, **FIXED_OPTIONS})


def result_names(audio: Sequence[AudioFile]) -> list[str]:
    """Raises InputError."""
    stored = [own_file(number, Original.of(each).suffix) for number, each in enumerate(audio, 1)]
    return own_file_names([each.name for each in audio], stored)
