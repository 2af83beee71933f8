"""The steps of a separation, in order: find the wiring, fit, separate, finish.

Files and arrays both go through `separate_recording`, so they give the very same samples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from unmingle.audio.tracks import Track
from unmingle.base.errors import Notice
from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Recording
from unmingle.base.tracker import Tracker
from unmingle.base.views import with_length
from unmingle.diagnostics.diagnosis import Diagnosis
from unmingle.evaluation.scorecard import score_sources
from unmingle.output.delivery import Delivery
from unmingle.pipeline.admission import Admission
from unmingle.pipeline.routing import fit_channels
from unmingle.pipeline.separation import Separation
from unmingle.schema.metrics import BackgroundFacts, Metrics
from unmingle.separation.method import Method
from unmingle.separation.mixing import Mixing
from unmingle.sync.synchronisation import Synchronisation
from unmingle.sync.wiring import Wiring

VERSION = version("unmingle")

_CLIP_SECONDS = 20
"""In a longer recording, fitting to the excerpts is an ever smaller share of the work."""


@dataclass(frozen=True)
class Outcome:
    """What is known once the images are written. Sources are loudest first."""

    order: list[int]
    """For each source and then any background, the number of the track that holds its image."""
    metrics: Metrics
    """The caller, who has more to do, fills in the timings."""
    mixing: Mixing
    delivery: Delivery


def expect_steps(tracker: Tracker, scored: bool, seconds: float = 1) -> None:
    """Tell the tracker of these steps: before it hears of any, and again with the length."""
    scale = min(_CLIP_SECONDS / seconds, 1)
    tracker.expect(Stage.CHECKING, Stage.MEASURING, Stage.SURVEYING, Stage.SEPARATING)
    tracker.expect(Stage.COUNTING, Stage.CLUSTERING, scale=scale)
    if scored:
        tracker.expect(Stage.SCORING)


def separate_recording(
    synchronisation: Synchronisation,
    references: Sequence[Recording],
    admission: Admission,
    new_track: Callable[[int], Track],
    tracker: Tracker,
    method: Method | None = None,
) -> Outcome:
    """Separate an admitted recording into tracks 0, 1, ..., which `new_track` makes.

    A `method` that was put together from stages is given every channel.
    """
    expect_steps(tracker, bool(references), admission.input.seconds)
    whole, labels = synchronisation.whole, synchronisation.labels
    wiring = Wiring.as_it_is(whole) if method else Wiring.find(whole, labels, tracker)
    separation = fit_channels(whole, wiring, admission, method, tracker)
    tracks = [new_track(number) for number in range(separation.tracks)]
    diagnosis = Diagnosis(separation.mixing, len(tracks), whole.rate, separation.judged)
    _separate(separation, synchronisation, diagnosis, tracks, tracker)

    warnings = [*admission.warnings, *synchronisation.warnings, *wiring.warnings(labels)]
    warnings += synchronisation.dropout_warnings(separation.off)
    outcome = _finish(separation, diagnosis, admission, warnings)
    tracker(Stage.WRITING, 1)
    metrics = outcome.metrics
    metrics.clocks, metrics.options = synchronisation.facts, None if method else separation.options
    if references:
        images = [tracks[number] for number in outcome.order[: len(metrics.sources)]]
        references = with_length(references, images[0].length)
        synchronised = [synchronisation.synchronised(each) for each in references]
        metrics.scores, metrics.unmatched_references = score_sources(
            references, synchronised, images, outcome.mixing, tracker
        )
    return outcome


def _separate(
    separation: Separation,
    synchronisation: Synchronisation,
    diagnosis: Diagnosis,
    tracks: Sequence[Track],
    progress: Progress,
) -> None:
    """Write the images on their files' own timelines, and measure them as they go by."""
    for block in synchronisation.restored(diagnosis.watch(separation.blocks(progress))):
        if synchronisation.moves:
            diagnosis.add_restored(block)
        for track, image in zip(tracks, block, strict=True):
            track.append(image)
        progress(Stage.WRITING, tracks[0].length / synchronisation.own_length)


def _finish(
    separation: Separation, diagnosis: Diagnosis, admission: Admission, earlier: Sequence[Notice]
) -> Outcome:
    """Order the sources, choose how they are delivered, and gather the metrics."""
    talkers = separation.talkers
    order, sources, doubts = diagnosis.findings(talkers, admission.activity, separation.untouched)
    tracks = [*order, *range(len(order), separation.tracks)]
    levels = [diagnosis.channel_levels(number) for number in tracks]
    delivery = Delivery.of(admission.options, sources, levels)
    for source, microphone in zip(sources, delivery.microphones, strict=False):
        source.microphone, source.kind = microphone, "speech" if separation.spoken else "other"
    background = None
    if separation.has_background:
        level, microphone = diagnosis.levels_db()[-1], delivery.microphones[-1]
        background = BackgroundFacts(level_db=level, microphone=microphone)
    metrics = Metrics(
        version=VERSION,
        input=admission.input,
        output=delivery.facts,
        options=separation.options,
        method=separation.method,
        warnings=[
            *earlier,
            *separation.warnings,
            *talkers.warnings(len(sources)),
            *doubts,
            *delivery.warnings,
        ],
        sources=sources,
        background=background,
        count=talkers.count if admission.options.sources == "auto" else None,
        timings={},
        **separation.diagnostics,
    )
    return Outcome(tracks, metrics, separation.mixing.reordered(order), delivery)
