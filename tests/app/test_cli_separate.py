import json
from pathlib import Path

import pytest
import soundfile
from typer.testing import CliRunner

from tests.audio.scenes import RATE, true_images
from unmingle.separation.request import OptionsRequest
from unmingle_app.cli.main import cli


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = true_images()
    soundfile.write("mix.flac", images.sum(axis=0), RATE)
    soundfile.write("silence.wav", 0 * images[0], RATE)
    for name, image in zip(["a.wav", "[b].wav", "c.wav"], images, strict=True):
        soundfile.write(name, image, RATE)


def separate(words, **settings):
    return CliRunner().invoke(cli, ["separate", "--out", "out", *words.split()], **settings)


def contents():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


def test_writes_the_results_with_the_options_given():
    assert separate("mix.flac --sources 2 --window-ms 64 --seed 5").exit_code == 0
    reports = {"metrics.json", "mixing.npz", "speakers.rttm", "speakers.labels.txt"}
    assert contents().keys() == {*reports, "source_1.wav", "source_2.wav", "background.wav"}
    options = json.loads(contents()["metrics.json"])["options"]
    assert (options["window_ms"], options["seed"]) == (64, 5)


def test_known_turns_name_the_rows_and_the_labels():
    row = "SPEAKER mix 1 {} 0.18 <NA> <NA> {} <NA> <NA>\n"
    turns = (row.format(0.1875 * n, ["Ann", "[b]Bo", "Cy"][n % 3]) for n in range(10))
    Path("turns.rttm").write_text("".join(turns))
    result = separate("mix.flac --activity turns.rttm")
    assert "out/source_1.wav ([b]Bo)" in result.stdout
    assert contents()["speakers.labels.txt"].startswith(b"0.000\t0.180\tAnn\n")


def test_several_references_follow_one_flag():
    result = separate("mix.flac --reference a.wav [b].wav c.wav --sources 3")
    metrics = json.loads(contents()["metrics.json"])
    assert metrics["input"]["channels"] == 2
    assert [each["reference"] for each in metrics["scores"]] == [2, 3, 1]
    assert "[b].wav" in result.stdout


def test_results_are_replaced_only_when_asked_and_only_by_a_run_that_succeeds():
    separate("mix.flac --sources 3")
    Path("out/notes.txt").write_text("mine")
    before = contents()
    assert separate("mix.flac --sources 2").exception.code == "results_exist"
    assert separate("silence.wav --sources 2 --overwrite").exception.code == "silent_input"
    assert contents() == before
    assert separate("mix.flac --sources 2 --overwrite").exit_code == 0
    assert contents().keys() == before.keys() - {"source_3.wav"}


@pytest.mark.parametrize("inputs", ["out/source_1.wav", "mix.flac --reference out/source_1.wav"])
def test_a_result_never_replaces_an_input(inputs):
    Path("out").mkdir()
    Path("a.wav").rename("out/source_1.wav")
    before = contents()
    assert separate(f"{inputs} --sources 3 --overwrite").exception.code == "results_exist"
    assert contents() == before


def test_results_of_another_format_count_as_results():
    assert "source_2.flac" in separate("mix.flac --sources 2 --format flac --microphone 2").stdout
    assert soundfile.info("out/source_2.flac").channels == 1
    assert separate("mix.flac --sources 2 --overwrite").exit_code == 0
    assert "source_2.flac" not in contents()


@pytest.mark.parametrize("flags", ["", "--overwrite"])
def test_a_scenes_true_images_stay_beside_the_results(flags):
    Path("out").mkdir()
    for n, image in enumerate(true_images(), 1):
        soundfile.write(f"out/source_{n}.flac", image, RATE)
    before = contents()
    assert separate(f"mix.flac --sources 3 {flags}").exit_code == 0
    refusal = separate(f"silence.wav --sources 3 --format flac {flags}").exception
    assert "source_1.flac is in the way" in refusal.detail  # Found before the silence is.
    assert before.items() < contents().items()


def test_a_refused_run_leaves_no_folder_that_it_made():
    Path("mine").mkdir()
    assert separate("silence.wav --sources 2 --out mine/a/b").exception.code == "silent_input"
    assert list(Path("mine").iterdir()) == []


def test_a_bad_option_is_refused_by_name():
    error = separate("mix.flac --sources three").exception
    assert error.code == "invalid_option"
    assert "sources" in error.detail


def test_limits_come_from_the_environment():
    result = separate("mix.flac --sources 3", env={"UNMINGLE_MAX_SECONDS": "1"})
    assert result.exception.code == "too_long"


def test_every_option_has_a_flag():
    text = separate("--help").stdout
    assert [
        name for name in OptionsRequest.model_fields if name.replace("_", "-") not in text
    ] == []


def test_says_how_many_sources_it_counted():
    result = separate("mix.flac")
    assert (
        f"Sources counted: {sum(name.startswith('source') for name in contents())} "
        in result.stdout
    )
