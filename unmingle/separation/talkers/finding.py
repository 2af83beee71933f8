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
from unmingle.separation.talkers.found import AUDIBLE, CELL_SECONDS, Talkers
from unmingle.separation.talkers.grouping import fillable, mistaken, owners
from unmingle.separation.talkers.guidance import guided, in_cells, take_turns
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
    if not (spoken := survey.spoken):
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
    counter = Counter(verdict, from_bins, CELL_SECONDS * np.count_nonzero(sound > AUDIBLE), spoken)
    chances = counter.chances(counts.start if len(counts) == 1 else None)
    count = likeliest(chances, counts)
    present = counter.present(count.sources, chances)
    shown = fillable(verdict, present)
    whose = owners(verdict, shown)
    kept, shares, tenure = solos.seating(whose)
    seated = [whose[each] for each in kept], shares, tenure
    mistakes = mistaken(verdict, whose, CELL_SECONDS * solos.occupants.leading.sum(1))
    talkers = Talkers(shown, "solos", *seated, sound, spoken, count, chances, mistakes)
    if activity and take_turns(on := in_cells(activity, len(sound))) and not counter.overlap(shown):
        talkers = guided(talkers, on, verdict.same[np.ix_(kept, kept)], counts[-1])
        if len(counts) == 1:
            return talkers
        return replace(talkers, count=likeliest(np.eye(len(chances))[talkers.present - 1], counts))
    if counter.needs_bins(present, chances):
        present = min(max(present, len(activity or ())), MAX_AT_ONCE)
        return replace(talkers, present=present, start="bins")
    return talkers
