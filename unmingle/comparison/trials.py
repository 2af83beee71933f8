"""`unmingle.compare`: each scene by each method, scored and timed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from time import perf_counter
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from unmingle.api import Result, evaluate, separate
from unmingle.audio.paths import as_text
from unmingle.base.errors import InputError, Notice, UnmingleError
from unmingle.base.progress import Progress, unreported
from unmingle.base.recording import Samples
from unmingle.comparison.scenes import Scene, scene_folders
from unmingle.evaluation.decibels import ratio_db
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import MEASURES
from unmingle.separation.registry import METHODS
from unmingle.separation.request import parse_options

Separate: TypeAlias = Callable[[Samples, int, int], Any]
"""Takes (samples, channels), the rate and the number of sources. Returns (sources, samples,
channels), or (sources, samples) at the first microphone, or an object with those as `images`."""

_DEFAULT_LIMITS = Limits()


class Row(NamedTuple):
    """One true image's scores, in dB."""

    scene: str
    method: str
    source: int
    """The N of `source_N`."""
    sdr: float
    isr: float
    sir: float
    sar: float
    si_sdr: float
    sdr_gain: float
    """Over the SDR of the mixture itself."""
    seconds: float
    """That the method took for the whole scene."""


@dataclass(frozen=True)
class Trial:
    """One scene by one method. It has rows or an error."""

    scene: str
    method: str
    rows: list[Row] = field(default_factory=list)
    error: Notice | None = None


def compare(
    folder: str | os.PathLike[str],
    methods: Iterable[str] | Mapping[str, str | Separate] = ("best",),
    *,
    seed: int = 0,
    limits: Limits = _DEFAULT_LIMITS,
    progress: Progress = unreported,
) -> Iterator[Trial]:
    """The trials as they end. A bad scene or a method's fault spoils only its own.

    A method is a name of ours, or `module:function`. A mapping gives methods or functions names of
    your choice. Raises InputError at once for an unknown method, or if there is no scene.
    """
    named = methods if isinstance(methods, Mapping) else {each: each for each in methods}
    functions = {name: _function(each, seed, limits) for name, each in named.items()}
    top = Path(folder)
    if not (folders := list(scene_folders(top))):
        raise InputError("missing_audio", f"There is no folder with a mixture.* in {top}.")
    return _trials(top, folders, functions, limits, progress)


def _trials(
    top: Path,
    folders: list[Path],
    functions: Mapping[str, Separate],
    limits: Limits,
    progress: Progress,
) -> Iterator[Trial]:
    for done, folder in enumerate(folders):
        name = as_text(top.resolve().name if folder == top else folder.relative_to(top))
        progress(name, done / len(folders))
        try:
            scene = Scene.read(folder, limits)
        except InputError as error:
            yield from (Trial(name, each, error=_notice(error)) for each in functions)
            continue
        yield from _scene_trials(name, scene, functions, limits)


def _scene_trials(
    name: str, scene: Scene, functions: Mapping[str, Separate], limits: Limits
) -> Iterator[Trial]:
    """If one method gives only the first microphone, all are scored there, to be comparable."""
    outputs, errors = {}, {}
    for method, function in functions.items():
        try:
            outputs[method] = _Output.of(function, scene)
        except (Exception, SystemExit) as error:
            errors[method] = _notice(error)
    kept = slice(1 if any(each.images.shape[2] == 1 for each in outputs.values()) else None)
    for method in functions:
        rows = []
        try:
            if method in outputs:
                rows = _rows(name, method, scene, outputs[method], kept, limits)
        except InputError as error:
            errors[method] = _notice(error)
        yield Trial(name, method, rows, errors.get(method))


class _Output(NamedTuple):
    images: Samples
    seconds: float

    @classmethod
    def of(cls, function: Separate, scene: Scene) -> Self:
        """A source that the method leaves out counts as silence."""
        if isinstance(function, _Ours):
            function.warm_up(scene)
        mixture, started = scene.mixture.copy(), perf_counter()
        result = function(mixture, scene.rate, len(scene.images))
        seconds = perf_counter() - started
        sources = result.metrics.sources if isinstance(result, Result) else []
        if any(each.microphone not in (None, 1) for each in sources):
            detail = "microphone: Methods are compared at all microphones, or at the first"
            raise InputError("invalid_option", detail)
        images = np.atleast_3d(np.asarray(getattr(result, "images", result), np.float32))
        missing = max(len(scene.images) - len(images), 0)
        return cls(np.pad(images, [(0, missing), (0, 0), (0, 0)]), seconds)


def _rows(
    name: str, method: str, scene: Scene, output: _Output, kept: slice, limits: Limits
) -> list[Row]:
    images, mixture, seconds = scene.images[..., kept], scene.mixture[:, kept], output.seconds
    scores, rows = evaluate(images, output.images[..., kept], limits=limits), []
    true, rest = (
        np.square(x, dtype=np.float64).sum(axis=(1, 2)) for x in (images, mixture - images)
    )
    for n, gain in enumerate((scores.sdr - ratio_db(true, rest)).tolist()):
        measures = {each: float(getattr(scores, each)[n]) for each in MEASURES}
        rows.append(Row(name, method, scene.numbers[n], **measures, sdr_gain=gain, seconds=seconds))
    return rows


class _Ours:
    def __init__(self, method: str, seed: int, limits: Limits) -> None:
        parse_options({"method": method, "seed": seed})
        self._separate = partial(separate, method=method, seed=seed, limits=limits)
        self._warm: set[int] = set()

    def __call__(self, mixture: Samples, rate: int, sources: int) -> Any:
        return self._separate(mixture, rate, sources)

    def warm_up(self, scene: Scene) -> None:
        """So that loading the kernels for a channel count is in no trial's time."""
        if (channels := scene.mixture.shape[1]) not in self._warm:
            with suppress(InputError):
                self(scene.mixture[: 2 * scene.rate], scene.rate, len(scene.images))
                self._warm.add(channels)


def _function(method: str | Separate, seed: int, limits: Limits) -> Separate:
    if callable(method):
        return method
    if ":" not in method:
        if method not in ("best", *METHODS):
            known = f"best, {', '.join(METHODS)} or module:function"
            raise InputError("invalid_option", f"method: {method} is none of {known}")
        return _Ours(method, seed, limits)
    try:
        function: Separate = resolve_name(method)
    except (Exception, SystemExit) as error:
        raise InputError("invalid_option", f"method: Can't load {method}: {error!r}") from None
    if not callable(function):
        raise InputError("invalid_option", f"method: {method} is no function")
    return function


def _notice(error: BaseException) -> Notice:
    if isinstance(error, UnmingleError):
        return Notice(error.code, error.detail)
    return Notice("method_failed", f"{error!r}")
