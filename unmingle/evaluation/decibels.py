"""Ratios of energies in dB, kept finite."""

import numpy as np
from numpy.typing import NDArray

CAP_DB = 100.0
"""No score passes this, either way. An error is found as a difference of energies, and further
down than this it is mostly rounding."""


def ratio_db(wanted: NDArray[np.float64], error: NDArray[np.float64]) -> NDArray[np.float64]:
    """`wanted` over `error`, within the cap, and NaN where both are zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        decibels = 10 * np.log10(np.maximum(wanted, 0) / np.maximum(error, 0))
    capped: NDArray[np.float64] = np.clip(decibels, -CAP_DB, CAP_DB)
    return capped
