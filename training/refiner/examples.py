"""What `spatial` really makes of simulated scenes, mistakes included, beside the truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from simulation.arrays import RATE
from simulation.turns import FRAME
from training.conversations import HELD_OUT_SEED, Material, draw_talk
from training.crowds import draw_crowd
from unmingle.base.recording import ArrayRecording
from unmingle.dsp.arrays import Images
from unmingle.dsp.kernels.lanes import whole_lanes
from unmingle.dsp.normalisation import Normalised
from unmingle.dsp.whitening import Whitening
from unmingle.schema.options import Options
from unmingle.separation import engine
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.manifest import Manifest
from unmingle.separation.methods.refiner.pieces import Piece, heard
from unmingle.separation.methods.spatial.full_rank import FullRank
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.methods.spatial.model import SpatialModel
from unmingle.separation.talkers.finding import find_talkers
from unmingle.separation.talkers.found import BACKGROUND, Talkers

Halves = NDArray[np.float16]
Array = TypeVar("Array")
"""NumPy's or PyTorch's."""

_TALKS = 0.22
"""This share of the scenes are conversations, each of which gives up to three examples."""
_BLOCK_FRAMES = 160
_FEWEST_FRAMES = 64
_EDGE = 8
"""So many frames at each end of a cut hardly count in its loss."""
_HURRIED = 0.3
"""In this share of the scenes, `spatial` takes fewer steps than it would."""


@dataclass(frozen=True)
class Example:
    """One block, in half precision."""

    model: FullRank
    whitening: Whitening
    band: Band
    truth: Halves
    """(tracks, channels, samples)"""
    contested: NDArray[np.bool_]
    """(frames,): where two tracks or more are heard."""
    usual: NDArray[np.float32]
    """(2, 2, tracks): each one's mean true power and `spatial`'s error, in all and in the highs."""
    in_turns: bool

    @classmethod
    def of(
        cls, model: FullRank, whitening: Whitening, band: Band, truth: Images, in_turns: bool
    ) -> Self:
        images = Piece.of(model, whitening, band, slice(None)).images()
        true, errors = band.signals(truth), band.signals(images - truth)
        usual = np.array([powers(true), powers(errors)], np.float32)
        spectra = model.spectra.view(np.float32).astype(np.float16)
        small = replace(model, spectra=spectra, log_variances=np.float16(model.log_variances))
        small = replace(small, prior_scms=model.scms)
        narrow = Whitening(*(each.astype(np.complex64) for each in vars(whitening).values()))
        contested = heard(images).sum(axis=0) > 1
        return cls(small, narrow, band, np.float16(true), contested, usual, in_turns)

    def cut(self, first: int, frames: int) -> tuple[Piece, NDArray[np.float32]]:
        """So many frames, and the true signals of the piece's tracks."""
        model, stop = self.model, first + frames
        model = replace(
            model,
            spectra=np.float32(model.spectra[..., 2 * first : 2 * stop]).view(np.complex64),
            log_variances=np.float32(model.log_variances[..., first:stop]),
            sounding=model.sounding[:, first:stop],
        )
        piece = Piece.of(model, self.whitening, self.band, slice(None))
        truth = self.truth[..., first * self.band.hop :][..., : self.band.samples(frames)]
        return piece, np.float32(truth[piece.tracks])

    def floor(self, piece: Piece, usual_error: float) -> NDArray[np.float32]:
        """(talkers, 2), to add to the errors' powers. With it, a cut counts little if it is silent,
        or far easier than this share of the block's usual error."""
        true, errors = self.usual[..., piece.tracks[piece.first_talker :]].mT
        return usual_error * errors + 5e-4 * true.mean(axis=0) + 1e-7 * true.max() + 1e-12

    def odds(self, frames: int) -> NDArray[np.float64]:
        """Of each first frame for a cut of so many: by the contested frames in its middle."""
        totals = np.cumsum([0, *self.contested])
        weights = np.square(totals[frames - _EDGE : -_EDGE] - totals[_EDGE : _EDGE - frames])
        return np.asarray(weights / weights.sum())


def powers(signals: Array) -> list[Array]:
    """Each track's mean power, and that through a filter that rises steeply up to 6 kHz."""
    highs = signals
    for _ in range(4):
        highs = highs[..., 1:] - highs[..., :-1]
    return [(signals**2).mean(2).sum(1), (highs**2).mean(2).sum(1) / 144]


def draw_examples(rng: np.random.Generator, material: Material) -> list[Example]:
    """Those of one scene. Tonal sound is never refined, so another is drawn in its place."""
    while not (examples := list(_examples(rng, material))):
        pass
    return examples


def _examples(rng: np.random.Generator, material: Material) -> Iterator[Example]:
    if surveyed := rng.random() < _TALKS:
        talk = draw_talk(int(rng.integers(2 * HELD_OUT_SEED, 2**40)), material)
    else:
        talk = draw_crowd(rng, material.readers)
    mixture, images = talk.mixture, talk.images
    options = Options(sources=len(images), method="spatial")
    audio = Normalised.measure(ArrayRecording(mixture, RATE))
    talkers = find_talkers(audio, options) if surveyed else Talkers.all_at_once(len(images))
    method = Spatial()
    if rng.random() < _HURRIED:
        rounds = int(rng.integers(2, 6))
        method = replace(
            method,
            adaptation=replace(method.adaptation, rounds=rounds),
            gated_adaptation=replace(method.gated_adaptation, rounds=rounds // 2),
        )
    separator = engine.fit(audio, options, talkers, method=method)
    model, stft = separator.model, separator.stft
    if not isinstance(model, SpatialModel):
        return
    band, frames = Band.of(stft.frequencies, Manifest()), whole_lanes(stft.frames(len(mixture)))
    blocks = [slice(0, frames)]
    if talkers.start != "bins" and frames > _BLOCK_FRAMES:
        blocks = list(_busiest(talk.active.sum(axis=0), stft.hop, frames))
    for block in blocks:
        numbers, (start, stop) = np.r_[block], stft.span(block.start, block.stop)
        spectra = model.whitening(stft.read(audio, numbers, len(model.scms)))
        classes, _ = model.classes(spectra, stft.times(numbers))
        if len(tracks := classes.tracks) == 1 or block.stop - block.start < _FEWEST_FRAMES:
            continue
        fitted = model.adaptation(spectra, classes, model.frequencies)
        padded = np.pad(images.mT[..., max(start, 0) : stop], [(0, 0), (0, 0), (max(-start, 0), 0)])
        true = band.images(np.float32(padded / audio.level), block.stop - block.start)
        found = Piece.of(fitted, model.whitening, band, slice(None)).images()
        if found.shape[1] == len(tracks):
            truth = _matched(found, true, np.array(tracks) != BACKGROUND)
            example = Example.of(fitted, model.whitening, band, truth, talkers.start != "bins")
            if example.contested[_EDGE:-_EDGE].any():
                yield example


def _busiest(speaking: NDArray[np.intp], hop: int, frames: int) -> Iterator[slice]:
    """Up to three blocks that don't overlap, by how many speak in each 10 ms."""
    counts = speaking.take(np.arange(frames) * hop // FRAME, mode="clip") ** 2.0
    scores = ndimage.uniform_filter1d(counts, _BLOCK_FRAMES, origin=-_BLOCK_FRAMES // 2)
    scores = scores[: frames - _BLOCK_FRAMES + 1]
    for _ in range(3):
        if scores.any():
            yield slice(first := int(scores.argmax()), first + _BLOCK_FRAMES)
            scores[max(first - _BLOCK_FRAMES, 0) : first + _BLOCK_FRAMES] = 0


def _matched(found: Images, true: Images, talking: NDArray[np.bool_]) -> Images:
    """The true image that is most like each talker's track. The background has the rest."""
    parts = [each.view(np.float32) for each in (found.compress(talking, axis=1), true)]
    order = linear_sum_assignment(np.einsum("fnmt,fkmt->nk", *parts), maximize=True)[1]
    truth = np.empty_like(found)
    truth[:, talking] = true[:, order]
    truth[:, ~talking] = (found.sum(axis=1) - truth[:, talking].sum(axis=1))[:, None]
    return truth
