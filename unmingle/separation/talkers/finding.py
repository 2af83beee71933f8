"""Who is in a recording: how many talkers, at which positions, and when each position sounds."""

from dataclasses import replace
from functools import cache

import numpy as np

from unmingle.base.progress import Progress, Stage, held, unreported
from unmingle.dsp.blas import one_blas_thread
from unmingle.dsp.normalisation import Normalised
from unmingle.schema.activity import Activity
from unmingle.schema.options import MAX_AT_ONCE, Options
from unmingle.separation.talkers.counting import Counter, likeliest
from unmingle.separation.talkers.found import CELL_SECONDS, Talkers
from unmingle.separation.talkers.grouping import fillable, owners
from unmingle.separation.talkers.guidance import guided
from unmingle.separation.talkers.judge import Verdict, judge
from unmingle.separation.talkers.survey import Survey


@one_blas_thread()
def find_talkers(
    audio: Normalised,
    options: Options,
    progress: Progress = unreported,
    activity: Activity | None = None,
) -> Talkers:
    survey = Survey.of(audio, progress)
    if not (spoken := bool(activity) or survey.spoken):
        survey = survey.as_speech()
    solos = survey.from_solos(progress)
    verdict = judge(solos.evidence)

    @cache
    def from_bins(positions: int) -> Verdict:
        trying = held(progress, Stage.COUNTING, from_bins.cache_info().misses, MAX_AT_ONCE)
        posteriors = survey.crowd.posteriors(positions, options.seed, trying)
        return judge(survey.from_bins(posteriors).evidence)

    counts = options.counts
    if activity:
        counts = range(max(counts.start, len(activity)), counts.stop)
    sound = survey.timeline.sound
    counter = Counter(verdict, from_bins, CELL_SECONDS * np.count_nonzero(sound > 0.3), spoken)
    chances = counter.chances(counts.start if len(counts) == 1 else None)
    count = likeliest(chances, counts)
    present = counter.present(count.sources, chances)
    shown, crowded = fillable(verdict, present), counter.needs_bins(present)
    whose = owners(verdict, shown)
    talkers = Talkers(
        present if crowded else shown,
        "bins" if crowded else "solos",
        list(whose.values()),
        solos.shares(list(whose)),
        sound,
        spoken,
        count,
        chances,
    )
    return _with_turns(talkers, activity, counts, verdict.crowded > 0) if activity else talkers


def _with_turns(talkers: Talkers, activity: Activity, counts: range, crowded: bool) -> Talkers:
    """Everyone who is named has a track. So has anyone else who is heard, if the count allows."""
    found = talkers.talker_of_position, talkers.shares, talkers.sound
    whose, shares = guided(activity, *found, counts[-1])
    present = max(whose) + 1
    if crowded := crowded and 1 < max(present, counts.start) <= MAX_AT_ONCE:
        present = max(present, counts.start)
    chances = np.eye(len(talkers.chances))[present - 1]
    if len(counts) == 1 and talkers.chances.argmax() >= present:
        chances = talkers.chances
    return replace(
        talkers,
        present=present,
        start="bins" if crowded else "activity",
        talker_of_position=whose,
        shares=shares,
        count=likeliest(chances, counts),
        chances=chances,
    )
