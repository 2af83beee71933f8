import numpy as np
import pytest

from unmingle.separation.methods.refiner.cuts import cover, stakes
from unmingle.separation.methods.refiner.pieces import heard


@pytest.mark.parametrize("seed", range(20))
def test_each_contested_frame_with_much_at_stake_is_kept_once_and_has_its_context(seed):
    rng = np.random.default_rng(seed)
    frames, size = 16 * rng.integers(1, 20), 16 * rng.integers(2, 7)
    flags = (rng.random((3, frames // 8)) < rng.random()).repeat(8, axis=1)
    times_kept = np.zeros(frames, int)
    for seen, kept in cover(flags, np.full(frames, 100), 1, size, 2):
        times_kept[kept] += 1
        assert seen.stop - seen.start in range(16, size + 1, 16)
        assert 0 <= seen.start <= max(kept.start - 2, 0)
        assert frames >= seen.stop >= min(kept.stop + 2, frames)
    assert times_kept.max() <= 1
    assert times_kept[flags.sum(axis=0) > 1].all()


def test_a_brief_third_track_makes_only_a_short_piece_dearer():
    flags = np.ones((3, 320), bool)
    flags[2, :150] = flags[2, 160:] = False
    [cut] = [each for each in cover(flags, np.ones(320), 0, 160, 2) if flags[2, each.seen].any()]
    assert cut.length == 32


@pytest.mark.parametrize(("overlap", "kept"), [(1, False), (0, True)])
def test_a_faint_contest_is_left_only_beside_a_loud_one(overlap, kept):
    images = np.zeros((64, 2, 2, 320), np.complex64)
    images[:, 0], images[:, 1, :, 50:100], images[:, 1, :, 200:203] = 1, overlap, 0.1
    cuts = cover(heard(images), stakes(images, 0), 0, 160, 2)
    assert any(each.kept.start <= 201 < each.kept.stop for each in cuts) == kept
    assert any(each.kept.start <= 75 < each.kept.stop for each in cuts) == bool(overlap)
