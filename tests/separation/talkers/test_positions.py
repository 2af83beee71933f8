"""Features, likeness and shares, on points drawn from known directions."""

import numpy as np
import pytest
from scipy.optimize import nnls

from unmingle.separation.talkers.directions import CELL, Stretch, as_features
from unmingle.separation.talkers.positions import Likeness, Position
from unmingle.separation.talkers.shares import Projections, non_negative
from unmingle.separation.talkers.solos import linked, solo_frames

BINS, COMPONENTS = 256, 3
HERTZ = np.linspace(0, 4000, BINS)


def complex_normal(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def stretch_of(rng, owners):
    """Each (bins, frames) point lies around the direction of its owner, of whom there are 3."""
    columns = complex_normal(rng, BINS, COMPONENTS, 3)
    owners = np.broadcast_to(owners, (BINS, np.shape(owners)[-1]))
    points = np.take_along_axis(columns, owners[:, None], 2)
    points += 0.7 * complex_normal(rng, *points.shape)
    points = np.complex64(points / np.linalg.norm(points, axis=1, keepdims=True))
    return Stretch(0, points, HERTZ, points, np.full(owners.shape, 100, np.float32))


def test_a_cells_features_are_its_points_weighted_outer_products(rng):
    stretch = stretch_of(rng, np.arange(32) % 3)
    u = stretch.directions
    outer = np.einsum("ft,fit,fjt->ftij", stretch.weights, u, u.conj())
    cells = outer.reshape(BINS, -1, CELL, COMPONENTS, COMPONENTS).sum(axis=2)
    np.testing.assert_allclose(stretch.features, as_features(cells).mT, atol=1e-5)


@pytest.mark.parametrize("frames", [4, 64])
def test_likeness_has_no_bias_from_few_frames(rng, frames):
    stretch = stretch_of(rng, np.repeat([0, 0, 1], 64))
    positions = [Position.of(stretch, first + np.arange(frames)) for first in (0, 64, 128)]
    expected = [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(Likeness.of(positions, HERTZ).overall, expected, atol=0.12)


def test_turns_are_clustered_and_linked(rng):
    owners = np.repeat([0, 1, 2, 0, 1, 0], 48)
    stretch = stretch_of(rng, owners)
    found = [Position.of(stretch, frames) for frames in solo_frames(stretch)]
    positions = linked(found * 2, HERTZ, 64)
    assert [np.median(owners[each.frames]) for each in positions] == [0, 1, 2]


def test_of_too_many_positions_a_rare_one_outlasts_a_mixture(rng):
    stretch = stretch_of(rng, np.repeat([0, 1, 2], [64, 56, 8]))
    frames = np.arange(64), np.arange(64, 120), np.arange(56, 72), np.arange(120, 128)
    positions = linked([Position.of(stretch, each) for each in frames], HERTZ, 3)
    assert [each.frames[0] for each in positions] == [0, 64, 120]


def test_shares_are_those_of_the_points(rng):
    owners = np.tile(np.repeat([0, 1, 0], 64), (BINS, 1))
    owners[:, 128:] = rng.random((BINS, 64)) < 0.3
    stretch = stretch_of(rng, owners)
    positions = [Position.of(stretch, first + np.arange(64)) for first in (0, 64)]
    shares = Projections.of(stretch, positions).shares(
        Likeness.of(positions, HERTZ).overall, [0, 1]
    )
    means = shares.reshape(2, 3, -1).mean(axis=2)
    np.testing.assert_allclose(means, [[1, 0, 0.7], [0, 1, 0.3]], atol=0.06)


def test_non_negative_least_squares_agrees_with_scipy(rng):
    basis, targets = rng.normal(size=(30, 5)), rng.normal(size=(30, 8))
    expected = np.transpose([nnls(basis, each)[0] for each in targets.T])
    np.testing.assert_allclose(
        non_negative(basis.T @ basis, basis.T @ targets), expected, atol=1e-6
    )
