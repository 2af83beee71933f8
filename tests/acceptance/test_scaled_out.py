import os
import signal
from contextlib import ExitStack
from io import BytesIO

import numpy as np
import soundfile

import unmingle
from tests.acceptance.processes import Installation, until
from tests.jobs.samples import post, speech
from tests.jobs.test_broker import tls_redis
from tests.servers import HOST
from unmingle.jobs.storage import open_storage

WAIT = {"prefer": "wait=60"}


def test_hosts_that_share_no_disk_finish_a_job_whose_worker_dies(
    redis, postgres, remote_urls, tmp_path, monkeypatch
):
    clip = speech(10)
    for name in ("BROKER_URL", "BROKER_READ_URL", "RESULT_BACKEND"):  # Another application's.
        monkeypatch.setenv(f"CELERY_{name}", redis.url)
    broker, ca = tls_redis(tmp_path, HOST)
    with broker, ExitStack() as stack:

        def host(name):
            (tmp_path / name).mkdir()
            settings = {"broker_url": broker.url + ca, "lease_seconds": 3, **remote_urls}
            return stack.enter_context(Installation(tmp_path / name, **settings))

        front, back, doomed, heir = map(host, ["front", "back", "doomed", "heir"])
        front.start_api()
        back.start_api()
        doomed.start_runner()
        job_id = post(front.client, clip).json()["id"]
        pid = doomed.runner.logged("attempt_started", job_id=job_id, attempt=1)[0]["pid"]
        doomed.runner.popen.kill()
        os.kill(pid, signal.SIGKILL)
        postgres.restart()
        heir.start_runner()

        url = f"/v1/separations/{job_id}"
        job = back.client.get(url, headers=WAIT).json()
        assert job["status"] == "succeeded"
        assert heir.runner.events("attempt_started", job_id=job_id, attempt=2)
        wavs = [back.client.get(source["url"]).content for source in job["sources"]]
        images = [soundfile.read(BytesIO(each), dtype="float32")[0] for each in wavs]
        mixture, rate = soundfile.read(BytesIO(clip), dtype="float32")
        np.testing.assert_array_equal(images, unmingle.separate(mixture, rate, sources=3).images)
        part = front.client.get(job["sources"][0]["url"], headers={"range": "bytes=100-199"})
        assert (part.status_code, part.content) == (206, wavs[0][100:200])

        assert front.client.delete(url).status_code == 204
        storage = open_storage(remote_urls["storage_url"])
        until(lambda: storage.keys("") == ["instance"], 20)
    assert [path.name for path in tmp_path.glob("*/data/*") if "scratch" not in path.name] == []
