"""When a separation gets the warning `weak_separation`."""

from collections.abc import Sequence

from unmingle.base.errors import Notice
from unmingle.diagnostics.assessor.assessor import USEFUL_DB
from unmingle.schema.metrics import SourceFacts

_WHOLE_DB = 20
"""A lone track that is so far above the background is just the recording."""


def weakness(sources: Sequence[SourceFacts], background_db: float) -> list[Notice]:
    heard = [each for each in sources if not each.spare]
    estimates = ((each.index, each.estimated_sdr or 0) for each in heard)
    weak = [f"{sdr:.1f} dB for source {index}" for index, sdr in estimates if sdr < USEFUL_DB]
    if len(heard) == 1 and heard[0].level_db > background_db + _WHOLE_DB:
        detail = (
            "One track is all but the recording itself, so nothing was separated. That is right "
            "only for one talker in a quiet room. If there are more, give their number."
        )
    elif weak:
        detail = (
            f"Other sounds are probably still loud: the estimated SDR is {', and '.join(weak)}. "
            "Check the number of sources. Sources in different directions, closer or more "
            "microphones, and a longer recording all help."
        )
    else:
        return []
    return [Notice("weak_separation", detail)]
