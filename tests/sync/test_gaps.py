import numpy as np
import pytest

from tests.sync.recorders import files
from unmingle.sync.gaps import Gaps

OWN = np.arange(1, 11)[:, None]


def test_silence_goes_before_the_sample_that_a_drop_names():
    filled = Gaps(((0, 1), (3, 2), (10, 1))).fill(*files(OWN))
    assert filled.read(0, filled.length).ravel().tolist() == [0, 1, 2, 3, 0, 0, *range(4, 11), 0]


@pytest.mark.parametrize("seed", range(10))
def test_any_stretch_is_cut_back_to_what_was_filled(seed):
    rng = np.random.default_rng(seed)
    gaps = Gaps(tuple(sorted(map(tuple, rng.integers(1, 10, (3, 2)).tolist()))))
    start, stop = sorted(rng.integers(11, size=2).tolist())
    cut = gaps.cut(gaps.fill(*files(OWN)))
    assert cut.length == len(OWN)
    np.testing.assert_array_equal(cut.read(start, stop), OWN[start:stop])


def test_gaps_of_the_filled_recording_add_to_its_own():
    first, further = Gaps(((2, 3),)), Gaps(((1, 1), (9, 2)))
    twice, once = further.fill(first.fill(*files(OWN))), (first + further).fill(*files(OWN))
    np.testing.assert_array_equal(once.read(0, once.length), twice.read(0, twice.length))
