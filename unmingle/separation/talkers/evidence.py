"""What the judge is told of each occupant of a position, and of each pair of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from unmingle.dsp.arrays import TINY, Frequencies, Spectra
from unmingle.dsp.gcc_phat import MAX_TDOA_SECONDS, phase_transform
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.found import CELL_SECONDS
from unmingle.separation.talkers.occupants import Occupants
from unmingle.separation.talkers.positions import Likeness, Position, bands_of
from unmingle.separation.talkers.shares import Projections, non_negative

Measures = tuple[list[ArrayLike], list[ArrayLike]]
"""Some that broadcast to (positions,), and some of shape (positions, positions)."""

_MOST_MICROPHONE_PAIRS = 6
_RIPPLE_BINS, _LOW_HZ = 31, 1000
_HALF_SECONDS = 2
"""A voice's moments go to one half and the other in runs of at most this long."""


@dataclass(frozen=True)
class Timeline:
    """One value for each cell of a recording."""

    masses: Values
    speech: Values
    """The chance that the loudest sound is speech."""
    levels: Values
    """In bels over the noise."""
    voices: Values
    """(cells, dimensions): the embeddings."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    @property
    def sound(self) -> Values:
        """The chance that some talker sounds."""
        masses = ndimage.uniform_filter1d(self.masses, 3)
        return np.asarray(self.speech * masses / (masses + 40))

    def __getitem__(self, cells: slice) -> "Timeline":
        return Timeline(*(each[cells] for each in vars(self).values()))


@dataclass(frozen=True)
class Evidence:
    own: Values
    """(occupants, measures)"""
    between: Values
    """(occupants, occupants, measures)"""
    from_bins: bool

    @classmethod
    def of(
        cls,
        positions: Sequence[Position],
        likeness: Likeness,
        projections: Projections,
        shares: Values,
        occupants: Occupants,
        timeline: Timeline,
        frequencies: Frequencies,
        *,
        from_bins: bool,
    ) -> Self:
        """`shares` are those of all the positions."""
        setting = [from_bins, *np.log([len(positions), *positions[0].sums.shape[2:]])]
        scms = np.stack([each.scms for each in positions])
        trust = np.stack([each.shrinkage for each in positions])[:, None]
        phases, energies = _phases(scms) * trust, np.einsum("pfmm->pmf", scms).real
        own, between = _stacked(
            (setting, []),
            _of_centroids(positions, likeness, frequencies),
            _of_direct_sound(phases, energies, trust, frequencies),
            _of_echoes(phases, energies, trust, frequencies),
            _of_bands(projections.moments),
        )
        at, tenure = occupants.positions, occupants.tenure
        along = np.clip(projections.along / projections.lengths, 0, 1)
        own, between = _stacked(
            (list(own[at].T), list(between[np.ix_(at, at)].transpose(2, 0, 1))),
            _of_times(shares[at] * tenure, timeline),
            _of_times(along[at] * tenure, timeline),
            _of_voices(occupants, np.square(shares[at]) * tenure, timeline),
            _of_order(occupants, timeline),
        )
        return cls(own, between, from_bins)


def _stacked(*groups: Measures) -> tuple[Values, Values]:
    columns = np.broadcast_arrays(*(each for own, _ in groups for each in own))
    planes = [each for _, between in groups for each in between]
    return np.stack(columns, -1).astype("f4"), np.stack(planes, -1).astype("f4")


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
    own += [_log(1.05 - np.minimum([each.agreement for each in positions], 1))]
    own += [_log(strengths.mean(axis=1) / strengths.mean(axis=1).max())]
    between: list[ArrayLike] = [overall, _log(1.02 - overall.clip(max=1)), *likeness.by_band]
    for allowed in (~np.eye(len(masses), dtype=bool), masses[:, None] > masses):
        amounts = non_negative(overall, overall, allowed)
        own += [np.minimum((amounts * overall).sum(axis=0), 1.5)]
        between += [np.minimum(amounts, 1.5), np.minimum(amounts.T, 1.5)]
    return own, between


def _of_direct_sound(
    phases: Spectra, energies: Values, trust: Values, frequencies: Frequencies
) -> Measures:
    """The delays and levels between microphones change little when a head moves."""
    size = fft.next_fast_len(8 * len(frequencies))
    reach = int(MAX_TDOA_SECONDS * frequencies[1] * size)
    lags = np.arange(-reach, reach + 1)
    responses = fft.ifft(phases, size)[..., lags] * size / (trust.sum(axis=2, keepdims=True) + 1)
    powers = np.maximum(responses.real, 0) ** 2
    delays_ms = 1000 * lags[powers.argmax(axis=2)] / (size * frequencies[1])
    delays_apart = np.abs(delays_ms[:, None] - delays_ms)

    levels = _log_shares(energies @ bands_of(frequencies).T)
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


def _of_echoes(
    phases: Spectra, energies: Values, trust: Values, frequencies: Frequencies
) -> Measures:
    """A jump in one channel's delay leaves the ripple that echoes give to the levels and phases."""
    levels = _log_shares(energies)
    ripples = (levels - ndimage.uniform_filter1d(levels, _RIPPLE_BINS)) * trust
    low = frequencies < _LOW_HZ

    size = fft.next_fast_len(4 * len(frequencies))
    lags = np.abs(fft.fftfreq(size, frequencies[1]))
    heights, shifts = np.zeros((2, len(phases), len(phases), phases.shape[1]))
    for one, own in enumerate(phases):
        responses = fft.ifft(own * phases[one:].conj(), size, norm="forward").real
        heights[one, one:] = heights[one:, one] = responses.max(axis=2)
        shifts[one, one:] = shifts[one:, one] = 1000 * lags[responses.argmax(axis=2)]
    lengths = np.sqrt(np.einsum("ppm->pm", heights)) + 1e-6
    heights /= lengths * lengths[:, None]
    return [_log(ripples.std(axis=(1, 2)) + 0.02)], [
        *(_cosines(ripples[..., band]) for band in (low, ~low)),
        heights.mean(axis=2),
        heights.min(axis=2),
        _log(np.minimum(shifts, 20).max(axis=2) + 0.05),
    ]


def _phases(scms: Spectra) -> Spectra:
    """(positions, pairs, bins): between some pairs of microphones."""
    first, second = np.triu_indices(scms.shape[2], 1)
    chosen = np.unique(np.linspace(0, len(first) - 1, _MOST_MICROPHONE_PAIRS).round().astype(int))
    return np.ascontiguousarray(phase_transform(scms[..., first[chosen], second[chosen]].mT))


def _log_shares(energies: Values) -> Values:
    """Each microphone's, of (positions, microphones, bins or bands)."""
    return np.asarray(np.log(energies / (energies.sum(axis=1, keepdims=True) + TINY) + 1e-4))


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


def _of_voices(occupants: Occupants, weights: Values, timeline: Timeline) -> Measures:
    """How alike two voices are, beside how alike each one is to itself a few seconds later."""
    weights = weights * timeline.sound * np.maximum(occupants.leading, np.float32(0.1))
    seconds = np.cumsum(weights, axis=1) * CELL_SECONDS
    odd = seconds // np.minimum(seconds[:, -1:] / 2 + 1e-6, _HALF_SECONDS) % 2
    first, second = (weights * odd) @ timeline.voices, (weights * (1 - odd)) @ timeline.voices
    sums, totals = first + second, weights.sum(axis=1) + 1
    lengths = np.linalg.norm(sums, axis=1) + 1e-6
    halves = np.vecdot(first, second) / (np.linalg.norm([first, second], axis=2).prod(0) + 1e-6)
    reliabilities = np.clip(2 * halves / (1 + np.abs(halves)), 0.2, 1)
    cosines, sharing = _cosines(sums), occupants.positions[:, None] == occupants.positions
    own: list[ArrayLike] = [halves, _log(totals), _log(lengths / totals), _log(sharing.sum(axis=1))]
    own += [totals / (sharing @ totals), cosines @ totals / totals.sum()]
    return own, [cosines, cosines / np.sqrt(np.outer(reliabilities, reliabilities)), sharing]


def _of_order(occupants: Occupants, timeline: Timeline) -> Measures:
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
    own: list[ArrayLike] = [starts, stops, _log(np.bincount(speakers, None, len(done)) + 1)]
    return own, [
        *(_log(1.02 - each) for each in (ahead, ahead.T)),
        _log(handovers + handovers.T + 1),
        together,
    ]


def _gram(rows: np.ndarray) -> Values:
    flat = rows.reshape(len(rows), -1)
    return np.asarray((flat @ flat.conj().T).real)


def _cosines(rows: np.ndarray) -> Values:
    products = _gram(rows)
    lengths = np.sqrt(products.diagonal()) + 1e-9
    return np.asarray(products / np.outer(lengths, lengths))


def _log(values: ArrayLike) -> Values:
    return np.asarray(np.log(np.maximum(values, 1e-4)))
