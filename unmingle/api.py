"""The Python calls, on arrays in memory."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from unmingle.audio.arrays import as_samples
from unmingle.audio.files import Header
from unmingle.audio.paths import open_files
from unmingle.audio.tracks import MemoryTrack, Track
from unmingle.base.errors import InputError
from unmingle.base.progress import Progress, Stage, unreported
from unmingle.base.recording import ArrayRecording, Samples
from unmingle.base.tracker import Tracker
from unmingle.base.views import Joined
from unmingle.evaluation import bss_eval
from unmingle.pipeline.admission import admit_headers, admit_scoring
from unmingle.pipeline.steps import separate_recording
from unmingle.schema.keywords import Settings
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import Metrics
from unmingle.separation.methods.papers.method import ColumnMethod
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.mixing import Mixing
from unmingle.separation.request import parse_options
from unmingle.sync.synchronisation import Synchronisation

_DEFAULT_LIMITS = Limits()


@dataclass(frozen=True)
class Result:
    """A finished separation. Sources are in the order of their index throughout."""

    images: Samples
    """Each source as the microphones heard it: (sources, samples, channels).

    With a `microphone`, there is one channel."""
    background: Samples | None
    """All that is no talker, as (samples, channels). The papers' methods have none."""
    metrics: Metrics
    mixing: Mixing


def separate(
    audio: ArrayLike,
    rate: float,
    sources: int | Literal["auto"] = "auto",
    method: str | ColumnMethod | Spatial = "best",
    seed: int = 0,
    *,
    references: Iterable[ArrayLike] = (),
    activity: str | os.PathLike[str] | None = None,
    limits: Limits = _DEFAULT_LIMITS,
    progress: Progress = unreported,
    **settings: Unpack[Settings],
) -> Result:
    """Separate `audio`, which is (samples, channels), into images and a background that sum to it.

    `method` is a name, or stages put together from `unmingle.stages`. `settings` are the other
    options, such as `microphone` and the method's own. With `references`, the true images, the
    metrics hold scores. `activity` is the path of an RTTM file of known turns. With `join`, `audio`
    is a list of parts. Raises InputError.
    """
    tracker, stages = Tracker(progress), None
    tracker(Stage.CHECKING, 0)
    if isinstance(method, ColumnMethod | Spatial):
        if "aligner" in settings:
            raise InputError("invalid_option", "aligner: stages bring their own.")
        # Stages carry their own constants, so they take the STFT of a method that has no others.
        stages, method = method, "mask" if isinstance(method, ColumnMethod) else "spatial"
    options = parse_options({"sources": sources, "method": method, "seed": seed, **settings})
    parts, part_headers = _parts(audio, options.join, _whole_hertz(rate))
    mixture = Joined(parts) if len(parts) > 1 else parts[0]
    truths, headers = _images(references, "reference", mixture.rate)
    with ExitStack() as stack:
        rttm = None if activity is None else open_files([Path(activity)], stack)[0]
        admission = admit_headers(part_headers, headers, options, limits, rttm)

    tracks: list[Track] = []

    def new_track() -> Track:
        tracks.append(MemoryTrack(mixture.rate, mixture.channels, mixture.length))
        return tracks[-1]

    if stages:
        synchronisation = Synchronisation.as_it_is(mixture)
    else:
        synchronisation = Synchronisation.find([mixture], ["the audio"], None, tracker)
    outcome = separate_recording(synchronisation, truths, admission, new_track, tracker, stages)
    images = np.stack([outcome.delivery.samples(each) for each in outcome.delivery.tracks])
    images, background = (images[:-1], images[-1]) if outcome.metrics.background else (images, None)
    tracker.complete(Stage.ENCODING)
    outcome.metrics.timings = tracker.timings()
    return Result(images, background, outcome.metrics, outcome.mixing)


def evaluate(
    references: Iterable[ArrayLike],
    estimates: Iterable[ArrayLike],
    *,
    limits: Limits = _DEFAULT_LIMITS,
    progress: Progress = unreported,
) -> bss_eval.Scores:
    """SDR, ISR, SIR, SAR and SI-SDR in dB for each reference, and the estimate that it matches.

    Both are (sources, samples, channels), or (sources, samples) for one channel. Their order and
    number need not agree, and the estimates may have only one channel. Raises InputError.
    """
    rate = limits.max_rate  # Scores don't depend on the rate, and this one admits the most.
    truths, true_headers = _images(references, "reference", rate)
    images, headers = _images(estimates, "estimate", rate)
    admit_scoring(true_headers, headers, limits)
    return bss_eval.evaluate(truths, images, progress)


def _parts(audio: ArrayLike, join: bool, rate: int) -> tuple[list[ArrayRecording], list[Header]]:
    if join and isinstance(audio, list | tuple) and audio:
        return _images(audio, "part", rate)
    whole = ArrayRecording(as_samples(audio, "the audio"), rate)
    return [whole], [_header(whole, "the audio")]


def _whole_hertz(rate: float) -> int:
    value = np.asarray(rate)
    if value.dtype.kind in "fiu" and value.size == 1 and 0 < (hertz := value.item()) == hertz // 1:
        return int(hertz)
    raise InputError("unsupported_rate", f"The rate is {rate!r}. Give a whole number of Hz.")


def _images(
    arrays: Iterable[ArrayLike], role: str, rate: int
) -> tuple[list[ArrayRecording], list[Header]]:
    if isinstance(arrays, np.ndarray) and arrays.ndim > 1 and len(arrays) > arrays.shape[1]:
        raise InputError(
            "invalid_shape",
            f"Give the {role}s as (sources, samples, channels), not {arrays.shape}.",
        )
    recordings, headers = [], []
    for number, array in enumerate(arrays, 1):
        name = f"{role} {number}"
        recordings.append(ArrayRecording(as_samples(array, name), rate))
        headers.append(_header(recordings[-1], name))
    return recordings, headers


def _header(recording: ArrayRecording, name: str) -> Header:
    return Header(name, recording.rate, recording.channels, recording.length)
