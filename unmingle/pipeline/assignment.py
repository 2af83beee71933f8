"""Which separated tracks make each source of the results, and at which microphone it is heard."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.spans import merged
from unmingle.diagnostics.levels import FLOOR_DB
from unmingle.output.microphones import Nearness, OwnMicrophone
from unmingle.schema.metrics import Interval, SourceFacts


@dataclass(frozen=True)
class Assignment:
    sources: list[SourceFacts]
    members: list[list[int]]
    """For each, which of the sources that were found it holds, loudest first."""
    warnings: list[Notice] = field(default_factory=list)

    @classmethod
    def as_found(
        cls, found: Sequence[SourceFacts], nearness: Nearness, microphone: int | str
    ) -> Self:
        sources = []
        for number, source in enumerate(found):
            nearest = nearness.nearest(number) + 1
            chosen = {"all": None, "nearest": nearest}.get(str(microphone), microphone)
            update = {"microphone": chosen, "nearest_microphone": nearest}
            sources.append(source.model_copy(update=update))
        return cls(sources, [[number] for number in range(len(found))])

    @classmethod
    def by_own_microphones(
        cls,
        found: Sequence[SourceFacts],
        nearness: Nearness,
        microphones: Sequence[OwnMicrophone],
        live: Collection[int],
        seconds: float,
    ) -> Self:
        """A microphone with no `live` channel has a warning already."""
        members, sources, warnings = nearness.owned(microphones), [], []
        for index, (microphone, own) in enumerate(zip(microphones, members, strict=True), 1):
            source = _together([found[n] for n in own], seconds) if own else _nobody(found[0])
            source.index, source.name = index, source.name or microphone.name
            channel = (
                nearness.nearest(own[0], microphone.channels) if own else microphone.channels[0]
            )
            source.microphone = source.nearest_microphone = channel + 1
            sources.append(source)
            if not own and any(channel in live for channel in microphone.channels):
                detail = f"{microphone.label} is nobody's nearest microphone, so it has no voice."
                warnings.append(Notice("silent_microphone", detail))
            elif len(own) > 1:
                detail = (
                    f"{microphone.label} is the nearest microphone of {len(own)} voices, and keeps "
                    "them all. Someone may have no microphone, or may have moved."
                )
                warnings.append(Notice("shared_microphone", detail))
        return cls(sources, members, warnings)


def _together(sources: Sequence[SourceFacts], seconds: float) -> SourceFacts:
    """The facts of their sum."""
    spans = np.array(sorted((each.start, each.end) for one in sources for each in one.intervals))
    intervals = [Interval(start=a, end=b) for a, b in (merged(spans) if len(spans) else ())]
    level_db = 10 * np.log10(sum(10 ** (each.level_db / 10) for each in sources))
    worst = min(sources, key=lambda each: each.confidence)
    quality = worst.model_dump(include={"estimated_sdr", "confidence"})
    whole = sources[0].model_copy(update={"level_db": level_db, **quality})
    whole.set_turns(intervals, seconds)
    return whole


def _nobody(like: SourceFacts) -> SourceFacts:
    return SourceFacts(
        index=0,
        kind=like.kind,
        level_db=FLOOR_DB,
        active_share=0,
        estimated_sdr=0,
        confidence=0,
        spare=True,
        delays_ms=[None] * len(like.delays_ms),
        intervals=[],
    )
