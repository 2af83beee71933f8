"""Recordings and jobs for the tests of the service."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import soundfile

from tests import crowd
from unmingle.audio.files import AudioFile
from unmingle.jobs import intake
from unmingle.jobs.record import LOCAL_OWNER
from unmingle.jobs.settings import Settings
from unmingle.schema.metrics import Metrics
from unmingle.schema.options import Options


class CountingQueue:
    """A queue that nobody reads."""

    announcements = 0

    def announce(self):
        self.announcements += 1

    def replenish(self, waiting):
        pass

    def check(self):
        raise RuntimeError("Nobody is at redis://user:secret@broker")


def settings_in(folder, **settings):
    return Settings(data_dir=folder, **{"database_url": None, "storage_url": None} | settings)


def with_settings(backend, **settings):
    return replace(backend, settings=backend.settings.model_copy(update=settings))


def wav(samples, rate=16000):
    stream = BytesIO()
    soundfile.write(stream, samples, rate, format="WAV", subtype="FLOAT")
    return stream.getvalue()


def speech(seconds=1):
    """The crowd as a WAV, cut or repeated to this length."""
    samples, rate = soundfile.read(crowd.MIXTURE)
    return wav(np.resize(samples, (int(seconds * rate), samples.shape[1])), rate)


def submit(backend, content=None, owner=LOCAL_OWNER, key=None, sources=3):
    audio = [AudioFile("meeting.wav", BytesIO(content or speech()))]
    return intake.accept(backend, CountingQueue(), owner, audio, [], Options(sources=sources), key)


def publish(backend, job, **timings):
    """Publish a claimed job as if it had been separated."""
    facts = {"input": job.input, "options": job.options, "warnings": [], "timings": timings}
    facts["sources"] = []
    return backend.leases.publish(job, Metrics.model_construct(**facts), ["source_1.wav"])


def post(client, content=None, *, name="meeting.wav", headers=None, **fields):
    upload = {"audio": (name, speech() if content is None else content)}
    data = {"sources": 3, **fields}
    return client.post("/v1/separations", files=upload, data=data, headers=headers)


def stored(backend):
    """The key of every file that is stored for a job."""
    return set(backend.storage.keys("jobs"))
