"""A whole separation, in order: admit, decode, line up, check, fit, write, score.

Files and arrays both go through `separate_recording`, so they give the very same samples.
"""

import io
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from unmingle.audio.content import check_separable
from unmingle.audio.files import AudioFile, Header
from unmingle.audio.scratch import decoded
from unmingle.audio.tracks import Stack, Track, fitted
from unmingle.audio.wav import float_header
from unmingle.audio.writing import wav_track
from unmingle.base.progress import Progress, between, unreported
from unmingle.base.recording import Recording, Samples
from unmingle.base.stopwatch import Stopwatch
from unmingle.diagnostics.diagnosis import Diagnosis
from unmingle.dsp.resampling import Upsampled
from unmingle.evaluation import bss_eval
from unmingle.evaluation.scorecard import score_sources
from unmingle.output.delivery import Delivery, keeps_images
from unmingle.output.previews.stereo_pair import Stereo, choose_ears
from unmingle.output.previews.writing import write_previews
from unmingle.output.results import deliver_images, write_reports
from unmingle.pipeline.admission import Admission, admit_headers, admit_scoring, resampled_length
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.method import Method
from unmingle.separation.mixing import Mixing
from unmingle.sync.dropouts import Dropouts
from unmingle.sync.filling import GapFiller
from unmingle.sync.synchronisation import Lineup

VERSION = version("unmingle")

# How much of the work is taken to be done when each step ends.
_DECODED, _CHECKED, _FITTED, _WRITTEN_IF_SCORING = 0.04, 0.05, 0.5, 0.75
_LINED_UP = 0.045
# The shares of the steps that only some separations have.
_PREVIEWING, _ENCODING = 0.12, 0.1
_FIT_SECONDS = 120
"""A longer recording takes no longer to fit, so fitting is a smaller share of its work."""


@dataclass(frozen=True)
class Outcome:
    """What is known once the images are written. Sources are loudest first."""

    order: list[int]
    """For each source, the number of the track that holds its image."""
    metrics: Metrics
    """The caller, who has more to do, fills in the timings."""
    mixing: Mixing
    delivery: Delivery


def separate_files(
    audio: Sequence[AudioFile],
    references: Sequence[AudioFile],
    options: Options,
    folder: Path,
    *,
    limits: Limits,
    progress: Progress = unreported,
    previews: bool = False,
) -> Metrics:
    """Write the images, the metrics, the mixing and who spoke when into an empty folder.

    `previews` adds what a page shows and plays.
    Raises InputError. After any error, what is in the folder is of no use.
    """
    stopwatch = Stopwatch(progress, "decoding")
    files, count = [*audio, *references], len(audio)

    def admit(headers: Sequence[Header]) -> Admission:
        return admit_headers(headers[:count], headers[count:], options, limits)

    previewed = 1 if keeps_images(options) else 1 - _ENCODING
    separated = previewed - _PREVIEWING if previews else previewed
    separating = between(stopwatch, 0, separated)

    with ExitStack() as stack:
        recordings, admission = stack.enter_context(
            decoded(files, admit, folder, between(separating, 0, _DECODED))
        )
        microphones = [_at_rate(each, admission.input.rate) for each in recordings[:count]]
        mixture, names = Stack(microphones), [file.name for file in audio]
        lining_up = between(separating, _DECODED, _LINED_UP)
        lineup = Lineup.find(microphones, names, folder, lining_up)

        tracks: list[Track] = []

        def new_track(number: int) -> Track:
            shape = mixture.rate, mixture.channels, mixture.length
            tracks.append(stack.enter_context(wav_track(folder / f"{number}.partial", *shape)))
            return tracks[number]

        outcome = separate_recording(lineup, recordings[count:], admission, new_track, separating)
        if previews:
            heard: list[Recording] = [mixture, *(tracks[number] for number in outcome.order)]
            pairs = zip(heard, choose_ears(outcome.metrics.sources), strict=True)
            stereos = [Stereo.lined_up(image, ears, lineup) for image, ears in pairs]
            write_previews(stereos, folder, between(stopwatch, separated, previewed))

    # The decoded input is gone by now, and the room that it took is enough for the encoding.
    metrics = outcome.metrics
    drafts = [folder / f"{number}.partial" for number in outcome.order]
    paths = [folder / metrics.file_name(source) for source in metrics.sources]
    deliver_images(drafts, paths, outcome.delivery, between(stopwatch, previewed, 1))
    metrics.timings = stopwatch.finish()
    write_reports(folder, metrics, outcome.mixing, audio[0].name)
    return metrics


def _at_rate(recording: Recording, rate: int) -> Recording:
    if recording.rate == rate:
        return recording
    return Upsampled(recording, rate, resampled_length(recording.length, recording.rate, rate))


def separate_recording(
    lineup: Lineup,
    references: Sequence[Recording],
    admission: Admission,
    new_track: Callable[[int], Track],
    progress: Progress,
    method: Method | None = None,
) -> Outcome:
    """Separate an admitted recording into tracks 0, 1, ..., which `new_track` makes."""
    written = _WRITTEN_IF_SCORING if references else 1
    mixture = Stack(lineup.files)
    references = fitted(references, mixture.length)
    checking = between(progress, _LINED_UP, _CHECKED)
    dropouts = Dropouts.find(lineup.whole, between(checking, 0, 0.4))
    learned = dropouts.most_telling(between(checking, 0.4, 0.6))
    check_separable(dropouts.heard_by(learned), between(checking, 0.6, 1))
    fit = _CHECKED + (_FITTED - _CHECKED) * min(_FIT_SECONDS / admission.input.seconds, 1)
    fitting = between(progress, _CHECKED, fit)
    heard, options = dropouts.heard_by(learned), admission.options
    separator = engine.fit(heard, options, fitting, method, admission.recheck)
    filler = GapFiller.of(separator, learned, dropouts, between(fitting, 1, 1))
    mixing = filler.mixing

    tracks = [new_track(number) for number in range(mixing.columns.shape[2])]
    diagnosis = Diagnosis(mixing, mixture.rate)
    applying = between(progress, fit, written)
    blocks = filler.blocks(applying)
    for block in lineup.returned(diagnosis.watch(blocks)):
        if lineup.moves:
            diagnosis.add_returned(block)
        for track, image in zip(tracks, block, strict=True):
            track.append(image)
        applying("writing", tracks[0].length / mixture.length)

    order, sources, doubts = diagnosis.findings()
    for number, source in zip(order, sources, strict=True):
        source.spare = number >= separator.present
    levels = [diagnosis.channel_levels(number) for number in order]
    delivery = Delivery.of(admission.options, sources, levels)
    for source, microphone in zip(sources, delivery.microphones, strict=True):
        source.microphone = microphone
    mixing = mixing.reordered(order)
    scores = unmatched = None
    if references:
        images = [tracks[number] for number in order]
        scoring = between(progress, written, 1)
        lined_up = [lineup.lined_up(reference) for reference in references]
        scores, unmatched = score_sources(references, lined_up, images, mixing, scoring)

    metrics = Metrics(
        version=VERSION,
        input=admission.input,
        output=delivery.facts,
        options=None if method else separator.options,
        warnings=[
            *admission.warnings,
            *lineup.warnings,
            *dropouts.warnings(lineup.labels),
            *separator.warnings,
            *doubts,
            *delivery.warnings,
        ],
        sources=sources,
        timings={},
        clocks=lineup.facts,
        count=separator.count,
        scores=scores,
        unmatched_references=unmatched,
        **separator.model.diagnostics,
    )
    return Outcome(order, metrics, mixing, delivery)


def evaluate_files(
    references: Sequence[AudioFile],
    estimates: Sequence[AudioFile],
    *,
    limits: Limits,
    progress: Progress = unreported,
) -> bss_eval.Scores:
    """Score files of separated images against files of the true ones. Raises InputError."""
    files, count = [*references, *estimates], len(references)

    def admit(headers: Sequence[Header]) -> None:
        admit_scoring(headers[:count], headers[count:], limits)

    with decoded(files, admit, None, between(progress, 0, 0.2)) as (recordings, _):
        recordings = fitted(recordings, recordings[count].length)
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
