"""Carries images from the common timeline back to each file's own, a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from scipy import ndimage

from unmingle.audio.tracks import FileTrack
from unmingle.base.recording import BLOCK, Recording, Samples, read_padded
from unmingle.dsp.consistency import enforce_mixture_consistency
from unmingle.dsp.resampling import REACH
from unmingle.sync.parts import Part

_POWER_SECONDS = 0.01


def on_own_timelines(
    blocks: Iterable[Samples], parts: Sequence[Part], folder: Path | None
) -> Iterator[Samples]:
    """Both take and give (sources, samples, channels).

    Images may have to wait for minutes on a late file's, so they wait in nameless scratch files.
    """
    length = max(part.recording.length for part in parts)
    edges = np.cumsum([part.recording.channels for part in parts])[:-1]
    tracks: list[FileTrack] = []
    start = 0

    def needed(stop: int) -> float:
        return max(part.common_sample(stop) for part in parts) + REACH + 1

    def block_from(start: int) -> Samples:
        stop = min(start + BLOCK, length)
        images = [_images(*each, start, stop) for each in zip(tracks, parts, strict=True)]
        return np.concatenate(images, axis=2)

    with ExitStack() as stack:
        for block in blocks:
            tracks = tracks or [
                FileTrack(
                    stack.enter_context(TemporaryFile(dir=folder)),
                    part.recording.rate,
                    len(block) * part.recording.channels,
                )
                for part in parts
            ]
            for track, images in zip(tracks, np.split(block, edges, axis=2), strict=True):
                track.append(images.transpose(1, 0, 2).reshape(-1, track.channels))
            while start < length and needed(start + BLOCK) <= tracks[0].length:
                yield block_from(start)
                start += BLOCK
        yield from map(block_from, range(start, length, BLOCK))


def _images(track: Recording, part: Part, start: int, stop: int) -> Samples:
    """Those in one part's channels, which are silent after its end."""
    own = part.recording
    sources, count = track.channels // own.channels, min(stop, own.length) - start
    images = np.zeros((sources, own.channels, stop - start), np.float32)
    if count > 0:
        samples = part.from_common(track).read(start, start + count)
        images[..., :count] = samples.T.reshape(sources, -1, count)
        if not part.clock.whole:
            match_channels(images[..., :count], read_padded(own, start, start + count).T, own.rate)
    return images.mT


def recent_shares(images: Samples, rate: int) -> Samples:
    """Each one's share of the recent power of (sources, channels, samples) images."""
    size = round(_POWER_SECONDS * rate) | 1
    powers = ndimage.uniform_filter1d(np.square(images, dtype=np.float64), size)
    np.maximum(powers, np.finfo(np.float64).tiny, out=powers)
    return np.asarray(powers / powers.sum(axis=0), np.float32)


def match_channels(images: Samples, whole: Samples, rate: int) -> None:
    """Make (sources, channels, samples) images sum to `whole`, by their recent power, in place.

    Where the file is digitally silent, what spilled there is taken out.
    """
    size, shares = round(_POWER_SECONDS * rate) | 1, recent_shares(images, rate)
    # Each channel has shares of its own, as a bin does.
    enforce_mixture_consistency(
        images.swapaxes(0, 1)[:, :, None], whole[:, None], shares.swapaxes(0, 1)
    )
    if np.count_nonzero(whole == 0) >= size:
        images *= ndimage.minimum_filter1d(ndimage.maximum_filter1d(whole != 0, size), size)
