import signal
from pathlib import Path

import pytest

from unmingle.output.folders import FolderError, drafting, possible_tracks
from unmingle.schema.options import Options

RELEASED = Path(__file__).with_name("metrics-0.1.0.json").read_text()
"""As version 0.1.0 wrote it, for two sources in FLAC."""


def results(text, suffix="flac"):
    names = [f"source_1.{suffix}", f"source_2.{suffix}", "mixing.npz", "speakers.rttm"]
    metrics = RELEASED.replace('"format": "flac"', f'"format": "{suffix}"')
    return dict.fromkeys(names, text) | {"metrics.json": metrics}


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)


def fill(folder, files, meanwhile=lambda: None, **settings):
    with drafting(folder, **settings) as draft:
        write(draft, files)
        meanwhile()


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_only_what_the_metrics_list_is_removed(tmp_path):
    mine = dict.fromkeys(["source_3.flac", "source_3.wav", "source_01.flac", "notes.txt"], "mine")
    write(tmp_path, results("old") | mine)
    fill(tmp_path, results("new", "wav"), overwrite=True)
    assert contents(tmp_path) == results("new", "wav") | mine


@pytest.mark.parametrize("overwrite", [False, True])
def test_images_of_another_format_are_not_in_the_way(tmp_path, overwrite):
    write(tmp_path, true_images := {"source_1.flac": "true", "source_2.flac": "true"})
    fill(
        tmp_path,
        results("new", "wav"),
        overwrite=overwrite,
        expected=possible_tracks(Options(sources=2)),
    )
    assert contents(tmp_path) == results("new", "wav") | true_images


@pytest.mark.parametrize(
    "before",
    [
        {"source_2.wav": "mine"},
        {"speakers.rttm": "my own labels"},
        {"metrics.json": '{"loss": 0.1}'},
        results("old", "wav") | {"metrics.json": RELEASED[:100]},
        results("old") | {"source_2.wav": "mine"},
    ],
    ids=["image", "report", "another program's metrics", "damaged metrics", "beside results"],
)
@pytest.mark.parametrize("sources", [2, "auto", None])
def test_no_other_file_is_replaced(tmp_path, before, sources):
    write(tmp_path, before)
    options, worked = sources and Options(sources=sources), []
    with pytest.raises(FolderError, match="is in the way"):
        fill(
            tmp_path,
            results("new", "wav"),
            lambda: worked.append(True),
            overwrite=True,
            expected=possible_tracks(options) if options else [],
        )
    assert contents(tmp_path) == before
    assert not (options and worked)


def test_a_folder_or_a_dangling_link_is_not_replaced(tmp_path):
    write(tmp_path, results("old"))
    (tmp_path / "source_1.wav").symlink_to("on/an/unplugged/disk")
    with pytest.raises(FolderError, match=r"source_1\.wav is in the way"):
        fill(tmp_path, results("new", "wav"), overwrite=True)
    (tmp_path / "source_2.flac").unlink()
    (tmp_path / "source_2.flac").mkdir()
    with pytest.raises(FolderError, match=r"source_2\.flac is in the way"):
        fill(tmp_path, results("new"), overwrite=True)
    assert (tmp_path / "source_1.flac").read_text() == "old"


def test_an_earlier_result_that_is_an_input_is_not_removed(tmp_path):
    (folder := tmp_path / "out").mkdir()
    write(folder, results("old"))
    (tmp_path / "link").symlink_to(folder / "source_2.flac")
    with pytest.raises(FolderError, match="the input"):
        fill(folder, results("new", "wav"), overwrite=True, inputs=[tmp_path / "link"])
    assert contents(folder) == results("old")


def test_an_input_that_was_moved_meanwhile_costs_no_results(tmp_path):
    write(tmp_path, results("old") | {"mix.wav": ""})
    recording = tmp_path / "mix.wav"
    fill(tmp_path, results("new"), recording.unlink, overwrite=True, inputs=[recording])
    assert contents(tmp_path) == results("new")


def test_ctrl_c_waits_until_every_result_is_in_place(tmp_path, monkeypatch, request):
    fill(tmp_path, results("old"))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    replace = Path.replace

    def interrupted(path, target):
        signal.raise_signal(signal.SIGINT)
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fill(tmp_path, results("new"), overwrite=True)
    assert contents(tmp_path) == results("new")


def test_results_that_appear_meanwhile_are_kept(tmp_path):
    with pytest.raises(FolderError):
        fill(tmp_path, results("slow"), meanwhile=lambda: fill(tmp_path, results("quick")))
    assert contents(tmp_path) == results("quick")
