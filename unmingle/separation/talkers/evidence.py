"""What the judge is told of each position, and of each pair of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from unmingle.dsp.arrays import TINY, Frequencies
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS, phase_transform
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.positions import Likeness, Position, bands_of
from unmingle.separation.talkers.shares import Projections, non_negative

Measures = tuple[list[ArrayLike], list[ArrayLike]]
"""Some that broadcast to (positions,), and some of shape (positions, positions)."""

_MOST_MICROPHONE_PAIRS = 6


@dataclass(frozen=True)
class Timeline:
    """One value for each cell of a recording."""

    masses: Values
    speech: Values
    """The chance that the loudest sound is speech."""
    levels: Values
    """In bels over the noise."""

    @property
    def sound(self) -> Values:
        """The chance that some talker sounds."""
        masses = ndimage.uniform_filter1d(self.masses, 3)
        return np.asarray(self.speech * masses / (masses + 40))

    def __getitem__(self, cells: slice) -> "Timeline":
        return Timeline(self.masses[cells], self.speech[cells], self.levels[cells])


@dataclass(frozen=True)
class Evidence:
    own: Values
    """(positions, measures)"""
    between: Values
    """(positions, positions, measures)"""

    @classmethod
    def of(
        cls,
        positions: Sequence[Position],
        likeness: Likeness,
        projections: Projections,
        timeline: Timeline,
        frequencies: Frequencies,
        *,
        from_bins: bool,
    ) -> Self:
        shares = projections.shares(likeness.overall, range(len(positions)))
        setting = [from_bins, *np.log([len(positions), *positions[0].sums.shape[2:]])]
        own, between = zip(
            (setting, []),
            _of_centroids(positions, likeness, frequencies),
            _of_direct_sound(positions, frequencies),
            _of_bands(projections.moments),
            _of_times(shares, timeline),
            _of_times(np.clip(projections.along / projections.lengths, 0, 1), timeline),
            strict=True,
        )
        columns = np.broadcast_arrays(*(each for group in own for each in group))
        planes = [each for group in between for each in group]
        return cls(np.stack(columns, -1).astype("f4"), np.stack(planes, -1).astype("f4"))


def _of_centroids(
    positions: Sequence[Position], likeness: Likeness, frequencies: Frequencies
) -> Measures:
    """An overlap is a sum of other positions. A head that moves stays alike at low frequencies."""
    bands, masses = bands_of(frequencies), np.array([each.mass + 1 for each in positions])
    strengths = np.array([each.strengths(bands) for each in positions])
    by_band = np.array([bands @ each.masses.sum(axis=0) for each in positions]) / masses[:, None]
    overall = likeness.overall
    own: list[ArrayLike] = [_log(masses), _log(masses / masses.sum()), *by_band.T]
    own += [_log(strengths[:, :3].mean(axis=1)), _log(strengths[:, 3:].mean(axis=1))]
    own += [_log(strengths.mean(axis=1) / strengths.mean(axis=1).max())]
    between: list[ArrayLike] = [overall, *likeness.by_band]
    for allowed in (~np.eye(len(masses), dtype=bool), masses[:, None] > masses):
        amounts = non_negative(overall, overall, allowed)
        own += [np.minimum((amounts * overall).sum(axis=0), 1.5)]
        between += [np.minimum(amounts, 1.5), np.minimum(amounts.T, 1.5)]
    return own, between


def _of_direct_sound(positions: Sequence[Position], frequencies: Frequencies) -> Measures:
    """The delays and levels between microphones change little when a head moves."""
    scms = np.stack([each.scms for each in positions])
    first, second = np.triu_indices(scms.shape[2], 1)
    chosen = np.unique(np.linspace(0, len(first) - 1, _MOST_MICROPHONE_PAIRS).round().astype(int))
    first, second = first[chosen], second[chosen]
    trust = np.stack([each.shrinkage for each in positions])[:, None]
    phases = phase_transform(scms[..., first, second].mT) * trust
    size = fft.next_fast_len(8 * len(frequencies))
    reach = int(MAX_TDOA_SECONDS * frequencies[1] * size)
    lags = np.arange(-reach, reach + 1)
    responses = fft.ifft(phases, size)[..., lags] * size / (trust.sum(axis=2, keepdims=True) + 1)
    powers = np.maximum(responses.real, 0) ** 2
    delays_ms = 1000 * lags[powers.argmax(axis=2)] / (size * frequencies[1])
    delays_apart = np.abs(delays_ms[:, None] - delays_ms)

    levels = np.einsum("pfmm->pmf", scms).real @ bands_of(frequencies).T
    levels = np.log(levels / (levels.sum(axis=1, keepdims=True) + TINY) + 1e-4)
    levels_apart = levels[:, None] - levels
    own: list[ArrayLike] = [
        _log(powers.max(axis=2).mean(axis=1)),
        _log(np.abs(delays_ms).mean() + 0.02),
    ]
    own += [_log(levels.mean(axis=2).std(axis=1) + 0.03)]
    cosines = [_cosines(each) for each in (phases, responses, powers, powers**3)]
    return own, [
        *(_log(1.003 - each) for each in cosines),
        _log(np.median(delays_apart, axis=2) + 0.02),
        _log(delays_apart.mean(axis=2) + 0.02),
        _log(np.abs(levels_apart.mean(axis=3)).mean(axis=2) + 0.02),
        _log(np.abs(levels_apart).mean(axis=(2, 3)) + 0.02),
    ]


def _of_bands(moments: Values) -> Measures:
    """Whether the bands agree on when one position leads another. For one talker they don't."""
    own = np.einsum("pbpc->pbc", moments)
    across = moments.transpose(0, 2, 1, 3)
    leads = own[:, None] + own - across - across.mT
    bands = np.arange(own.shape[1])
    apart = np.abs(bands[:, None] - bands)

    def agreement(products: Values) -> list[ArrayLike]:
        within, near, far = (
            products[..., each].mean(-1) for each in (apart == 0, apart == 1, apart > 1)
        )
        return [near / (within + 1e-6), far / (within + 1e-6), _log(far + 1e-4)]

    return agreement(own), agreement(leads)


def _of_times(shares: Values, timeline: Timeline) -> Measures:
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
        *(_log(each) for each in (totals, alone @ sounding + 1, leading @ voiced + 1)),
        *map(mean, (shares, np.minimum(rivals, 2), speech, falling, turns)),
        (alone * sounding) @ speech / (alone @ sounding + 1),
        turns.max(axis=1),
        totals / (sounding.sum() + 1),
        _log((mean(masses) + 1) / (usual_mass + 1)),
        mean(timeline.levels) - usual_level,
        _log(len(masses)),
        usual_level,
        voiced.mean(),
        alone.any(axis=0) @ voiced / (voiced.sum() + 1),
        (shares.max(axis=0) < 0.35) @ voiced / (voiced.sum() + 1),
    ]
    heard = shares * sounding
    between: list[ArrayLike] = [
        _cosines(heard),
        _cosines(heard - heard.mean(axis=1, keepdims=True)),
    ]
    leads = leading * sounding
    for step in (2, 5):
        following = leads[:, :-step] @ leads[:, step:].T
        between += [(following + following.T) / (leads.sum(axis=1)[:, None] + 2)]
    some = heard.clip(max=0.3)
    mass_together = ((some * masses) @ some.T + 0.1 * usual_mass + 1) / (_gram(some) + 0.1)
    between += [_log(mass_together / (usual_mass + 1))]
    return own, between


def _gram(rows: np.ndarray) -> Values:
    flat = rows.reshape(len(rows), -1)
    return np.asarray((flat @ flat.conj().T).real)


def _cosines(rows: np.ndarray) -> Values:
    products = _gram(rows)
    lengths = np.sqrt(products.diagonal()) + 1e-9
    return np.asarray(products / np.outer(lengths, lengths))


def _log(values: ArrayLike) -> Values:
    return np.asarray(np.log(np.maximum(values, 1e-4)))
