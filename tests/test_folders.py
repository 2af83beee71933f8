import signal
from pathlib import Path

import pytest

from unmingle.folders import FolderError, drafting

NAMES = ["metrics.json", "source_1.wav", "source_2.wav"]


def fill(folder, text, meanwhile=lambda: None, **settings):
    with drafting(folder, **settings) as draft:
        for name in NAMES:
            (draft / name).write_text(text)
        meanwhile()


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_ctrl_c_waits_until_every_result_is_in_place(tmp_path, monkeypatch, request):
    fill(tmp_path, "old")
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    replace = Path.replace

    def interrupted(path, target):
        signal.raise_signal(signal.SIGINT)
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fill(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == dict.fromkeys(NAMES, "new")


def test_results_that_appear_meanwhile_are_kept(tmp_path):
    with pytest.raises(FolderError):
        fill(tmp_path, "slow", meanwhile=lambda: fill(tmp_path, "quick"))
    assert contents(tmp_path) == dict.fromkeys(NAMES, "quick")
