"""Turns and their clips, talkers' names, and each person's own file."""

import io
import threading
from email.message import EmailMessage
from zipfile import ZipFile

import numpy as np
import pytest
import soundfile
from scipy import signal

import unmingle
from tests.app.http.clients import problem
from tests.jobs.samples import post, wav
from tests.podcast import BEXT, chunks_of, podcast, sdr, write_bwf
from unmingle_worker.attempt import run_next

IMAGES, NOISE = podcast(gains_db=[6, 0, -6], snr_db=20)
MIXTURE = IMAGES.sum(axis=0) + NOISE


@pytest.fixture(params=["sqlite-files", "postgresql-s3"])
def urls(request):
    return {} if request.param == "sqlite-files" else request.getfixturevalue("remote_urls")


def done(client, backend, reply):
    run_next(backend, threading.Event())
    return reply.headers["location"]


def name_of(reply):
    """The exact one if there are two."""
    message = EmailMessage()
    message["Content-Disposition"] = (
        "attachment;" + reply.headers["content-disposition"].split(";")[-1]
    )
    return message.get_filename()


def test_each_turn_has_a_clip_of_its_talker_over_some_background(client, backend):
    fast = np.float32(signal.resample_poly(MIXTURE, 441, 320))
    fields = {"method": "spatial", "format": "flac16", "microphone": "nearest"}
    job = done(client, backend, post(client, wav(fast, 22050), **fields))
    turns, rttm = client.get(f"{job}/turns").json()["turns"], client.get(f"{job}/rttm").text
    listed = [(float(line[3]), line[7]) for line in map(str.split, rttm.splitlines())]
    assert [(round(each["start"], 3), f"source_{each['source']}") for each in turns] == listed
    for turn in turns:
        others = (each for each in turns if each is not turn)
        meets = any(each["start"] < turn["end"] and turn["start"] < each["end"] for each in others)
        assert turn["overlapped"] == meets
    assert {each["overlapped"] for each in turns} == {False, True}

    full = unmingle.separate(fast, 22050, 3, "spatial")
    for turn in turns:
        clip, rate = soundfile.read(io.BytesIO(client.get(turn["url"]).content))
        assert (rate, clip.shape) == (16000, (round(16000 * (turn["end"] - turn["start"])),))
        own = full.metrics.sources[turn["source"] - 1].nearest_microphone - 1
        voice = (full.images[turn["source"] - 1] + 10**-0.5 * full.background)[:, own]
        stretch = voice[round(22050 * turn["start"]) :]
        assert sdr(signal.resample_poly(stretch, 320, 441)[: len(clip)], clip) > 35
    whole, part = client.get(turn["url"]), client.get(turn["url"], headers={"Range": "bytes=8-99"})
    assert part.content == whole.content[8:100]
    assert whole.headers["etag"] != client.get(turns[0]["url"]).headers["etag"]
    for number in (0, len(turns) + 1, 10**30):
        assert problem(client.get(f"{job}/turns/{number}")) == (404, "turn_not_found")


def test_names_reach_every_report_and_download_and_stay_text(client, backend):
    posted = post(client, wav(MIXTURE), name="C:\\takes\\día 1.wav", method="mask")
    assert problem(client.patch(posted.headers["location"], json={"names": []}))[0] == 409
    job, odd = done(client, backend, posted), '../"Bo"; 李'
    before = ZipFile(io.BytesIO(client.get(f"{job}/archive").content))
    client.patch(job, json={"names": [" Ann Lee ", "x", "y"]})
    renamed = client.patch(job, json={"names": [None, odd, ""]}).json()
    assert [each["name"] for each in renamed["sources"]] == ["Ann Lee", odd, None]
    assert client.get(job).json() == renamed
    metrics = client.get(f"{job}/metrics")
    assert [each["name"] for each in metrics.json()["sources"]] == ["Ann Lee", odd, None]
    rttm = client.get(f"{job}/rttm").text
    words = {"Ann_Lee", odd.replace(" ", "_"), "source_3"}
    assert {line.split()[7] for line in rttm.splitlines()} == words

    downloads = [
        client.get(f"{job}/{each}") for each in ("sources/1", "sources/2", "sources/3", "archive")
    ]
    assert list(map(name_of, downloads)) == [
        "día 1-Ann Lee.wav",
        "día 1-..__Bo_; 李.wav",
        "día 1-source_3.wav",
        "día 1.zip",
    ]
    assert 'filename="dia 1-..__Bo__ _.wav"' in downloads[1].headers["content-disposition"]
    archive = ZipFile(io.BytesIO(downloads[3].content))
    assert archive.namelist() == before.namelist()
    assert (archive.read("metrics.json"), archive.read("speakers.rttm").decode()) == (
        metrics.content,
        rttm,
    )
    assert "\tAnn Lee\n" in archive.read("speakers.labels.txt").decode()

    for names in (["a"], ["a\nb", None, None], ["a" * 101, None, None], [1, 2, 3], None):
        assert problem(client.patch(job, json={"names": names})) == (422, "invalid_option")
    assert client.get(job).json() == renamed


def test_own_microphones_come_back_as_the_files_that_were_sent(client, backend, tmp_path):
    paths = [write_bwf(tmp_path / f"{name}.wav", MIXTURE[:, n]) for n, name in enumerate("ABC")]
    files = [("audio", (path.name, path.read_bytes())) for path in paths]
    fields = {"microphone": "own", "method": "spatial"}
    job = client.get(
        done(client, backend, client.post("/v1/separations", files=files, data=fields))
    ).json()
    assert [each["name"] for each in job["sources"]] == ["A", "B", "C"]
    unmingle.debleed(paths, tmp_path / "here", method="spatial")
    for path, own in zip(paths, job["own_files"], strict=True):
        reply = client.get(own["url"])
        assert name_of(reply) == own["name"] == path.name
        assert chunks_of(reply.content)[b"bext"] == BEXT
        assert reply.content == (tmp_path / "here" / path.name).read_bytes()
    assert problem(client.get(own["url"][:-1] + "4")) == (404, "source_not_found")
