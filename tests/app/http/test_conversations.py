"""The background and known turns, through the service and its client."""

import threading

import numpy as np
import soundfile

import unmingle
from tests.app.http.clients import problem
from tests.separation.test_conversations import NAMES, TURNS, fan, talk, turns_file
from tests.separation.voices import RATE
from unmingle_worker.attempt import run_next

JOBS = "/v1/separations"


def test_the_background_is_served_and_the_turns_name_the_tracks(backend, client, rng, tmp_path):
    images = talk(rng, TURNS[:3])
    mixture = images.sum(axis=0) + fan(rng, images, 10)
    soundfile.write(tmp_path / "take.wav", mixture, RATE, "FLOAT")
    with unmingle.Client(str(client.base_url)) as ours:
        job = ours.submit(tmp_path / "take.wav", activity=turns_file(tmp_path, TURNS[:3]))
        assert client.get(f"{JOBS}/{job.id}").json()["background"] is None
        assert run_next(backend, threading.Event())
        metrics = ours.download(job, tmp_path / "out")
    assert {each.name for each in metrics.sources} == set(NAMES)
    tracks = [soundfile.read(path)[0] for path in (tmp_path / "out").glob("*.wav")]
    np.testing.assert_allclose(sum(tracks), mixture, atol=1e-5)

    reply = client.get(client.get(f"{JOBS}/{job.id}").json()["background"]["url"])
    assert reply.content == (tmp_path / "out/background.wav").read_bytes()
    assert reply.headers["content-disposition"] == 'attachment; filename="take-background.wav"'


def test_the_papers_methods_have_no_background_to_serve(backend, client):
    files = {"audio": client.get("/v1/example").content}
    address = client.post(JOBS, files=files, data={"method": "mask"}).headers["location"]
    assert run_next(backend, threading.Event())
    job = client.get(address).json()
    assert (len(job["sources"]), job["background"]) == (3, None)
    assert problem(client.get(f"{address}/background")) == (404, "source_not_found")


def test_turns_that_are_no_rttm_are_refused_at_once(client):
    files = {"audio": client.get("/v1/example").content, "activity": ("turns.txt", b"Ann, Bo")}
    assert problem(client.post(JOBS, files=files)) == (422, "invalid_activity")
    assert client.get(JOBS).json()["items"] == []
