"""The commands of each guide, as they are written."""

import csv
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.acceptance.processes import UNMINGLE, environment
from tests.audio.scenes import true_images
from tests.jobs.samples import wav
from tests.manual import ROOT, examples, shell
from tests.podcast import BEXT, RATE, chunks_of, podcast, sdr, write_bwf
from tests.servers import free_port
from tests.web import reply, web_server

GUIDES = ROOT / "docs/guides"
IMAGES, NOISE = (each[..., : 12 * RATE, :] for each in podcast(gains_db=[6, 0, -12]))
MIXTURE = IMAGES.sum(axis=0) + NOISE


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(UNMINGLE).parent), prepend=":")


def test_editing_a_podcast():
    names = ["Alice.wav", "Bob.wav", "Carol.wav"]
    Path("season/1").mkdir(parents=True)
    for name, samples in zip(names, MIXTURE.T, strict=True):
        shutil.copy(write_bwf(Path(name), samples), "season/1")
    for number, samples in enumerate(np.split(MIXTURE, 2), 1):
        write_bwf(Path(f"take-{number}.wav"), samples)
    shell("".join(examples(GUIDES / "podcasts.md", "sh")))

    take = np.concatenate([soundfile.read(f"clean-take/take-{n}.wav")[0] for n in (1, 2)])
    for own, name in enumerate(names):
        toned, plain = (soundfile.read(Path(each, name))[0] for each in ("clean", "clean-season/1"))
        assert min(sdr(IMAGES[own, :, own], each) for each in (toned, plain, take[:, own])) > 15
        assert (toned - plain).std() / NOISE[:, own].std() == pytest.approx(0.25, rel=0.25)
        assert chunks_of(Path("clean", name).read_bytes())[b"bext"] == BEXT


def test_feeding_a_recogniser(tmp_path):
    page = GUIDES / "transcription.md"
    (start,), (program,) = examples(page, "sh"), examples(page, "python")
    with web_server() as site:
        site.routes["/meeting.wav"] = reply(body=wav(MIXTURE))
        script = f"""{start}
            trap 'kill $!; wait' EXIT
            curl --silent --retry 60 --retry-delay 1 --retry-connrefused 127.0.0.1:8000/healthz
            {sys.executable} -c {shlex.quote(program)}"""
        script = script.replace("8000", str(free_port())).replace("9000", str(free_port()))
        script = script.replace("ALLOW=", f"ALLOW={site.address},")
        env = environment(data_dir=tmp_path / "data", worker_niceness=0)
        shell(script.replace("https://files.example", site.url), env)
    clips = sorted(Path().glob("12-*.wav"))
    assert len({path.stem[-1] for path in clips}) == 3
    assert sum(soundfile.info(path).duration for path in clips) == pytest.approx(9.5, abs=1)


def test_comparing_methods():
    page = GUIDES / "research.md"
    for name, length in ("a", 8000), ("b", 9000):
        (scene := Path("scenes", name)).mkdir(parents=True)
        soundfile.write(scene / "mixture.wav", true_images(length).sum(axis=0), 8000)
        for number, image in enumerate(true_images(length), 1):
            soundfile.write(scene / f"source_{number}.flac", image, 8000)
    module, program = examples(page, "python")
    Path("mine.py").write_text(module)
    printed = shell("".join(examples(page, "sh")) + f"{sys.executable} -c {shlex.quote(program)}")
    with Path("scores.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 18
    assert sorted(path.name for path in Path("separated").iterdir()) == ["a_mixture", "b_mixture"]
    for text in ("SDR difference", "microphone", "b ours ["):
        assert text in printed
