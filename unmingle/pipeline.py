"""A whole separation, in order: admit, decode, check, fit, write, score.

Files and arrays both go through `separate_recording`, so they give the very same samples.
"""

import io
import zipfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from unmingle.admission import Admission, admit_headers, admit_scoring
from unmingle.audio.content import check_separable
from unmingle.audio.decoding import read_header
from unmingle.audio.files import AudioFile
from unmingle.audio.scratch import decoded
from unmingle.audio.tracks import Stack, Track
from unmingle.audio.wav import float_header
from unmingle.audio.writing import wav_track
from unmingle.diagnosis import Diagnosis
from unmingle.limits import Limits
from unmingle.metrics import Metrics
from unmingle.options import Options
from unmingle.progress import Progress, between, unreported
from unmingle.recording import Recording, Samples
from unmingle.scorecard import score_sources
from unmingle.scoring import bss_eval
from unmingle.separation import engine
from unmingle.separation.method import Method
from unmingle.separation.mixing import Mixing
from unmingle.stopwatch import Stopwatch

VERSION = version("unmingle")

# How much of the work is taken to be done when each step ends.
_DECODED, _CHECKED, _FITTED, _WRITTEN_IF_SCORING = 0.04, 0.05, 0.5, 0.75


@dataclass(frozen=True)
class Outcome:
    """What is known once the images are written. Sources are loudest first."""

    order: list[int]
    """For each source, the number of the track that holds its image."""
    metrics: Metrics
    mixing: Mixing


def separate_files(
    audio: Sequence[AudioFile],
    references: Sequence[AudioFile],
    options: Options,
    folder: Path,
    *,
    limits: Limits,
    progress: Progress = unreported,
) -> Metrics:
    """Write source_1.wav ..., metrics.json and mixing.npz into an empty folder.

    Raises InputError. After any error, what is in the folder is of no use.
    """
    stopwatch = Stopwatch(progress, "decoding")
    files, count = [*audio, *references], len(audio)
    headers = [read_header(file) for file in files]
    admission = admit_headers(headers[:count], headers[count:], options, limits)

    with ExitStack() as stack:
        recordings = stack.enter_context(
            decoded(files, headers, folder, between(stopwatch, 0, _DECODED))
        )
        mixture = Stack(recordings[:count])

        def new_track(number: int) -> Track:
            path = folder / f"{number}.partial"
            return stack.enter_context(
                wav_track(path, mixture.rate, mixture.channels, mixture.length)
            )

        outcome = separate_recording(mixture, recordings[count:], admission, new_track, stopwatch)

    for number, source in zip(outcome.order, outcome.metrics.sources, strict=True):
        (folder / f"{number}.partial").rename(folder / source.file_name)
    _save_mixing(outcome.mixing, folder / "mixing.npz")
    text = outcome.metrics.model_dump_json(indent=2)
    (folder / "metrics.json").write_text(text + "\n", encoding="utf-8")
    return outcome.metrics


def separate_recording(
    mixture: Recording,
    references: Sequence[Recording],
    admission: Admission,
    new_track: Callable[[int], Track],
    stopwatch: Stopwatch,
    method: Method | None = None,
) -> Outcome:
    """Separate an admitted recording into tracks 0, 1, ..., which `new_track` makes."""
    written = _WRITTEN_IF_SCORING if references else 1
    check_separable(mixture, between(stopwatch, _DECODED, _CHECKED))
    fitting = between(stopwatch, _CHECKED, _FITTED)
    separator = engine.fit(mixture, admission.options, fitting, method)

    tracks = [new_track(number) for number in range(separator.mixing.columns.shape[2])]
    diagnosis = Diagnosis(separator.mixing, mixture.rate)
    applying = between(stopwatch, _FITTED, written)
    for block in separator.blocks(applying):
        diagnosis.add(block)
        for track, image in zip(tracks, block, strict=True):
            track.append(image)
        applying("writing", tracks[0].length / mixture.length)

    order, sources, doubts = diagnosis.findings()
    mixing = separator.mixing.reordered(order)
    scores = unmatched = None
    if references:
        images = [tracks[number] for number in order]
        progress = between(stopwatch, written, 1)
        scores, unmatched = score_sources(references, images, mixing, progress)

    metrics = Metrics(
        version=VERSION,
        input=admission.input,
        options=None if method else separator.options,
        warnings=[*admission.warnings, *separator.warnings, *doubts],
        sources=sources,
        timings=stopwatch.finish(),
        scores=scores,
        unmatched_references=unmatched,
        **separator.model.diagnostics,
    )
    return Outcome(order, metrics, mixing)


def evaluate_files(
    references: Sequence[AudioFile],
    estimates: Sequence[AudioFile],
    *,
    limits: Limits,
    progress: Progress = unreported,
) -> bss_eval.Scores:
    """Score files of separated images against files of the true ones. Raises InputError."""
    files, count = [*references, *estimates], len(references)
    headers = [read_header(file) for file in files]
    admit_scoring(headers[:count], headers[count:], limits)
    with decoded(files, headers, None, between(progress, 0, 0.2)) as recordings:
        return bss_eval.evaluate(recordings[:count], recordings[count:], between(progress, 0.2, 1))


def warm_up() -> None:
    """Load the compiled kernels, by separating and scoring half a second of made-up sound."""
    rate, length = 8000, 4000
    random = np.random.default_rng(0)
    sources = random.laplace(size=(3, length, 1))
    images = (sources * np.array([[[1, 0.2]], [[0.7, 0.7]], [[0.2, 1]]])).astype("<f4")

    def as_file(samples: Samples) -> AudioFile:
        return AudioFile("warm-up", io.BytesIO(float_header(rate, 2, length) + samples.tobytes()))

    audio, references = [as_file(images.sum(axis=0))], [as_file(image) for image in images]
    with TemporaryDirectory() as folder:
        separate_files(audio, references, Options(sources=3), Path(folder), limits=Limits())


def _save_mixing(mixing: Mixing, path: Path) -> None:
    """As `numpy.savez` would, but sure to leave the time out."""
    with zipfile.ZipFile(path, "x") as archive:
        for name, value in vars(mixing).items():
            if value is not None:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                    np.save(entry, value, allow_pickle=False)
