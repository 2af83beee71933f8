import io
import re
import threading
import zipfile

import pytest

from tests.audio.encoded import RATE, compress, noise
from tests.audio.scenes import as_file, true_images
from unmingle_worker.attempt import run_next


def post(client, name, content):
    return client.post("/v1/separations", files={"audio": (name, content)}, data={"sources": 2})


def finished(client, backend, reply):
    assert reply.status_code == 202
    run_next(backend, threading.Event())
    return client.get(reply.headers["location"]).json()


def test_a_browsers_recording_gets_its_length_from_decoding(client, backend):
    reply = post(client, "blob", compress("webm", "libopus", noise(2 * RATE), live=True))
    assert reply.json()["input"]["samples"] < 2 * RATE
    assert [each["code"] for each in reply.json()["warnings"]] == ["lossy_input"]
    job = finished(client, backend, reply)
    assert (job["status"], job["input"]["samples"]) == ("succeeded", 2 * RATE)


def test_a_small_file_that_expands_fails_its_job(client, backend):
    content = compress("webm", "libopus", noise(), live=True, move=lambda at: at + 1e5 * (at > 1.2))
    assert finished(client, backend, post(client, "blob", content))["error"]["code"] == "too_long"


def test_a_video_cut_short_is_refused_at_once(client):
    reply = post(client, "clip.mp4", compress("mp4", "aac", noise(), picture="film")[:20000])
    assert (reply.status_code, reply.json()["code"]) == (422, "truncated_audio")


@pytest.mark.parametrize("name", ['会議 Пример "ű".wav', "x" * 300, "../x", "<b>x</b>"])
def test_a_name_stays_text_in_a_header_and_reaches_no_path_of_the_archive(client, backend, name):
    reply = post(client, name, as_file(true_images().sum(axis=0)).stream.getvalue())
    job = finished(client, backend, reply)
    source = client.get(job["sources"][0]["url"])
    harmless = r'attachment; filename="[\w ]{1,60}-source_1\.wav"(; filename\*=UTF-8\'\'[\w%.-]+)?'
    assert re.fullmatch(harmless, source.headers["content-disposition"], re.ASCII)
    archive = client.get(f"{reply.headers['location']}/archive")
    with zipfile.ZipFile(io.BytesIO(archive.content)) as members:
        stems = {member.partition(".")[0] for member in members.namelist()}
    assert stems == {"source_1", "source_2", "background", "metrics", "mixing", "speakers"}


def test_the_capabilities_list_the_formats(client):
    assert {"wav", "m4a", "webm"} < set(client.get("/v1/capabilities").json()["formats"])
