"""Fits a method to microphones that hear each other's talkers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from unmingle.base.errors import Notice
from unmingle.base.progress import Progress, Stage, held
from unmingle.base.recording import Recording, Samples
from unmingle.base.spans import Spans
from unmingle.dsp.normalisation import Band, Normalised
from unmingle.pipeline.admission import Admission, possible_counts
from unmingle.pipeline.provenance import method_facts
from unmingle.schema.metrics import MethodFacts
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.method import Method
from unmingle.separation.mixing import Mixing
from unmingle.separation.registry import spec_of
from unmingle.separation.separability import check_separable
from unmingle.separation.talkers.finding import find_talkers
from unmingle.separation.talkers.found import Talkers
from unmingle.sync.dropouts import Dropouts
from unmingle.sync.filling import DropoutFiller


@dataclass(frozen=True)
class Separation:
    """Its tracks are the talkers who are present, then any spare ones, and last any background."""

    options: Options
    """With nothing left open."""
    talkers: Talkers
    mixing: Mixing
    has_background: bool
    spoken: bool
    method: MethodFacts
    blocks: Callable[[Progress], Iterator[Samples]]
    """The images from start to end, in (tracks, samples, channels) blocks."""
    warnings: Sequence[Notice] = ()
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    off: Mapping[int, Spans] = field(default_factory=dict)
    """When each of the room's channels is off."""
    untouched: Sequence[int] = ()
    """The tracks that are one source's own channels, as they came."""

    @property
    def tracks(self) -> int:
        return self.options.count + self.has_background


def fit_room(
    recording: Recording,
    band: Band,
    admission: Admission,
    method: Method | None,
    progress: Progress,
) -> Separation:
    """Two microphones hear in the `band`. Raises InputError."""
    dropouts = Dropouts.find(recording, progress)
    learned = dropouts.most_telling(progress)
    audio = replace(Normalised.measure(dropouts.heard_by(learned), progress), band=band)
    check_separable(audio)
    options, talkers = _find_talkers(audio, admission, progress)
    separator = engine.fit(audio, options, talkers, progress, method)
    filler = DropoutFiller.of(separator, learned, dropouts, held(progress, Stage.TYING, 1))
    return Separation(
        options=separator.options,
        talkers=talkers,
        mixing=filler.mixing,
        has_background=separator.model.has_background,
        spoken=talkers.spoken and not separator.model.tonal,
        method=method_facts(separator, by_stages=method is not None),
        blocks=filler.blocks,
        warnings=separator.warnings,
        diagnostics=separator.model.diagnostics,
        off=dict(enumerate(dropouts.spans)),
    )


def _find_talkers(
    audio: Normalised, admission: Admission, progress: Progress
) -> tuple[Options, Talkers]:
    """The options with a number of sources, and who is there to fill them."""
    options, spec = admission.options, spec_of(admission.options)
    bounded = options.model_copy(update={"max_sources": possible_counts(options)[-1]})
    talkers = find_talkers(audio, bounded, progress, admission.activity)
    if options.sources == "auto" and talkers.count:
        options = options.model_copy(update={"sources": talkers.count.sources})
        admission.recheck(options)
    return options, talkers if spec.full_rank else replace(talkers, present=options.count)
