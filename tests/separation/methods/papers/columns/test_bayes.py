from itertools import combinations

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import unmingle
from tests.separation import drawn
from unmingle.dsp.arrays import unit_columns
from unmingle.separation.methods.papers.columns.bayes import Bayes, mean_columns
from unmingle.separation.stages import MixingEstimate


def plain_log_likelihood(points, columns, c, beta, volumes):
    """For a stack of mixing matrices."""
    channels, sources = columns.shape[-2:]
    peaks = []
    for subset in combinations(range(sources), channels):
        square = columns[..., subset]
        gram = square if volumes == "exact" else columns
        volume = -np.linalg.slogdet(gram @ gram.conj().mT).logabsdet[..., None]
        peaks.append(volume - beta * (abs(np.linalg.solve(square, points)) ** c).sum(axis=-2))
    return logsumexp(peaks, axis=0).sum(axis=-1)


def from_the_prior(rng, c, beta, *shape):
    magnitudes = rng.gamma(2 / c, 1 / beta, shape) ** (1 / c)
    return magnitudes * np.exp(2j * np.pi * rng.random(shape))


@pytest.mark.parametrize("volumes", ["exact", "equal"])
@pytest.mark.parametrize(("channels", "sources"), [(1, 1), (2, 2), (2, 3), (3, 4), (4, 6)])
def test_the_updated_likelihood_matches_a_plain_one_at_every_sweep(rng, channels, sources, volumes):
    points, start = drawn.spectra(rng, channels, 40), drawn.gaussian(rng, channels, sources)
    chain = Bayes(sweeps=30, c=0.6, beta=5, volumes=volumes).chain(points, start, rng)
    assert chain.acceptance > 0.1
    expected = plain_log_likelihood(points, chain.samples, 0.6, 5, volumes)
    np.testing.assert_allclose(chain.log_likelihoods, expected, rtol=1e-4)


@pytest.mark.parametrize("volumes", ["exact", "equal"])
def test_one_free_column_has_the_mean_that_integration_gives(rng, volumes):
    mixing = drawn.columns(rng, 1, 2, 3)[0]
    points = (mixing @ from_the_prior(rng, 0.5, 4, 3, 6)).astype(np.complex64)
    theta, phi = np.meshgrid((np.arange(150) + 0.5) * np.pi / 300, np.arange(300) * np.pi / 150)
    grid = np.stack([np.cos(theta), np.exp(1j * phi) * np.sin(theta)], axis=-1).reshape(-1, 2)
    candidates = np.tile(mixing, (len(grid), 1, 1))
    candidates[..., 0] = grid
    area = np.log(np.sin(2 * theta)).ravel()
    posterior = softmax(plain_log_likelihood(points, candidates, 0.5, 4, volumes) + area)
    expected = (grid.T * posterior) @ grid.conj()
    assert 0.6 < np.linalg.eigvalsh(expected)[-1] < 0.95  # Neither flat nor a single point.

    sampler = Bayes(sweeps=200_000, step=0.4, decay=1, c=0.5, beta=4, volumes=volumes)
    free = sampler.chain(points, mixing, rng, held=[1, 2]).samples[..., 0]
    np.testing.assert_allclose(free.T @ free.conj() / len(free), expected, atol=0.01)


@pytest.mark.parametrize(("channels", "sources"), [(2, 3), (3, 4)])
def test_a_known_matrix_is_recovered_from_a_wrong_start(rng, channels, sources):
    """The step must fall slowly. In 1000 sweeps, about one (3, 4) chain in 25 ends in a local
    optimum, far less likely than the truth."""
    spectra, mixing, _ = drawn.instantaneous(rng, 8, channels, sources, frames=1024)
    mixture = drawn.whitened(spectra)
    start = MixingEstimate(unit_columns(drawn.gaussian(rng, *mixing.shape)))
    sampler = Bayes(sweeps=4000, step=0.5, decay=0.01, burn_in=0.8, start=lambda *_, **__: start)
    found = sampler(mixture, sources, rng=rng).columns
    backward = mixture.whitening.backward
    assert drawn.column_error_db(backward @ start.columns, mixing) > -10
    assert drawn.column_error_db(backward @ found, mixing) < -35


def test_the_mean_is_right_where_the_phase_wraps():
    phases = np.array([np.pi - 0.1, -np.pi + 0.1])
    samples = np.stack([np.ones(2), np.exp(1j * phases)], axis=1)[..., None] / np.sqrt(2)
    column = mean_columns(samples)[:, 0]
    assert column[1] / column[0] == pytest.approx(-1)


def test_the_metrics_tell_how_the_sampler_ran(rng):
    mixture = drawn.scene(rng, 2, 3, seconds=2).sum(axis=0)
    sampler = unmingle.separate(mixture, 8000, 3, "bayes", sweeps=150).metrics.sampler
    assert 0.05 < sampler.acceptance_rate < 0.95
    assert (sampler.sweeps[0], sampler.sweeps[-1], len(sampler.log_likelihoods)) == (1, 150, 100)
    assert sampler.log_likelihoods[-1] > sampler.log_likelihoods[0]


def test_it_can_be_canceled_between_bins(rng, monkeypatch):
    monkeypatch.setattr("unmingle.dsp.kernels.threads._REPORT_SECONDS", 0)
    fractions = []

    def cancel(stage, fraction):
        if stage == "sampling":
            fractions.append(fraction)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Bayes()(drawn.whitened(drawn.spectra(rng, 100, 2, 64)), 3, rng=rng, progress=cancel)
    [fraction] = fractions
    assert fraction < 1
