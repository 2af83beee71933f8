"""Who spoke when, as RTTM and as Audacity's labels."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath

from unmingle.schema.metrics import Interval, SourceFacts

_MAX_LABEL = 100


def rttm(sources: Sequence[SourceFacts], recording_name: str) -> str:
    """Who spoke when, in NIST's ten fields. Spaces part them, so the name is made one word."""
    stem = PureWindowsPath(recording_name).stem  # This drops folders after either kind of slash.
    label = re.sub(r"[^\w.-]", "_", stem)[:_MAX_LABEL] or "recording"
    return "".join(
        f"SPEAKER {label} 1 {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {who} <NA> <NA>\n"
        for turn, who in _turns(sources)
    )


def audacity_labels(sources: Sequence[SourceFacts]) -> str:
    return "".join(f"{turn.start:.3f}\t{turn.end:.3f}\t{who}\n" for turn, who in _turns(sources))


def _turns(sources: Sequence[SourceFacts]) -> Iterator[tuple[Interval, str]]:
    turns = ((interval, source.name) for source in sources for interval in source.intervals)
    yield from sorted(turns, key=lambda turn: turn[0].start)
