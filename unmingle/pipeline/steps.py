"""The steps of a separation, in order: prepare, find the talkers, fit, separate, finish.

Files and arrays both go through `separate_recording`, so they give the very same samples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

from unmingle.audio.tracks import Track
from unmingle.base.progress import Progress, Stage, held
from unmingle.base.recording import Recording
from unmingle.base.tracker import Tracker
from unmingle.base.views import with_length
from unmingle.diagnostics.diagnosis import Diagnosis
from unmingle.dsp.normalisation import Normalised
from unmingle.evaluation.scorecard import score_sources
from unmingle.output.delivery import Delivery
from unmingle.pipeline.admission import Admission
from unmingle.pipeline.provenance import method_facts
from unmingle.schema.metrics import BackgroundFacts, Metrics
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.method import Method
from unmingle.separation.mixing import Mixing
from unmingle.separation.registry import spec_of
from unmingle.separation.separability import check_separable
from unmingle.separation.talkers.finding import find_talkers
from unmingle.separation.talkers.found import Talkers
from unmingle.sync.dropouts import Dropouts, Microphones
from unmingle.sync.filling import DropoutFiller
from unmingle.sync.synchronisation import Synchronisation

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
    """Separate an admitted recording into tracks 0, 1, ..., which `new_track` makes."""
    expect_steps(tracker, bool(references), admission.input.seconds)
    dropouts, learned, audio = _prepare(synchronisation.whole, tracker)
    options, talkers = _find_talkers(audio, admission, tracker)
    separator = engine.fit(audio, options, talkers, tracker, method)
    filler = DropoutFiller.of(separator, learned, dropouts, held(tracker, Stage.TYING, 1))
    mixing = filler.mixing
    tracks = [new_track(number) for number in range(separator.tracks)]
    judged = dropouts.common(learned) if dropouts else None
    diagnosis = Diagnosis(mixing, separator.tracks, admission.input.rate, judged)
    _separate(filler, synchronisation, diagnosis, tracks, tracker)

    outcome = _finish(filler, mixing, synchronisation, diagnosis, admission)
    tracker(Stage.WRITING, 1)
    metrics = outcome.metrics
    metrics.method = method_facts(separator, by_stages=method is not None)
    metrics.options = None if method else separator.options
    if references:
        images = [tracks[number] for number in outcome.order[: options.count]]
        references = with_length(references, images[0].length)
        synchronised = [synchronisation.synchronised(each) for each in references]
        metrics.scores, metrics.unmatched_references = score_sources(
            references, synchronised, images, outcome.mixing, tracker
        )
    return outcome


def _prepare(recording: Recording, progress: Progress) -> tuple[Dropouts, Microphones, Normalised]:
    """When each microphone is off, which ones to learn from, and what those heard together."""
    dropouts = Dropouts.find(recording, progress)
    learned = dropouts.most_telling(progress)
    audio = Normalised.measure(dropouts.heard_by(learned), progress)
    check_separable(audio)
    return dropouts, learned, audio


def _find_talkers(
    audio: Normalised, admission: Admission, progress: Progress
) -> tuple[Options, Talkers]:
    """The options with a number of sources, and who is there to fill them."""
    options, spec = admission.options, spec_of(admission.options)
    most = min(options.counts[-1], spec.most_sources)
    bounded = options.model_copy(update={"max_sources": most})
    talkers = find_talkers(audio, bounded, progress, admission.activity)
    if options.sources == "auto" and talkers.count:
        options = options.model_copy(update={"sources": talkers.count.sources})
        admission.recheck(options)
    return options, talkers if spec.full_rank else replace(talkers, present=options.count)


def _separate(
    filler: DropoutFiller,
    synchronisation: Synchronisation,
    diagnosis: Diagnosis,
    tracks: Sequence[Track],
    progress: Progress,
) -> None:
    """Write the images on their files' own timelines, and measure them as they go by."""
    length = max(file.length for file in synchronisation.files)
    for block in synchronisation.restored(diagnosis.watch(filler.blocks(progress))):
        if synchronisation.moves:
            diagnosis.add_restored(block)
        for track, image in zip(tracks, block, strict=True):
            track.append(image)
        progress(Stage.WRITING, tracks[0].length / length)


def _finish(
    filler: DropoutFiller,
    mixing: Mixing,
    synchronisation: Synchronisation,
    diagnosis: Diagnosis,
    admission: Admission,
) -> Outcome:
    """Order the sources, choose how they are delivered, and gather the metrics."""
    separator, talkers = filler.separator, filler.separator.talkers
    order, sources, doubts = diagnosis.findings(talkers, admission.activity)
    tracks = [*order, *range(len(order), separator.tracks)]
    levels = [diagnosis.channel_levels(number) for number in tracks]
    delivery = Delivery.of(admission.options, sources, levels)
    for source, microphone in zip(sources, delivery.microphones, strict=False):
        source.microphone = microphone
        source.kind = "speech" if talkers.spoken and not separator.model.tonal else "other"
    background = None
    if separator.model.has_background:
        level, microphone = diagnosis.levels_db()[-1], delivery.microphones[-1]
        background = BackgroundFacts(level_db=level, microphone=microphone)
    metrics = Metrics(
        version=VERSION,
        input=admission.input,
        output=delivery.facts,
        options=separator.options,
        warnings=[
            *admission.warnings,
            *synchronisation.warnings,
            *filler.dropouts.warnings(synchronisation.labels),
            *separator.warnings,
            *talkers.warnings(len(sources)),
            *doubts,
            *delivery.warnings,
        ],
        sources=sources,
        background=background,
        count=talkers.count if admission.options.sources == "auto" else None,
        timings={},
        clocks=synchronisation.facts,
        **separator.model.diagnostics,
    )
    return Outcome(tracks, metrics, mixing.reordered(order), delivery)
