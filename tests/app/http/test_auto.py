import io
import threading

import numpy as np
import soundfile

from tests.separation import voices
from unmingle_worker.attempt import run_next


def test_a_counted_job_ends_with_the_number_in_its_options(client, backend):
    audio = io.BytesIO()
    mixture = voices.conversation(np.random.default_rng(0), 2, 2, seconds=8).sum(axis=0)
    soundfile.write(audio, mixture, voices.RATE, format="WAV")
    files = {"audio": ("two.wav", audio.getvalue())}
    reply = client.post("/v1/separations", files=files, data={"sources": "auto"})
    assert reply.json()["options"]["sources"] == "auto"
    run_next(backend, threading.Event())
    job = client.get(reply.headers["location"]).json()
    assert job["options"]["sources"] == len(job["sources"]) == 2
    assert client.get(reply.headers["location"] + "/metrics").json()["count"]["sources"] == 2
