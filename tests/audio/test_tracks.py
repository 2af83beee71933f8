import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from unmingle.audio.tracks import FileTrack
from unmingle.base.recording import ArrayRecording
from unmingle.base.views import Stack

SAMPLES = np.arange(60000, dtype=np.float32).reshape(-1, 3)


def test_threads_can_share_a_file_track():
    with tempfile.TemporaryFile() as file, ThreadPoolExecutor(4) as pool:
        track = FileTrack(file, 8000, 3)
        track.append(SAMPLES)
        parts = pool.map(lambda start: track.read(start, start + 20), range(0, len(SAMPLES), 20))
        np.testing.assert_array_equal(np.concatenate(list(parts)), SAMPLES)
        assert track.read(5, 5).shape == (0, 3)


def test_a_stack_pads_its_shorter_parts():
    stack = Stack([ArrayRecording(SAMPLES[:100, :1], 8000), ArrayRecording(SAMPLES[:, 1:], 8000)])
    expected = SAMPLES.copy()
    expected[100:, 0] = 0
    assert (stack.length, stack.channels) == SAMPLES.shape
    for start, stop in [(0, 50), (90, 110), (200, len(SAMPLES))]:
        np.testing.assert_array_equal(stack.read(start, stop), expected[start:stop])


def test_silence_reads_back_as_zeros_and_takes_no_room():
    silence = np.zeros((2**20, 3), np.float32)
    with tempfile.TemporaryFile() as file:
        track = FileTrack(file, 8000, 3)
        for block in (silence, SAMPLES, silence):
            track.append(block)
        expected = np.concatenate([silence, SAMPLES, silence])
        np.testing.assert_array_equal(track.read(0, track.length), expected)
        assert 512 * os.fstat(file.fileno()).st_blocks < silence.nbytes
