import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.separation import drawn
from unmingle.separation.permutation.activity import standardised
from unmingle.separation.permutation.applying import identity, permuted
from unmingle.separation.permutation.sawada import Sawada, match_neighbours
from unmingle.separation.permutation.score import Score, ScoreConfig
from unmingle.separation.permutation.search import Search, weakest_cuts
from unmingle.separation.stages import Cues

BINS = 513
FREQUENCIES = drawn.frequencies(BINS)


def cues_of(shares, shuffles, seconds=None, frequencies=FREQUENCIES):
    """With no `seconds`, the sources' delays are all alike."""
    seconds = np.zeros((shares.shape[1], 2)) if seconds is None else seconds
    covariances = drawn.delayed(frequencies, seconds)
    return Cues(permuted(shares, shuffles), permuted(covariances, shuffles), frequencies)


def share_right(shuffles, permutations):
    """The share of the bins that have the commonest order."""
    _, counts = np.unique(permuted(shuffles, permutations), axis=0, return_counts=True)
    return counts.max() / len(permutations)


@pytest.mark.parametrize("sources", [1, 2, 3, 6, 7, 8])
def test_a_known_order_is_recovered(rng, sources):
    shuffles = drawn.permutations(rng, BINS, sources)
    cues = cues_of(drawn.shares(rng, BINS, sources, 248), shuffles)
    assert share_right(shuffles, Search()(cues, rng=rng)) == 1


def test_activity_may_drift_until_the_top_is_nothing_like_the_bottom(rng):
    """That defeats one centroid a source, which is all that the papers' aligner has at first."""
    levels = np.cumsum(rng.normal(size=(BINS + 160, 3, 128)), axis=0)
    powers = np.exp(0.2 * (levels[160:] - levels[:-160])) * rng.exponential(size=(BINS, 3, 128))
    shuffles = drawn.permutations(rng, BINS, 3)
    cues = cues_of((powers / powers.sum(axis=1, keepdims=True)).astype(np.float32), shuffles)
    assert share_right(shuffles, Search()(cues, rng=rng)) == 1
    assert share_right(shuffles, Sawada()(cues, rng=rng)) < 0.9


def test_delays_join_bands_whose_activity_has_nothing_in_common(rng):
    shares = np.concatenate([drawn.shares(rng, BINS // 3, 3, 512) for _ in range(3)])
    shuffles = drawn.permutations(rng, BINS, 3)
    cues = cues_of(shares, shuffles, np.outer([-0.002, 0.0003, 0.0017], [0, 1]))
    assert share_right(shuffles, Search()(cues, rng=rng)) > 0.98


def test_the_order_carries_across_silent_bins(rng):
    shares, shuffles = drawn.shares(rng, BINS, 3), drawn.permutations(rng, BINS, 3)
    shares[250:280] = 0
    permutations, sounding = Search()(cues_of(shares, shuffles), rng=rng), shares.any(axis=(1, 2))
    assert share_right(shuffles[sounding], permutations[sounding]) == 1


@pytest.mark.parametrize("band_hz", [(0, 100), (1500, 3000), (5000, 6000)])
def test_an_order_grows_from_any_band(rng, band_hz):
    shuffles = drawn.permutations(rng, BINS, 3)
    score = Score.of(cues_of(drawn.shares(rng, BINS, 3), shuffles), ScoreConfig())
    assert share_right(shuffles, Search().grow(score, FREQUENCIES, band_hz, rng)) == 1


@pytest.mark.parametrize("sources", [2, 3, 8])
@pytest.mark.parametrize("cuts", [[300], [40, 200], [25, 90, 170, 400]])
def test_climbing_mends_whole_bands_that_are_swapped(rng, cuts, sources):
    bands = np.searchsorted(cuts, np.arange(BINS), side="right")
    shuffles = (identity(BINS, sources) + bands[:, None]) % sources
    score = Score.of(cues_of(drawn.shares(rng, BINS, sources, 256), shuffles), ScoreConfig())
    assert share_right(shuffles, Search().climb(score, identity(BINS, sources), rng)) == 1


def test_a_cut_falls_where_two_sources_swap(rng):
    shares = drawn.shares(rng, BINS, 3)
    shares[333:] = shares[333:, [1, 0, 2]]
    edges = weakest_cuts(standardised(shares), identity(BINS, 3), 64)
    assert {0, 333, BINS} <= set(edges)
    assert (np.diff(edges) > 0).all()


@pytest.mark.parametrize("bins", [2, 5, 8, 9, 14, 15, 16, 32])
def test_a_few_bins_are_aligned_too(rng, bins):
    shuffles = drawn.permutations(rng, bins, 3)
    cues = cues_of(drawn.shares(rng, bins, 3), shuffles, frequencies=FREQUENCIES[:bins])
    assert share_right(shuffles, Search()(cues, rng=rng)) == 1


def test_many_frames_need_no_large_stack(rng):
    """A short hop gives this many, and some systems give a thread only this much."""

    def align(frames):
        shuffles = drawn.permutations(rng, 16, 8)
        cues = cues_of(drawn.shares(rng, 16, 8, frames), shuffles, frequencies=FREQUENCIES[:16])
        score = Score.of(cues, ScoreConfig())
        permutations = Search().climb(
            score, Search().grow(score, cues.frequencies, (0, 100), rng), rng
        )
        match_neighbours(score.activity, permutations, 1)
        return share_right(shuffles, permutations)

    align(16)  # The compiler does need a large one.
    usual = threading.stack_size(2**19)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(align, 2**15).result() == 1
    finally:
        threading.stack_size(usual)
