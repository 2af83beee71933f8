"""Who is in a recording: how many talkers, at which positions, and when each position sounds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from unmingle.base.progress import Progress, Stage, held, unreported
from unmingle.dsp.blas import one_blas_thread
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.metrics import CountFacts
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.grouping import MOST_TALKERS, Chances, chances, groupings
from unmingle.separation.talkers.judge import Verdict, judge
from unmingle.separation.talkers.survey import Survey

BACKGROUND = -1
"""In place of a talker's number."""
MOST_AT_ONCE = 8

_CROWDED = -1.0
"""From these log odds on, positions are also looked for in the bins."""
_FITS_BEYOND = 2
"""One fit may fail by bad luck, so they go on this far past the likeliest number."""
_SHARPNESS = 0.5
"""The fits of one recording err together, so n of them count as n to this power."""


@dataclass(frozen=True)
class Talkers:
    count: CountFacts
    spoken: bool
    """Whether the recording is mainly speech. If not, any sound may be a talker."""
    crowded: bool
    """Whether most of it is overlapped. The positions then may not show everyone."""
    talker_of_position: list[int]
    shares: Values
    """(positions, cells): how much of the sound comes from each."""
    speech: Values
    """(cells,): the chance that the loudest sound is speech."""


@one_blas_thread()
def find_talkers(audio: Normalised, seed: int = 0, progress: Progress = unreported) -> Talkers:
    survey = Survey.of(audio, progress)
    if not (spoken := survey.spoken):
        survey = survey.as_speech()
    solos = survey.from_solos(progress)
    verdict = judge(solos.evidence)
    weighed = weigh(verdict, _from_bins(survey, seed, progress))
    best, second = np.argsort(-weighed, kind="stable")[:2].tolist()
    count = CountFacts(
        sources=best + 1,
        confidence=weighed[best],
        runner_up=second + 1,
        runner_up_confidence=weighed[second],
    )
    owners = _owners(verdict, count.sources)
    shares = solos.shares(list(owners))
    crowded, speech = verdict.crowded > 0, survey.timeline.speech
    return Talkers(count, spoken, crowded, list(owners.values()), shares, speech)


def weigh(from_solos: Verdict, from_bins: Iterable[Verdict]) -> Chances:
    """`from_bins` are of 2, 3, ... positions. Each costs a fit, and few or none are taken."""
    each = [chances(from_solos)]
    for positions, verdict in enumerate(from_bins if from_solos.crowded > _CROWDED else (), 2):
        each.append(chances(verdict))
        if positions - (_pooled(each).argmax() + 1) >= _FITS_BEYOND:
            break
    return _pooled(each)


def _pooled(each: Sequence[Chances]) -> Chances:
    logarithms = np.log(np.array(each) + 0.01 / MOST_TALKERS)
    return np.asarray(softmax(logarithms.mean(axis=0) * len(each) ** _SHARPNESS))


def _from_bins(survey: Survey, seed: int, progress: Progress) -> Iterator[Verdict]:
    for count in range(2, MOST_AT_ONCE + 1):
        trying = held(progress, Stage.COUNTING, count - 1, MOST_AT_ONCE)
        yield judge(survey.from_bins(survey.crowd.posteriors(count, seed, trying)).evidence)


def _owners(verdict: Verdict, count: int) -> dict[int, int]:
    """The talker of each position. Overlaps are left out, unless one is all that a talker has."""
    found = groupings(verdict)
    owners = dict.fromkeys(np.flatnonzero(verdict.noise > 0).tolist(), BACKGROUND)
    for talker, group in enumerate(found[min(count, len(found))].groups):
        least = min(verdict.talker[group].max(), 0)
        owners |= {position: talker for position in group if verdict.talker[position] >= least}
    return owners
