import numpy as np
import pytest

from tests.separation import drawn
from unmingle.dsp.arrays import unit_columns
from unmingle.separation.methods.papers.columns.hierarchical import Hierarchical
from unmingle.separation.methods.papers.columns.ssdc import Ssdc, cluster, single_source_points


def plain_k_means(points, columns, steps):
    magnitudes = np.linalg.norm(points, axis=0)
    for _ in range(steps):
        columns = unit_columns(columns)
        inner = points.conj().T @ columns
        fit = (abs(inner).max(axis=1) ** 2 / magnitudes).sum()
        members = np.eye(columns.shape[1])[abs(inner).argmax(axis=1)]
        columns = (points / magnitudes) @ (inner * members) + 1e-6 * columns
    return fit, unit_columns(columns)


def test_detection_keeps_the_points_that_point_as_the_next_one_does(rng):
    spectra = drawn.spectra(rng, 3, 2, 64)
    points, counts = single_source_points(spectra, 0.3)
    unit = unit_columns(spectra)
    cosines = abs((unit[..., :-1].conj() * unit[..., 1:]).sum(axis=1))
    assert counts.tolist() == [18] * 3
    for f in range(3):
        expected = spectra[f][:, np.sort(np.argsort(-cosines[f])[:18])]
        np.testing.assert_array_equal(points[f], np.pad(expected, [(0, 0), (0, 14)]))


def test_clustering_matches_plain_k_means_from_the_bin_below_and_at_random(rng):
    points, carry = drawn.spectra(rng, 6, 2, 48), drawn.gaussian(rng, 6, 2, 2)
    starts = rng.permuted(np.tile(np.arange(48), (6, 2, 1)), axis=2)[..., :3].copy()
    found = cluster(points, starts, carry, 3)
    for f in range(6):
        begun = [points[f][:, run] for run in starts[f]]
        if f:
            begun[0] = carry[f] @ found[f - 1]
        _, expected = max((plain_k_means(points[f], each, 3) for each in begun), key=lambda r: r[0])
        np.testing.assert_allclose(found[f], expected, atol=1e-4)


@pytest.mark.parametrize("estimator", [Ssdc(), Hierarchical()])
@pytest.mark.parametrize(("channels", "sources"), [(2, 2), (2, 3), (3, 4)])
def test_a_known_mixing_matrix_is_recovered(rng, estimator, channels, sources):
    spectra, mixing, _ = drawn.instantaneous(rng, 20, channels, sources, frames=1024)
    mixture = drawn.whitened(spectra)
    found = estimator(mixture, sources, rng=rng).columns
    assert drawn.column_error_db(mixture.whitening.backward @ found, mixing) < -18


def test_a_bin_with_too_few_pairs_falls_back_on_hierarchical_clustering(rng):
    spectra, mixing, _ = drawn.instantaneous(rng, 4, 2, 3, frames=1024)
    spectra[..., ::2] = 0
    mixture = drawn.whitened(spectra)
    found = Ssdc()(mixture, 3, rng=rng).columns
    np.testing.assert_array_equal(found, Hierarchical()(mixture, 3, rng=rng).columns)
    assert drawn.column_error_db(mixture.whitening.backward @ found, mixing) < -15
