"""The steps of a separation, in order: find the wiring, fit, separate, finish.

Files and arrays both go through `separate_recording`, so they give the very same samples.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import numpy as np

from unmingle.audio.tracks import Track
from unmingle.base.errors import Notice
from unmingle.base.follower import follower
from unmingle.base.progress import Progress, Stage
from unmingle.base.recording import Recording, Samples
from unmingle.base.tracker import Tracker
from unmingle.base.views import Sum, with_length
from unmingle.diagnostics.diagnosis import Diagnosis
from unmingle.diagnostics.levels import FLOOR_DB
from unmingle.diagnostics.weakness import weakness
from unmingle.dsp.blas import one_blas_thread
from unmingle.dsp.normalisation import with_signal
from unmingle.evaluation.scorecard import score_sources
from unmingle.output.delivery import Delivery, Image
from unmingle.output.microphones import Nearness
from unmingle.pipeline.admission import Admission
from unmingle.pipeline.assignment import Assignment
from unmingle.pipeline.finishing import dereverberated, with_room_tone
from unmingle.pipeline.routing import fit_channels
from unmingle.pipeline.separation import Separation
from unmingle.schema.metrics import BackgroundFacts, Metrics, OutputFacts
from unmingle.schema.options import Options
from unmingle.separation.method import Method
from unmingle.separation.mixing import Mixing
from unmingle.sync.synchronisation import Synchronisation
from unmingle.sync.wiring import Wiring

VERSION = version("unmingle")

_CLIP_SECONDS = 20
"""In a longer recording, fitting to the excerpts is an ever smaller share of the work."""


@dataclass(frozen=True)
class Outcome:
    """What is known once the images are written. Lists have each source, then any background."""

    members: list[list[int]]
    """The numbers of the tracks that add up to each image."""
    images: list[Image]
    """At all microphones, and without their late echo if `dereverb` is set."""
    with_room_tone: list[Image]
    """The same, unless `background_db` is set."""
    metrics: Metrics
    """The caller, who has more to do, fills in the timings."""
    mixing: Mixing
    delivery: Delivery


def expect_steps(tracker: Tracker, options: Options, scored: bool, seconds: float = 1) -> None:
    """Tell the tracker of these steps: before it hears of any, and again with the length."""
    scale = min(_CLIP_SECONDS / seconds, 1)
    tracker.expect(Stage.CHECKING, Stage.MEASURING, Stage.SURVEYING, Stage.SEPARATING)
    tracker.expect(Stage.COUNTING, Stage.CLUSTERING, scale=scale)
    if scored:
        tracker.expect(Stage.SCORING)
    if options.dereverb:
        tracker.expect(Stage.DEREVERBERATING)


def separate_recording(
    synchronisation: Synchronisation,
    references: Sequence[Recording],
    admission: Admission,
    new_track: Callable[[], Track],
    tracker: Tracker,
    method: Method | None = None,
) -> Outcome:
    """Separate an admitted recording into tracks 0, 1, ..., which `new_track` makes in turn.

    A `method` that was put together from stages is given every channel.
    """
    options = admission.options
    expect_steps(tracker, options, bool(references), admission.input.seconds)
    whole, labels = synchronisation.whole, synchronisation.labels
    wiring = Wiring.as_it_is(whole) if method else Wiring.find(whole, labels, tracker)
    separation = fit_channels(whole, wiring, admission, method, tracker)
    tracks = [new_track() for _ in range(separation.tracks)]
    diagnosis = Diagnosis(
        separation.mixing, separation.talkers, separation.method, len(tracks), whole.rate
    )
    _separate(separation, synchronisation, diagnosis, tracks, tracker)

    warnings = [*admission.warnings, *synchronisation.warnings, *wiring.warnings(labels)]
    warnings += synchronisation.dropout_warnings(separation.off)
    metrics, members = _findings(separation, diagnosis, admission, warnings)
    for source in metrics.sources if synchronisation.moves and not admission.activity else ():
        if source.microphone:  # Its track has nothing before its recorder started.
            turns = synchronisation.while_recording(source.intervals, source.microphone - 1)
            source.set_turns(turns, admission.input.seconds)
    metrics.clocks, metrics.options = synchronisation.facts, None if method else separation.options
    count, silent = len(metrics.sources), separation.options.count
    order = [each[0] if each else silent for each in members[:count]]
    mixing = separation.mixing.padded(max([silent, *(n + 1 for n in order)])).reordered(order)
    images = [_image(tracks, each, diagnosis) for each in members]
    tracker(Stage.WRITING, 1)
    if references:
        references = with_length(references, tracks[0].length)
        synchronised = [synchronisation.synchronised(each) for each in references]
        metrics.scores, metrics.unmatched_references = score_sources(
            references, synchronised, [each.recording for each in images[:count]], mixing, tracker
        )

    if options.dereverb:
        images = list(dereverberated(images, metrics.sources, synchronisation, new_track, tracker))
    toned = images
    if (gain_db := options.background_db) is not None:
        toned = with_room_tone(images, gain_db, options.seed, synchronisation, new_track(), tracker)
    kept = [each.at(track.microphone) for each, track in zip(toned, metrics.tracks, strict=True)]
    delivery = Delivery.of(options.format, kept)
    metrics.output, metrics.warnings = delivery.facts, [*metrics.warnings, *delivery.warnings]
    return Outcome(members, images, toned, metrics, mixing, delivery)


@one_blas_thread()
def _separate(
    separation: Separation,
    synchronisation: Synchronisation,
    diagnosis: Diagnosis,
    tracks: Sequence[Track],
    progress: Progress,
) -> None:
    """Write the images on their files' own timelines, and measure them as they go by."""

    def watched(blocks: Iterable[Samples]) -> Iterator[Samples]:
        for block in blocks:
            follow(partial(diagnosis.add, block))
            yield block
            del block

    def write(block: Samples) -> None:
        if synchronisation.moves:
            diagnosis.add_restored(block)
        for track, image in zip(tracks, block, strict=True):
            track.append(image)

    with follower(most_pending=2) as follow:
        done = 0
        for block in synchronisation.restored(watched(separation.blocks(progress))):
            follow(partial(write, block))
            done += block.shape[1]
            del block  # It needn't stay while the next is made.
            progress(Stage.WRITING, done / synchronisation.own.length)


def _findings(
    separation: Separation, diagnosis: Diagnosis, admission: Admission, earlier: Sequence[Notice]
) -> tuple[Metrics, list[list[int]]]:
    """The metrics, and the tracks that make each image."""
    talkers, options = separation.talkers, admission.options
    order, found = diagnosis.findings(admission.activity, separation.untouched)
    for source in found:
        source.kind = "speech" if separation.spoken else "other"
    backgrounds = range(len(order), separation.tracks)
    rms = np.array([diagnosis.channel_levels(number).rms for number in [*order, *backgrounds]])
    nearness, seconds = Nearness.of(found, rms), admission.input.seconds
    if own := admission.own_microphones:
        live = with_signal(np.square(rms).sum(axis=0)).tolist()
        assignment = Assignment.by_own_microphones(found, nearness, own, live, seconds)
    else:
        assignment = Assignment.as_found(found, nearness, options.microphone)
    background = None
    if separation.has_background:
        microphone = assignment.sources[0].microphone
        background = BackgroundFacts(level_db=diagnosis.levels_db()[-1], microphone=microphone)
    metrics = Metrics(
        version=VERSION,
        input=admission.input,
        output=OutputFacts(format=options.format, gain_db=0),
        options=separation.options,
        method=separation.method,
        warnings=[
            *earlier,
            *separation.warnings,
            *talkers.warnings(len(found)),
            *weakness(assignment.sources, background.level_db if background else FLOOR_DB),
            *assignment.warnings,
        ],
        sources=assignment.sources,
        background=background,
        count=talkers.count if options.sources == "auto" else None,
        timings={},
        **separation.diagnostics,
    )
    members = [[order[number] for number in each] for each in assignment.members]
    return metrics, [*members, *([number] for number in backgrounds)]


def _image(tracks: Sequence[Track], numbers: Sequence[int], diagnosis: Diagnosis) -> Image:
    if len(numbers) == 1:
        return Image(tracks[numbers[0]], diagnosis.channel_levels(numbers[0]))
    return Image(Sum(tracks[0], [(tracks[number], 1) for number in numbers]))
