"""The geometry that makes the likelihood of a mixing matrix cheap to update (2015, eq. 27-29).

The likelihood sums over the peaks of the sources' posterior, one for each subset l of M columns:

    log p(Z | A) = sum_t log sum_l exp(-beta * sum_n |s_ln[t]| ** c) / D_l

By default the peaks have equal volumes, as in the 2011 paper's eq. 17, and `D_l = det(A A^H)`. With
its exact volume a peak has `D_l = |det A_l| ** 2`. The first is the sum of the second over the
subsets (Cauchy-Binet), so both need the same parts.

Leave column n out of subset l, and the other M - 1 span a hyperplane: a *face*. With h its unit
normal, `s_ln = h^H z / h^H a_n` and `|det A_l| = volume(face) * |h^H a_n|`. So all that depends on
the frames is `|h^H z[t]| ** c`, once a face, and moving a column changes only the faces that hold
it. With two microphones that is a single face.
"""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from unmingle.separation.methods.papers.sources.subsets import all_subsets


class Faces(NamedTuple):
    subsets: NDArray[np.int64]
    """(subsets, channels): the columns of each subset."""
    members: NDArray[np.int64]
    """(faces, channels - 1): the columns of each face."""
    opposite: NDArray[np.int64]
    """(subsets, channels): the face that is left of a subset without each of its columns."""
    in_subset: NDArray[np.bool_]
    """(sources, subsets)"""
    in_face: NDArray[np.bool_]
    """(sources, faces)"""

    @classmethod
    def of(cls, sources: int, channels: int) -> Self:
        subsets, faces = (
            all_subsets(sources, channels),
            list(combinations(range(sources), channels - 1)),
        )
        opposite = [[faces.index(tuple(each[each != n])) for n in each] for each in subsets]
        return cls(
            subsets,
            np.array(faces, np.int64),
            np.array(opposite),
            np.array([[n in each for each in subsets] for n in range(sources)]),
            np.array([[n in each for each in faces] for n in range(sources)]),
        )
