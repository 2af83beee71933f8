"""Measures of when the occupants sound, in which order, and with what voices."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.found import CELL_SECONDS
from unmingle.separation.talkers.measures.common import Measures, cosines_of, floored_log, gram
from unmingle.separation.talkers.occupants import Occupants
from unmingle.separation.talkers.timeline import Timeline

_HALF_SECONDS = 2
"""A voice's moments go to one half and the other in runs of at most this long."""


def of_times(shares: Values, timeline: Timeline) -> Measures:
    """Talkers sound alone, for whole turns. One talker's positions hand over within a turn."""
    masses, speech = timeline.masses, timeline.speech
    sounding = masses / (masses + 20)
    voiced = sounding * speech
    weights = np.square(shares) * sounding
    totals = weights.sum(axis=1) + 0.1
    rivals = shares.sum(axis=0) - shares
    alone = (shares > 0.6) & (rivals < 0.3)
    leading = (shares > 0.4) & (shares >= shares.max(axis=0))
    turns = ndimage.uniform_filter1d(weights, 9)
    falling = np.clip(np.gradient(timeline.levels), -1, 1)
    usual_mass, usual_level = (
        each @ voiced / (voiced.sum() + 0.1) for each in (masses, timeline.levels)
    )

    def mean(values: Values) -> Values:
        return np.asarray((weights * values).sum(axis=1) / totals)

    own = [
        *(floored_log(each) for each in (totals, alone @ sounding + 1, leading @ voiced + 1)),
        *map(mean, (shares, np.minimum(rivals, 2), speech, falling, turns)),
        (alone * sounding) @ speech / (alone @ sounding + 1),
        turns.max(axis=1),
        totals / (sounding.sum() + 1),
        floored_log((mean(masses) + 1) / (usual_mass + 1)),
        mean(timeline.levels) - usual_level,
        floored_log(len(masses)),
        usual_level,
        voiced.mean(),
        alone.any(axis=0) @ voiced / (voiced.sum() + 1),
        (shares.max(axis=0) < 0.35) @ voiced / (voiced.sum() + 1),
    ]
    heard = shares * sounding
    between: list[ArrayLike] = [
        cosines_of(heard),
        cosines_of(heard - heard.mean(axis=1, keepdims=True)),
    ]
    leads = leading * sounding
    for step in (2, 5):
        following = leads[:, :-step] @ leads[:, step:].T
        between += [(following + following.T) / (leads.sum(axis=1)[:, None] + 2)]
    some = heard.clip(max=0.3)
    mass_together = ((some * masses) @ some.T + 0.1 * usual_mass + 1) / (gram(some) + 0.1)
    between += [floored_log(mass_together / (usual_mass + 1))]
    return own, between


def of_voices(occupants: Occupants, weights: Values, timeline: Timeline) -> Measures:
    """How alike two voices are, beside how alike each one is to itself a few seconds later."""
    weights = weights * timeline.sound * np.maximum(occupants.leading, np.float32(0.1))
    seconds = np.cumsum(weights, axis=1) * CELL_SECONDS
    odd = seconds // np.minimum(seconds[:, -1:] / 2 + 1e-6, _HALF_SECONDS) % 2
    first, second = (weights * odd) @ timeline.voices, (weights * (1 - odd)) @ timeline.voices
    sums, totals = first + second, weights.sum(axis=1) + 1
    lengths = np.linalg.norm(sums, axis=1) + 1e-6
    halves = np.vecdot(first, second) / (np.linalg.norm([first, second], axis=2).prod(0) + 1e-6)
    reliabilities = np.clip(2 * halves / (1 + np.abs(halves)), 0.2, 1)
    cosines, sharing = cosines_of(sums), occupants.positions[:, None] == occupants.positions
    own: list[ArrayLike] = [
        halves,
        floored_log(totals),
        floored_log(lengths / totals),
        floored_log(sharing.sum(axis=1)),
    ]
    own += [totals / (sharing @ totals), cosines @ totals / totals.sum()]
    return own, [cosines, cosines / np.sqrt(np.outer(reliabilities, reliabilities)), sharing]


def of_order(occupants: Occupants, timeline: Timeline) -> Measures:
    """One person who moves is at one position and then at another. Two people take turns."""
    weights = occupants.leading * timeline.sound
    lasting = ndimage.uniform_filter1d(weights, 7) > 0.45
    done = np.cumsum(weights, axis=1) / (weights.sum(axis=1, keepdims=True) + 1e-6)
    ahead = np.array([(done - each).max(axis=1) for each in done])
    cells = np.flatnonzero(lasting.any(axis=0))
    speakers = lasting[:, cells].argmax(axis=0)
    speakers = speakers[np.diff(speakers, prepend=-1) != 0]
    handovers = np.zeros(ahead.shape)
    for number in range(len(done)):
        spells, kinds = np.cumsum(speakers == number), len(done)
        handovers[number] = np.bincount(np.unique(spells * kinds + speakers) % kinds, None, kinds)
    starts, stops = (done < 0.05).mean(axis=1), (done < 0.95).mean(axis=1)
    together = np.minimum(stops[:, None], stops) - np.maximum(starts[:, None], starts)
    own: list[ArrayLike] = [starts, stops, floored_log(np.bincount(speakers, None, len(done)) + 1)]
    return own, [
        *(floored_log(1.02 - each) for each in (ahead, ahead.T)),
        floored_log(handovers + handovers.T + 1),
        together,
    ]
