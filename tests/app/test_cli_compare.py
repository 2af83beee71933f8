import csv
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import stats

import unmingle
from tests.app.commands import run
from tests.audio.scenes import RATE, true_images

MINE = """
import numpy as np

def thirds(mixture, rate, sources):
    images = np.stack([mixture / sources] * sources)
    mixture[:] = 0
    return images

def first_microphone(mixture, rate, sources):
    return [mixture[:, 0]]

def first_thirds(mixture, rate, sources):
    return thirds(mixture, rate, sources)[..., 0]

def nearest(mixture, rate, sources):
    import unmingle
    return unmingle.separate(mixture, rate, sources, "mask", microphone="nearest")

def leaving(mixture, rate, sources):
    raise SystemExit(0)

def fragile(mixture, rate, sources):
    assert len(mixture) > 8000, "too short"
    return thirds(mixture, rate, sources)
"""
SCENES = {"a": 8000, "deep/b": 9000, "=c": 10000}


@pytest.fixture(autouse=True)
def scenes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    sys.path_importer_cache.clear()
    Path("mine.py").write_text(MINE)
    for name, length in SCENES.items():
        (folder := Path("scenes", name)).mkdir(parents=True)
        soundfile.write(folder / "mixture.wav", true_images(length).sum(axis=0), RATE)
        for number, image in zip((1, 2, 10), true_images(length), strict=True):
            soundfile.write(folder / f"source_{number}.flac", image, RATE)


def compare(*methods):
    result = run("compare", "scenes", "--method", *methods, "--csv", "out/scores.csv")
    with Path("out/scores.csv").open() as file:
        return result, list(csv.DictReader(file))


def test_the_csv_has_each_sources_scores_and_the_table_their_paired_difference():
    result, rows = compare("mine:thirds", "mask")
    assert (result.status, len(rows)) == (0, 18)
    columns = "scene method source sdr isr sir sar si_sdr sdr_gain seconds"
    assert list(rows[0]) == columns.split()
    assert {row["scene"] for row in rows} == {"a", "deep/b", "'=c"}

    images = true_images(8000)
    mixture = images.sum(axis=0)
    scores = unmingle.evaluate(images, unmingle.separate(mixture, RATE, 3, "mask").images)
    before = 10 * np.log10((images**2).sum((1, 2)) / ((mixture - images) ** 2).sum((1, 2)))
    own = [row for row in rows if (row["scene"], row["method"]) == ("a", "mask")]
    assert [row["source"] for row in own] == ["1", "2", "10"]
    for column, expected in [("sdr", scores.sdr), ("sdr_gain", scores.sdr - before)]:
        np.testing.assert_allclose([float(row[column]) for row in own], expected, atol=1e-3)

    thirds, mask = np.reshape([float(row["sdr"]) for row in rows], (3, 2, 3)).mean(axis=2).T
    low, high = stats.ttest_rel(mask, thirds).confidence_interval()
    expected = [f"{(high + low) / 2:.2f}", f"{(high - low) / 2:.2f}"]
    assert result.out.splitlines()[-1].split() == ["mask", "mine:thirds", "3", *expected, "3"]


def test_it_goes_on_past_a_bad_scene_and_a_methods_fault():
    Path("scenes/deep/b/source_2.flac").write_text("no audio")
    Path("scenes/=c/copy").mkdir()
    Path("scenes/=c/copy/mixture.wav").touch()
    result, rows = compare("mine:fragile", "mine:thirds")
    assert result.status == 6
    assert {(row["scene"], row["method"][5:]) for row in rows} == {
        ("a", "thirds"),
        ("'=c", "thirds"),
        ("'=c", "fragile"),
    }
    for cause in ("too short", "undecodable_audio", "invalid_scene"):
        assert cause in result.err


def test_one_microphone_is_scored_there_and_a_missing_source_as_silence():
    _, rows = compare("mine:first_microphone")
    assert sorted(float(row["sdr"]) == 0 for row in rows[:3]) == [False, True, True]
    (found,) = (row for row in rows[:3] if float(row["sdr"]))
    assert float(found["sdr_gain"]) == pytest.approx(0, abs=1e-3)


def test_beside_one_microphone_every_method_is_scored_there():
    _, rows = compare("mine:thirds", "mine:first_thirds")
    all_channels, first = np.reshape([float(row["sdr"]) for row in rows], (3, 2, 3)).swapaxes(0, 1)
    np.testing.assert_array_equal(all_channels, first)


@pytest.mark.parametrize(
    ("method", "cause"), [("nearest", "microphone"), ("leaving", "SystemExit")]
)
def test_a_method_that_cannot_be_scored_fails_only_its_own_trials(method, cause):
    result, rows = compare(f"mine:{method}", "mine:thirds")
    assert (result.status, {row["method"] for row in rows}) == (6, {"mine:thirds"})
    assert cause in result.err


@pytest.mark.parametrize("method", ["nothing", "mine:nothing", "gone:thirds", "mine:np"])
def test_an_unknown_method_is_refused_before_any_work(method):
    assert run("compare", "scenes", "--method", "mask", method, "--csv", "x.csv").status == 2
    assert not Path("x.csv").exists()


def test_a_folder_after_the_methods_is_told_where_to_go():
    result = run("compare", "--csv", "x.csv", "--method", "mask", "scenes")
    assert result.status == 2
    assert "Give it before --method" in result.err


def test_an_earlier_csv_is_replaced_only_if_asked():
    Path("x.csv").write_text("mine")
    words = "compare", "scenes/a", "--method", "mine:thirds", "--csv", "x.csv"
    assert (run(*words).status, Path("x.csv").read_text()) == (4, "mine")
    assert run(*words, "--overwrite").status == 0
    assert Path("x.csv").read_text().splitlines()[1].startswith("a,mine:thirds,1,")
    assert run(*words[:-1], "scenes/a/source_1.flac", "--overwrite").status == 4
    assert soundfile.info("scenes/a/source_1.flac").frames == SCENES["a"]
