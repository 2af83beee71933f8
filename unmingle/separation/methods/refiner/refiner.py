"""The two passes of the refiner.

The first corrects each source's variances, and the Wiener filter follows. The second looks at the
result through a short window, in which the onsets and glides that the long one smears are sharp.
"""

import numpy as np

from unmingle.base.progress import Progress, part
from unmingle.dsp.arrays import Columns, Frequencies, Images
from unmingle.dsp.consistency import enforce_mixture_consistency, power_shares
from unmingle.separation.methods.refiner import networks
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.spatial.cacgmm import Cacgmm
from unmingle.separation.methods.spatial.full_rank import FullRank

MOST_CHANGE = 5.0
"""Of a log variance."""
SHORT_WINDOW = 512
"""In samples of the band's signals: 64 ms."""


def refine(
    model: FullRank, backward: Columns, frequencies: Frequencies, progress: Progress
) -> Images:
    """The model's images, refined within the band."""
    band = Band.of(frequencies)
    low = model.below(band.bins)
    bins = len(low.scms)
    missing = band.bins - bins  # Sound may stop short of the band's top.
    features = np.pad(spatial_features(low), [(0, 0), (0, 0), (0, missing), (0, 0)], "edge")
    start = np.pad(low.images(backward[:bins]), [(0, missing), (0, 0), (0, 0), (0, 0)])
    changes = networks.run("long", start, features, part(progress, 0, 2))
    low.log_variances += MOST_CHANGE * changes[model.track_of_class, 0, :bins].swapaxes(0, 1)
    del start, features, changes

    images = model.images(backward)
    images[:bins] += _corrections(images[:bins], band, part(progress, 1, 2))[:bins]
    return images


def spatial_features(model: FullRank) -> networks.Planes:
    """Each track's log share of the variance, and its posterior by a point's direction alone."""
    priors = np.tile(model.sounding, (len(model.scms), 1, 1))
    by_direction = model.by_track(Cacgmm(model.scms).predict(model.spectra, priors))
    shares = model.by_track(model.variance_shares())
    return np.stack([np.log(shares + 1e-12), by_direction]).transpose(2, 0, 1, 3)


def _corrections(images: Images, band: Band, progress: Progress) -> Images:
    """What the second pass adds to each image. They sum to zero.

    A source gains a complex multiple of itself and one of the mixture. What all of them gain is
    then taken back from the sources by their power.
    """
    short, signals = Band(SHORT_WINDOW // 2), band.signals(images)
    hop, samples = SHORT_WINDOW // 4, signals.shape[2]
    padding = -(samples - SHORT_WINDOW + hop) % (16 * hop)
    signals = np.pad(signals, [(0, 0), (0, 0), (0, padding)])
    changes = short.images(signals)
    del signals
    outputs = networks.run("short", changes, None, progress).transpose(2, 0, 1, 3)
    shares = power_shares(changes)
    for in_bin, output in zip(changes, outputs, strict=True):  # The images become their changes.
        gains = output[:, :2] + 1j * output[:, 2:]
        in_bin[...] = gains[:, :1] * in_bin + gains[:, 1:] * in_bin.sum(axis=0)
    enforce_mixture_consistency(changes, np.zeros_like(changes[:, 0]), shares)
    signals = short.signals(changes)[..., :samples]
    del changes, in_bin
    return band.images(signals)
