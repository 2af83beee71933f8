import numpy as np
import pytest

from unmingle.separation.methods.refiner.cuts import cover


@pytest.mark.parametrize("seed", range(20))
def test_each_contested_frame_is_kept_once_and_has_its_context(seed):
    rng = np.random.default_rng(seed)
    frames, size = 16 * rng.integers(1, 20), 16 * rng.integers(2, 7)
    heard = (rng.random((3, frames // 8)) < rng.random()).repeat(8, axis=1)
    times_kept = np.zeros(frames, int)
    for seen, kept in cover(heard, 1, size, 2):
        times_kept[kept] += 1
        assert seen.stop - seen.start in range(16, size + 1, 16)
        assert 0 <= seen.start <= max(kept.start - 2, 0)
        assert frames >= seen.stop >= min(kept.stop + 2, frames)
    assert times_kept.max() <= 1
    assert times_kept[heard.sum(axis=0) > 1].all()


def test_a_brief_third_track_makes_only_a_short_piece_dearer():
    heard = np.ones((3, 320), bool)
    heard[2, :150] = heard[2, 160:] = False
    [cut] = [each for each in cover(heard, 0, 160, 2) if heard[2, each.seen].any()]
    assert cut.length == 32
