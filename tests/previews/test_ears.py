from types import SimpleNamespace

import pytest

from unmingle.previews.ears import choose_ears


@pytest.mark.parametrize(
    ("microphones", "delays", "moves", "ears"),
    [
        ([None, None], [0, 1, 1, 1], False, [(0, 3)] * 3),
        ([None, None], [None, 0, 1, None], False, [(1, 2)] * 3),
        ([3, 3], [0, 1, 1, 1], True, [(2, 2)] * 3),
        ([4, 2], [0, 1, 1, 1], False, [(0, 3), (3, 3), (1, 1)]),
        ([4, 2], [0, 1, 1, 1], True, [(0, 1)] * 3),
        ([None, None], [None, None, 0, 1], True, [(2, 3)] * 3),
    ],
)
def test_tracks_are_heard_at_live_microphones_on_one_clock(microphones, delays, moves, ears):
    sources = [SimpleNamespace(microphone=each, delays_ms=delays) for each in microphones]
    two_stereo_files = SimpleNamespace(moves=moves, files=[SimpleNamespace(channels=2)] * 2)
    assert choose_ears(sources, two_stereo_files) == ears
