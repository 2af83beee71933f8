import json

import pytest
import soundfile
from typer.testing import CliRunner

from tests.audio.scenes import RATE, true_images
from unmingle_app.cli.main import cli


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, image in zip("abc", true_images(), strict=True):
        soundfile.write(f"{name}.flac", image, RATE)
        soundfile.write(f"half_{name}.wav", image / 2, RATE, "FLOAT")
    soundfile.write("short.wav", image[1:], RATE)


def evaluate(words):
    return CliRunner().invoke(cli, ["evaluate", *words.split()])


@pytest.mark.parametrize(
    "references",
    [
        "--reference a.flac b.flac",
        "--reference=a.flac b.flac",
        "--reference a.flac --reference b.flac",
    ],
)
def test_matches_and_scores_files_and_lists_the_rest(references):
    result = evaluate(f"{references} --estimate half_b.wav half_c.wav half_a.wav --json")
    assert [
        (row["reference"], row["estimate"], row["sdr"]) for row in json.loads(result.stdout)
    ] == [
        ("a.flac", "half_a.wav", pytest.approx(6.02, abs=0.01)),
        ("b.flac", "half_b.wav", pytest.approx(6.02, abs=0.01)),
        (None, "half_c.wav", None),
    ]


def test_prints_a_table():
    heading, row = evaluate("--reference a.flac --estimate half_a.wav").stdout.splitlines()
    assert heading.split() == ["reference", "estimate", "SDR", "ISR", "SIR", "SAR", "SI-SDR"]
    assert row.split()[:3] == ["a.flac", "half_a.wav", "6.02"]


def test_one_microphone_is_scored_against_that_channel_of_the_references():
    for name, image, channel in zip("abc", true_images(), (1, 0, 1), strict=True):
        soundfile.write(f"one_{name}.wav", 0.9 * image[:, channel], RATE, "FLOAT")
    words = "--reference a.flac b.flac c.flac --estimate one_c.wav one_a.wav one_b.wav --json"
    rows = json.loads(evaluate(words).stdout)
    assert [(row["estimate"], row["microphone"]) for row in rows] == [
        ("one_a.wav", 2),
        ("one_b.wav", 1),
        ("one_c.wav", 2),
    ]
    assert [row["sdr"] for row in rows] == pytest.approx([20] * 3, abs=0.01)
    assert min(row["si_sdr"] for row in rows) > 60


def test_a_file_of_another_length_is_refused_by_name():
    error = evaluate("--reference short.wav --estimate half_a.wav").exception
    assert error.code == "reference_mismatch"
    assert "short.wav" in error.detail
