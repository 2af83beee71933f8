"""Choosing each bin's order from scores, and applying orders."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from unmingle.dsp.arrays import Orders
from unmingle.dsp.kernels.assignment import best_order
from unmingle.dsp.kernels.compiling import kernel

Scalar = TypeVar("Scalar", bound=np.generic)


def unchanged(bins: int, sources: int) -> Orders:
    """The orders that leave every bin as it is."""
    return np.tile(np.arange(sources), (bins, 1))


def reordered(array: NDArray[Scalar], orders: Orders) -> NDArray[Scalar]:
    """A (bins, sources, ...) array with each bin's sources in their places."""
    return array[np.arange(len(array))[:, None], orders]


@kernel
def best_orders(scores: NDArray[np.float64]) -> Orders:
    """The orders with the greatest sum of `scores[bin, place, source]`."""
    orders = np.empty(scores.shape[:2], np.int64)
    for f in range(len(scores)):
        best_order(scores[f], orders[f])
    return orders
