"""What the judge is told of each occupant of a position, and of each pair of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from unmingle.dsp.arrays import Frequencies
from unmingle.separation.talkers.directions import Values
from unmingle.separation.talkers.measures import space, time
from unmingle.separation.talkers.measures.common import Measures
from unmingle.separation.talkers.occupants import Occupants
from unmingle.separation.talkers.positions import Likeness, Position
from unmingle.separation.talkers.shares import Projections
from unmingle.separation.talkers.timeline import Timeline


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
        phases, energies = space.phases_of(scms) * trust, np.einsum("pfmm->pmf", scms).real
        own, between = _stacked(
            (setting, []),
            space.of_centroids(positions, likeness, frequencies),
            space.of_direct_sound(phases, energies, trust, frequencies),
            space.of_echoes(phases, energies, trust, frequencies),
            space.of_bands(projections.moments),
        )
        at, tenure = occupants.positions, occupants.tenure
        along = np.clip(projections.along / projections.lengths, 0, 1)
        own, between = _stacked(
            (list(own[at].T), list(between[np.ix_(at, at)].transpose(2, 0, 1))),
            time.of_times(shares[at] * tenure, timeline),
            time.of_times(along[at] * tenure, timeline),
            time.of_voices(occupants, np.square(shares[at]) * tenure, timeline),
            time.of_order(occupants, timeline),
        )
        return cls(own, between, from_bins)


def _stacked(*groups: Measures) -> tuple[Values, Values]:
    columns = np.broadcast_arrays(*(each for own, _ in groups for each in own))
    planes = [each for _, between in groups for each in between]
    return np.stack(columns, -1).astype("f4"), np.stack(planes, -1).astype("f4")
