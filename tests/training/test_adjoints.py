"""The gradients through the product's transforms and filter, against finite differences."""

import numpy as np
import pytest

from tests.separation import drawn, voices
from unmingle.dsp.stft import Stft
from unmingle.separation.methods.refiner.band import Band
from unmingle.separation.methods.refiner.manifest import Manifest
from unmingle.separation.methods.refiner.pieces import Piece
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.talkers.found import Talkers

torch = pytest.importorskip("torch")
adjoints = pytest.importorskip("training.refiner.adjoints")
torch.set_num_threads(1)

FRAMES = 32


@pytest.fixture(scope="module", params=[(3, 2), (2, 5)], ids=str)
def piece(request):
    """Its sound stops short of the band's top."""
    (sources, channels), rng = request.param, np.random.default_rng(0)
    stft = Stft(voices.RATE, 2048, 512)
    mixture = voices.conversation(rng, channels, sources, seconds=2).sum(axis=0)
    block = np.ascontiguousarray(stft.of(mixture / mixture.std())[:900, :, :FRAMES])
    excerpts = drawn.excerpts(block, stft.frequencies[:900])
    model = Spatial().fit(excerpts, Talkers.all_at_once(sources), rng=rng)
    band = Band.of(stft.frequencies, Manifest())
    return Piece.of(model.adapt(block), model.whitening, band, slice(None))


def slopes(function, inputs):
    """Along the gradient of a random projection: by that gradient, and by a difference."""
    torch.manual_seed(0)
    outputs = function(inputs := inputs.clone().requires_grad_())
    weights = torch.randn_like(outputs)
    [gradient] = torch.autograd.grad(outputs, inputs, weights)
    step = 0.01 * inputs.detach().abs().mean() * gradient.sgn()
    change = function(inputs.detach() + step) - function(inputs.detach() - step)
    pairs = (gradient, step), (weights, change / 2)
    return [(one.conj() * other).real.double().sum().item() for one, other in pairs]


@pytest.mark.parametrize("name", ["means", "changes", "signals", "rewindowed", "planes"])
def test_the_gradient_is_the_slope(piece, name):
    images, short = torch.from_numpy(piece.images()), Band(384)
    changes = torch.randn(images.shape[1], len(images), FRAMES)
    frames = short.frames(piece.band.samples(FRAMES), 16)
    function, inputs = {
        "means": (lambda x: adjoints.Filtered.apply(x, changes, piece), images / 2),
        "changes": (lambda x: adjoints.Filtered.apply(images / 2, x, piece), changes),
        "signals": (lambda x: adjoints.signals(x, piece.band), images),
        "rewindowed": (lambda x: adjoints.rewindowed(x, piece.band, short, frames), images),
        "planes": (lambda x: adjoints.to_images(adjoints.to_planes(x, 3).square(), 3), images),
    }[name]
    by_gradient, by_difference = slopes(function, inputs)
    assert by_gradient > 0
    assert by_gradient == pytest.approx(by_difference, rel=0.01)
