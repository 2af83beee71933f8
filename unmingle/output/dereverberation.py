"""The late echo in a talker's image, to be taken out of it."""

from collections.abc import Iterator
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unmingle.base.recording import Recording, Samples, read_padded
from unmingle.dsp.stft import Stft
from unmingle.dsp.wpe import Wpe

_MOST_FRAMES, _MOST_SAMPLES = 1024, 2**22
"""In a segment: 16 s, or less of many channels."""
_HOP_SECONDS, _TOP_HZ = 0.016, 8000
_MOST_PREDICTORS = 8


def late_echo(image: Recording, rms: NDArray[np.floating]) -> Iterator[Samples]:
    """Its blocks. The channels must be on one timeline, and the loudest by `rms` predict it."""
    hop = fft.next_fast_len(round(_HOP_SECONDS * image.rate), real=True)
    stft, level = Stft(image.rate, 4 * hop, hop), np.float32(rms.max() or 1)
    bins, frames = int(np.count_nonzero(stft.frequencies <= _TOP_HZ)), stft.frames(image.length)
    wpe = Wpe(bins, image.channels, np.argsort(-rms, kind="stable")[:_MOST_PREDICTORS].tolist())
    most = min(_MOST_FRAMES, ceil(_MOST_SAMPLES / (hop * image.channels)))
    size = ceil(frames / ceil(frames / most))
    unfinished = np.zeros((stft.window - hop, image.channels), np.float32)
    for first in range(0, frames, size):
        samples = read_padded(image, *stft.span(first - wpe.context, first + size))
        echo = stft.synthesise(wpe.late_echo(stft.analyse(samples / level, bins))) * level
        echo[: len(unfinished)] += unfinished
        finished, unfinished = np.split(echo, [size * hop])
        start, _ = stft.span(first, first + size)
        yield finished[max(-start, 0) : image.length - start]
