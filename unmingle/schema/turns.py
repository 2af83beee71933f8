"""Talkers' turns, and the one file in which a service keeps a clip of each.

The file starts with the offset of each clip, and then that of its end. Each clip is a whole WAV.
So two short reads find one, however long the recording is.
"""

import struct
from collections.abc import Sequence

from pydantic import BaseModel, Field

from unmingle.schema.metrics import SourceFacts

CLIPS = "clips.bin"
CLIP_RATE, CLIP_BITS = 16_000, 16
CLIP_BYTES_A_SECOND = CLIP_RATE * CLIP_BITS // 8
OFFSET = struct.Struct("<Q")


class Turn(BaseModel):
    """One stretch of one talker's speech."""

    source: int = Field(description="The source's index.")
    name: str | None = Field(description="The source's name.")
    start: float = Field(description="In seconds from the start of the recording.")
    end: float = Field(description="When it ends.")
    overlapped: bool = Field(description="Whether another talker speaks during it.")
    url: str | None = Field(
        default=None,
        description="Where to download it as mono 16 kHz WAV. Null for a job of version 0.1.0.",
    )


class Turns(BaseModel):
    """Who spoke when."""

    turns: list[Turn] = Field(description="By their start.")


def turns_of(sources: Sequence[SourceFacts]) -> list[Turn]:
    """Those of speech, by their start."""
    spans = [(span, each) for each in sources if each.kind == "speech" for span in each.intervals]
    spans.sort(key=lambda pair: pair[0].start)
    turns, latest_end = [], 0.0
    for number, (span, source) in enumerate(spans, 1):
        interrupted = number < len(spans) and spans[number][0].start < span.end
        overlapped = interrupted or span.start < latest_end
        turns.append(
            Turn(source=source.index, name=source.name, overlapped=overlapped, **dict(span))
        )
        latest_end = max(latest_end, span.end)
    return turns
