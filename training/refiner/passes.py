"""The chain of passes over one piece, as `refiner.py` runs it, with gradients."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from training.refiner.adjoints import Filtered, rewindowed, to_images, to_planes
from training.refiner.network import Level, Network
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.manifest import Manifest
from unmingle.separation.methods.refiner.pieces import Piece


def _levels(fine: int, middle: int, coarse: int) -> list[Level]:
    return [Level((2, 2), fine, 1, 1), Level((2, 2), middle, 1, 2), Level((4, 2), coarse, 2, 0)]


_LEVELS = (_levels(48, 80, 112), _levels(80, 112, 144))


class Passes(nn.Module):
    def __init__(self, manifest: Manifest, levels: Sequence[list[Level]] = _LEVELS) -> None:
        super().__init__()
        self.manifest = manifest
        self.networks = nn.ModuleDict(
            (each.name, Network(own, with_model=each.window is None))
            for each, own in zip(manifest.passes, levels, strict=True)
        )

    def forward(self, piece: Piece) -> Iterator[Tensor]:
        """`spatial`'s images, and those after each pass."""
        images = torch.from_numpy(piece.images())
        yield images
        seen, talkers = map(torch.from_numpy, piece.audible(images.numpy()))
        sounding, (bins, tracks, _, frames) = torch.from_numpy(piece.sounding)[seen], images.shape
        cues = torch.from_numpy(piece.cues(talkers.numpy()))
        changes, means = torch.zeros(tracks, bins, frames), torch.zeros_like(images)
        for each in self.manifest.passes:
            network = self.networks[each.name]
            own = images if len(seen) == tracks else images[:, seen]
            if each.window is None:
                added, more = network(to_planes(own, len(talkers)), cues)
                added, changes = to_images(added, len(seen)), changes.index_add(0, talkers, more)
            else:
                band = Band(each.window // 2)
                count = band.frames(piece.band.samples(frames), self.manifest.frames_multiple)
                planes = to_planes(rewindowed(own, piece.band, band, count), len(talkers))
                added = rewindowed(
                    to_images(network(planes)[0], len(seen)), band, piece.band, frames
                )
            added = added if sounding.all() else added * sounding[:, None]
            means = means + added if len(seen) == tracks else means.index_add(1, seen, added)
            yield (images := Filtered.apply(means, changes, piece))
            means = images
