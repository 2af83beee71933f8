"""Who spoke when, as RTTM and as Audacity's labels."""

from collections.abc import Iterator, Sequence

from unmingle.schema.activity import rttm_label
from unmingle.schema.metrics import ClockFacts, Interval, SourceFacts


def rttm(sources: Sequence[SourceFacts], recording_name: str) -> str:
    """Who spoke when, in NIST's ten fields. Spaces part them, so each name is made one word."""
    label = rttm_label(recording_name)
    return "".join(
        f"SPEAKER {label} 1 {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {who.replace(' ', '_')} <NA> <NA>\n"
        for turn, who in _turns([each for each in sources if each.kind == "speech"])
    )


def audacity_labels(sources: Sequence[SourceFacts], clock: ClockFacts | None = None) -> str:
    """On the common timeline, or on that of the file which has this `clock`."""
    turns = ((_own(t.start, clock), _own(t.end, clock), who) for t, who in _turns(sources))
    return "".join(f"{start:.3f}\t{end:.3f}\t{who}\n" for start, end, who in turns if start < end)


def _own(seconds: float, clock: ClockFacts | None) -> float:
    if not (clock and clock.recorded):
        return seconds
    held = sum(min(max(seconds, each.start), each.end) - each.start for each in clock.recorded)
    return held * (1 + clock.drift_ppm / 1e6)


def _turns(sources: Sequence[SourceFacts]) -> Iterator[tuple[Interval, str]]:
    """A given name may be another source's stem, as in an RTTM of an earlier result."""
    names = {each.name for each in sources}
    turns = (
        (turn, each.name or each.stem + "_unnamed" * (each.stem in names))
        for each in sources
        for turn in each.intervals
    )
    yield from sorted(turns, key=lambda turn: turn[0].start)
