"""The form that all measures have, and the arithmetic that they share."""

import numpy as np
from numpy.typing import ArrayLike

from unmingle.separation.talkers.directions import Values

Measures = tuple[list[ArrayLike], list[ArrayLike]]
"""Some that broadcast to (positions,), and some of shape (positions, positions)."""


def gram(rows: np.ndarray) -> Values:
    flat = rows.reshape(len(rows), -1)
    return np.asarray((flat @ flat.conj().T).real)


def cosines_of(rows: np.ndarray) -> Values:
    products = gram(rows)
    lengths = np.sqrt(products.diagonal()) + 1e-9
    return np.asarray(products / np.outer(lengths, lengths))


def floored_log(values: ArrayLike) -> Values:
    return np.asarray(np.log(np.maximum(values, 1e-4)))
