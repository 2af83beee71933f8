"""The number of sources: the most that can be fitted before two of them are one."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from unmingle.base.progress import Progress
from unmingle.dsp.blas import one_blas_thread
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.metrics import CountFacts
from unmingle.separation.talkers.counting.judge import fitted_judge
from unmingle.separation.talkers.counting.trials import trials

Chances = NDArray[np.float64]
"""Those of 1, 2, ... sources. The last stands for that many or more."""

_TRIALS_BEYOND = 2
"""One fit may fail by bad luck, so the search goes this far past the likeliest number."""


@one_blas_thread()
def count_sources(audio: Normalised, seed: int, progress: Progress) -> CountFacts:
    chances = weigh(excesses_in(audio, seed, progress))
    best, second = np.argsort(-chances, kind="stable")[:2].tolist()
    return CountFacts(
        sources=best + 1,
        confidence=chances[best],
        runner_up=second + 1,
        runner_up_confidence=chances[second],
    )


def excesses_in(audio: Normalised, seed: int, progress: Progress) -> Iterator[float]:
    """The log odds that 2, 3, ... sources are too many. Each costs a fit."""
    if audio.rank == 1:  # One signal shows no direction.
        return iter([np.inf])
    fits = trials(audio, seed, progress)
    return map(fitted_judge(), fits)


def weigh(excesses: Iterable[float]) -> Chances:
    """Takes only as many of the excesses as it needs.

    There are k sources if every fit up to k is sound, and every one beyond has too many.
    """
    scores = [0.0]
    for excess in excesses:
        scores.append(scores[-1] - excess)
        if len(scores) - 1 - np.argmax(scores) >= _TRIALS_BEYOND:
            break
    return softmax(scores)
