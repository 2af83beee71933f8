import json
import shutil
from pathlib import Path

import pytest
import soundfile

from tests.app.commands import run
from tests.audio.scenes import RATE, true_images
from unmingle.schema.options import Options
from unmingle_app.cli.recordings import Found, find, folder_names


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("takes").mkdir()
    soundfile.write("takes/a.wav", true_images(8000).sum(axis=0), RATE)


def each(*words):
    """The status, and what became of each recording."""
    result = run("separate", "--each", "--sources", "2", "--out", "takes/out", "--json", *words)
    outcomes = {
        Path(entry["recording"]).name: entry.get("error", {}).get("code", entry["status"])
        for entry in json.loads(result.out)
    }
    return result.status, outcomes


def test_goes_on_past_a_bad_recording_and_skips_those_done():
    Path("takes/0.wav").write_text("no audio")
    bad = {"gone.wav": "unreadable_file", "0.wav": "undecodable_audio"}
    assert each("gone.wav", "takes") == (6, {**bad, "a.wav": "separated"})
    assert [path.name for path in Path("takes/out").iterdir()] == ["a"]

    made = Path("takes/out/a/source_1.wav").stat().st_mtime_ns
    shutil.copy("takes/a.wav", "takes/0.wav")
    assert each("takes") == (0, {"0.wav": "separated", "a.wav": "skipped"})
    assert Path("takes/out/a/source_1.wav").stat().st_mtime_ns == made


def test_the_table_has_every_source_and_a_summary():
    Path("takes/[b].wav").write_text("no audio")
    result = run("separate", "takes", "--each", "--sources", "2", "--out", "out")
    _, *rows, _, summary = result.out.splitlines()
    assert [row.split()[:2] for row in rows] == [
        ["failed", "takes/[b].wav"],
        ["separated", "out/a/source_1.wav"],
        ["separated", "out/a/source_2.wav"],
        ["separated", "out/a/background.wav"],
    ]
    assert summary == "1 failed, 1 separated."
    assert "takes/[b].wav" in result.err


@pytest.mark.parametrize("change", ["options", "recording", "results", "lost image"])
def test_other_results_are_neither_taken_for_done_nor_replaced_unasked(change):
    each("takes")
    words = ["takes", "--seed", "1"] if change == "options" else ["takes"]
    if change == "recording":
        soundfile.write("takes/a.wav", true_images(8001).sum(axis=0), RATE)
    elif change == "results":
        run("separate", "takes/a.wav", "--sources", "1", "--out", "takes/out/a", "--overwrite")
    elif change == "lost image":
        Path("takes/out/a/source_2.wav").unlink()
    before = Path("takes/out/a/metrics.json").read_bytes()
    assert each(*words) == (6, {"a.wav": "results_exist"})
    assert Path("takes/out/a/metrics.json").read_bytes() == before
    assert each(*words, "--overwrite") == (0, {"a.wav": "separated"})
    assert each(*words) == (0, {"a.wav": "skipped"})


def test_a_folder_gives_its_recordings_alone():
    wanted = ["takes/B.FLAC", "takes/a.wav", "takes/day/source_1.wav"]
    others = ["._a.wav", ".trash/c.wav", "notes.txt", "out/source_1.wav", "out/metrics.json"]
    for path in map(Path, [*wanted, *(f"takes/{name}" for name in others)]):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    Path("takes/loop").symlink_to(".")
    found = find([Path("takes"), Path("takes/day/../a.wav")], Options())
    assert [each.path for each in found] == list(map(Path, wanted))


def test_a_scenes_true_images_are_no_recordings():
    for name in ("mixture.flac", "source_1.flac", "source_2.aiff", "background.flac"):
        Path("takes", name).touch()
    assert [each.path.name for each in find([Path("takes")], Options())] == [
        "a.wav",
        "mixture.flac",
    ]


def test_a_folder_of_microphones_or_of_parts_is_one_recording():
    for name in ("take-10.wav", "take-2.wav", "take.wav"):
        shutil.copy("takes/a.wav", Path("takes", name))
    (found,) = find([Path("takes")], Options(join=True))
    assert [path.stem for path in found.files] == ["a", "take", "take-2", "take-10"]
    assert len(find([Path("takes")], Options())) == 4


@pytest.mark.parametrize("command", ["separate", "debleed"])
def test_each_episode_gets_a_folder_and_is_done_once(command):
    for episode in ("show/ep.1", "show/ep.2"):
        Path(episode).mkdir(parents=True)
        for name, samples in zip("ab", true_images(8000).sum(axis=0).T, strict=True):
            soundfile.write(f"{episode}/{name}.wav", samples, RATE)
    words = command, "--each", "show", "--sources", "2", "--out", "show/out", "--json"
    first, again = (json.loads(run(*words).out) for _ in range(2))
    assert [each["status"] for each in first + again] == ["separated"] * 2 + ["skipped"] * 2
    names = ["a.wav", "b.wav"] if command == "debleed" else ["source_1.wav", "source_2.wav"]
    assert first[1]["files"] == [f"show/out/ep.2/{name}" for name in names]
    assert all(Path(path).exists() for path in first[1]["files"])


def test_a_folder_without_recordings_is_refused():
    Path("empty").mkdir()
    assert run("separate", "empty", "--each", "--sources", "2", "--out", "out").status == 3


def test_equal_stems_get_folders_of_their_own():
    paths = ["a.wav", "x/b.wav", "x/B.flac", "x/c.wav", "y/c.wav", "p/x/d.wav", "q/x/d.wav", "...a"]
    *plain, first, second, dots = folder_names([Found(Path(p), [Path(p)]) for p in paths])
    assert plain == ["a", "b_wav", "B_flac", "x_c", "y_c"]
    assert first != second
    assert not dots.startswith(".")
