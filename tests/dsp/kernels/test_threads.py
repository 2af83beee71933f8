import threading

import pytest

from unmingle.dsp.kernels.threads import in_blocks


def test_results_come_in_order():
    assert in_blocks(lambda block: block, 5, 2) == [slice(0, 2), slice(2, 4), slice(4, 5)]


def test_a_cancel_drops_the_blocks_not_yet_begun(monkeypatch):
    monkeypatch.setenv("UNMINGLE_THREADS", "1")
    begun, canceled = [], threading.Event()

    def work(block):
        begun.append(block)
        if block.start:
            canceled.wait()

    def cancel(stage, fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_blocks(work, 100, 1, progress=cancel)
    canceled.set()
    in_blocks(lambda block: None, 1)
    assert len(begun) <= 2
