import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from tests.separation import drawn
from unmingle.separation.methods.spatial.method import Spatial
from unmingle.separation.permutation.search import Search
from unmingle.separation.talkers.found import Talkers

BINS = 129


def fitted(rng, images, method=None):
    excerpts, talkers = drawn.excerpts(images.sum(axis=1)), Talkers.all_at_once(images.shape[1])
    return (method or Spatial()).fit(excerpts, talkers, rng=rng)


def applied(model, block):
    return model.apply(block, np.arange(block.shape[2]) / 16).images


def matched(found, images):
    """The one order for all bins that suits the images best, and each source's SDR in it."""
    errors = (abs(images[:, :, None] - found[:, None]) ** 2).sum(axis=(0, 3, 4))
    ratios = 10 * np.log10((abs(images) ** 2).sum(axis=(0, 2, 3))[:, None] / errors)
    places = linear_sum_assignment(ratios, maximize=True)
    return places[1], ratios[places]


@pytest.mark.parametrize(("channels", "sources"), [(2, 2), (2, 3), (4, 2), (3, 4), (4, 6), (8, 8)])
def test_a_drawn_model_is_recovered_in_one_order(rng, channels, sources):
    covariances = drawn.covariances(rng, BINS, channels, sources, echo=0.02)
    images, _ = drawn.full_rank(rng, covariances, 256)
    model = fitted(rng, images)
    order, ratios = matched(applied(model, images.sum(axis=1)), images)
    assert ratios.min() > 4
    assert ratios.mean() > 6
    likeness = np.einsum("fnij,fkji->fnk", covariances, model.covariances[:, order]).real
    assert (likeness.argmax(axis=2) == np.arange(sources)).mean() > 0.95
    assert np.median(np.einsum("fnn->fn", likeness)) > 0.6


def test_the_columns_are_the_covariances_principal_directions(rng):
    model = fitted(rng, drawn.full_rank(rng, drawn.covariances(rng, BINS, 3, 2), 128)[0])
    principal = np.linalg.eigh(model.covariances)[1][..., -1]
    np.testing.assert_allclose(abs(np.vecdot(principal, model.columns.mT)), 1, atol=1e-4)


def test_tying_mends_stray_bins_that_the_aligner_got_wrong(rng):
    def careless(cues, *, rng, progress):
        orders = Search()(cues, rng=rng)
        orders[5::10] = orders[5::10, [1, 2, 0]]
        return orders

    images, _ = drawn.full_rank(rng, drawn.covariances(rng, BINS, 2, 3, echo=0.02), 256)
    usual, mended = (
        matched(applied(fitted(rng, images, method), images.sum(axis=1)), images)[1].mean()
        for method in (Spatial(), Spatial(careless))
    )
    assert mended > usual - 0.5


def test_applying_leaves_the_model_and_the_block_as_they_were(rng):
    images, _ = drawn.full_rank(rng, drawn.covariances(rng, BINS, 2, 3), 64)
    model, block = fitted(rng, images), images.sum(axis=1)
    np.testing.assert_array_equal(applied(model, block), applied(model, block))
    np.testing.assert_array_equal(block, images.sum(axis=1))
