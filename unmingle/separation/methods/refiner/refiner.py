"""The two passes of the refiner.

The first corrects each source's variances, and the Wiener filter follows. The second looks at the
result through a short window, in which the onsets and glides that the long one smears are sharp.
"""

import numpy as np
from numpy.typing import NDArray

from unmingle.base.progress import Progress, between
from unmingle.dsp.arrays import TINY, Columns, Frequencies, Images, power
from unmingle.separation.methods.refiner import networks
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.spatial.cacgmm import posteriors
from unmingle.separation.methods.spatial.full_rank import FullRank

MOST_CHANGE = 5.0
"""Of a log variance."""
SHORT_WINDOW = 512
"""In samples of the band's signals: 64 ms."""


def refined(
    model: FullRank, backward: Columns, frequencies: Frequencies, progress: Progress
) -> Images:
    """The model's images, refined within the band."""
    band = Band.of(frequencies)
    low = model.below(band.bins)
    bins = len(low.shapes)
    missing = band.bins - bins  # Sound may stop short of the band's top.
    cues = np.pad(spatial_cues(low), [(0, 0), (0, 0), (0, missing), (0, 0)], "edge")
    start = np.pad(low.images(backward[:bins]), [(0, missing), (0, 0), (0, 0), (0, 0)])
    changes = networks.run("long", start, cues, between(progress, 0, 0.5))
    low.log_variances += MOST_CHANGE * changes[:, 0, :bins].swapaxes(0, 1)
    del start, cues, changes

    images = model.images(backward)
    images[:bins] += _corrections(images[:bins], band, between(progress, 0.5, 1))[:bins]
    return images


def spatial_cues(model: FullRank) -> networks.Planes:
    """Each source's log share of the variance, and its posterior by a point's direction alone."""
    by_direction = posteriors(model.spectra, model.shapes, None)
    return np.stack([np.log(model.shares() + 1e-12), by_direction]).transpose(2, 0, 1, 3)


def _corrections(images: Images, band: Band, progress: Progress) -> Images:
    """What the second pass adds to each image. They sum to zero.

    A source gains a complex multiple of itself and one of the mixture. What all of them gain is
    then taken back by the one-channel Wiener filter.
    """
    short, signals = Band(SHORT_WINDOW // 2), band.signals(images)
    hop, samples = SHORT_WINDOW // 4, signals.shape[2]
    padding = -(samples - SHORT_WINDOW + hop) % (16 * hop)
    signals = np.pad(signals, [(0, 0), (0, 0), (0, padding)])
    parts = short.images(signals)
    del signals
    outputs = networks.run("short", parts, None, progress).transpose(2, 0, 1, 3)
    for part, output in zip(parts, outputs, strict=True):
        part[...] = _changes(part, output[:, :2] + 1j * output[:, 2:])
    signals = short.signals(parts)[..., :samples]
    del parts, part
    return band.images(signals)


def _changes(images: Images, gains: NDArray[np.complex64]) -> Images:
    """In one bin."""
    changes = gains[:, :1] * images + gains[:, 1:] * images.sum(axis=0)
    powers = power(images).sum(axis=1, keepdims=True) + np.float32(TINY)
    return np.asarray(changes - powers / powers.sum(axis=0) * changes.sum(axis=0))
