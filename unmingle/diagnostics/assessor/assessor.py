"""Runs the assessor's two networks. training/assessor/networks.py defines them.

The first hears each track by itself, and says for each frame whether its source sounds and how
large its error is. The second weighs the sums of that against what is known of the talkers.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmingle.diagnostics.assessor.chunks import Chunk
from unmingle.diagnostics.assessor.spectral import Values
from unmingle.dsp.inference import session

FOLDER = Path(__file__).parent
FILES = ("frames.onnx", "whole.onnx")
RANGE_DB = (0.0, 30.0)
"""Of the estimated SDR."""
USEFUL_DB = 6.0


class Assessment(NamedTuple):
    sdr: Values
    """(sources,)"""
    confidence: Values
    """The chance that the true SDR is above `USEFUL_DB`."""
    sounding: Values
    """(sources, the level meter's frames): the chances."""


@dataclass
class Assessor:
    circumstances: Values
    folder: Path = FOLDER

    def __post_init__(self) -> None:
        self._sums: list[NDArray[np.float64]] = []
        self._sounding: list[Values] = []

    def add(self, chunk: Chunk) -> None:
        network = session(self.folder / FILES[0])
        inputs = {"features": chunk.features, "circumstances": self.circumstances}
        shares, sounding, notes = network.run(None, inputs)
        heard = chunk.powers > 0
        errors = (np.exp(shares) * heard) @ chunk.totals
        weighed = np.einsum("nkt,nt->nk", notes, chunk.powers)
        total = np.full(len(errors), chunk.totals.sum())
        self._sums.append(np.column_stack([chunk.powers.sum(axis=1), errors, total, weighed]))
        self._sounding.append(sounding * heard.repeat(2, axis=1))

    def summaries(self) -> Values:
        """(sources, numbers): each one's energy over its error's and over the total, in bels, its
        notes' means by energy, and its circumstances."""
        sums = np.sum(self._sums, axis=0)
        own = sums[:, :1] + 1e-300
        bels = np.log10((own / (sums[:, 1:3] + 1e-300)).clip(1e-4, 1e4))
        return np.hstack([bels, sums[:, 3:] / own, self.circumstances], dtype=np.float32)

    def assessment(self) -> Assessment:
        sdr, confidence = session(self.folder / FILES[1]).run(None, {"summaries": self.summaries()})
        return Assessment(sdr, confidence, np.hstack(self._sounding))
