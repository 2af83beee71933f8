"""Carries images from the common timeline back to each file's own, a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from scipy import ndimage

from unmingle.audio.tracks import FileTrack
from unmingle.base.recording import BLOCK, Recording, Samples, read_padded
from unmingle.dsp.clock import Clock
from unmingle.dsp.consistency import enforce_mixture_consistency
from unmingle.dsp.resampling import REACH, Resampled

_POWER_SECONDS = 0.01


def on_own_timelines(
    blocks: Iterable[Samples],
    files: Sequence[Recording],
    clocks: Sequence[Clock],
    folder: Path | None,
) -> Iterator[Samples]:
    """Both take and give (sources, samples, channels). Clocks go from the common timeline.

    Images may have to wait for minutes on a late file's, so they wait in nameless scratch files.
    """
    length = max(file.length for file in files)
    edges = np.cumsum([file.channels for file in files])[:-1]
    back = [clock.inverse() for clock in clocks]
    tracks: list[FileTrack] = []
    start = 0

    def needed(stop: int) -> float:
        ends = (clock.at(min(stop, file.length)) for file, clock in zip(files, back, strict=True))
        return max(ends) + REACH + 1

    def block_from(start: int) -> Samples:
        stop = min(start + BLOCK, length)
        parts = [_part(*each, start, stop) for each in zip(tracks, files, back, strict=True)]
        return np.concatenate(parts, axis=2)

    with ExitStack() as stack:
        for block in blocks:
            tracks = tracks or [
                FileTrack(
                    stack.enter_context(TemporaryFile(dir=folder)),
                    file.rate,
                    len(block) * file.channels,
                )
                for file in files
            ]
            for track, part in zip(tracks, np.split(block, edges, axis=2), strict=True):
                track.append(part.transpose(1, 0, 2).reshape(-1, track.channels))
            while start < length and needed(start + BLOCK) <= tracks[0].length:
                yield block_from(start)
                start += BLOCK
        yield from map(block_from, range(start, length, BLOCK))


def _part(track: Recording, file: Recording, back: Clock, start: int, stop: int) -> Samples:
    """The images in one file's channels, which are silent after its end."""
    sources, count = track.channels // file.channels, min(stop, file.length) - start
    images = np.zeros((sources, file.channels, stop - start), np.float32)
    if count > 0:
        resampled = Resampled(track, back, file.length)
        images[..., :count] = resampled.read(start, start + count).T.reshape(sources, -1, count)
        if not resampled.exact:
            match_channels(
                images[..., :count], read_padded(file, start, start + count).T, file.rate
            )
    return images.mT


def match_channels(images: Samples, whole: Samples, rate: int) -> None:
    """Make (sources, channels, samples) images sum to `whole`, by their recent power, in place.

    Where the file is digitally silent, what spilled there is taken out.
    """
    size = round(_POWER_SECONDS * rate) | 1
    powers = ndimage.uniform_filter1d(np.square(images, dtype=np.float64), size)
    np.maximum(powers, np.finfo(np.float64).tiny, out=powers)
    shares = (powers / powers.sum(axis=0)).astype(np.float32)
    # Each channel has shares of its own, as a bin does.
    enforce_mixture_consistency(
        images.swapaxes(0, 1)[:, :, None], whole[:, None], shares.swapaxes(0, 1)
    )
    if np.count_nonzero(whole == 0) >= size:
        images *= ndimage.minimum_filter1d(ndimage.maximum_filter1d(whole != 0, size), size)
