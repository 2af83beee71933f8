"""Have a release write what its users would have stored, for test_releases.py to open.

    python -m tests.releases.write VERSION SOURCE

SOURCE is a checkout of the release. It is driven through its command line and HTTP API alone.
"""

import json
import os
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from tests.acceptance.processes import UNMINGLE, Installation, environment, until
from tests.releases.replies import JOBS, downloads
from tests.servers import Postgres, program

RATE = 8000


def main(version, source):
    os.environ |= {"PYTHONPATH": str(Path(source).resolve()), "ORT_DISABLE_TELEMETRY": "1"}
    target = Path(__file__).with_name(version)
    target.mkdir()
    write_results(target / "cli")
    write_jobs(target / "sqlite")
    with Postgres() as postgres:
        write_jobs(target / "postgresql", database_url=postgres.url)
        command = [program("pg_dump"), "--inserts", "--no-owner", postgres.url]
        dump = subprocess.check_output(command, text=True).splitlines(keepends=True)
    statements = (line for line in dump if not line.startswith(("--", "\\", "\n")))
    (target / "postgresql/dump.sql").write_text("".join(statements))


def images():
    """Half a second of two sources that come and go, at two microphones."""
    time = np.arange(RATE // 2) / RATE
    envelopes = np.sin(2 * np.pi * np.outer([3, 5], time)) ** 4
    sources = 0.05 * envelopes * np.random.default_rng(0).laplace(size=envelopes.shape)
    return sources[:, :, None] * np.array([[[1, 0.3]], [[0.3, 1]]])


def flac(samples):
    stream = BytesIO()
    soundfile.write(stream, samples, RATE, format="FLAC")
    return stream.getvalue()


def write_results(folder):
    folder.mkdir()
    (folder / "take.flac").write_bytes(flac(images().sum(axis=0)))
    command = [UNMINGLE, "separate", "take.flac", "--each", "--sources", "2", "--out", "."]
    subprocess.run(command, cwd=folder, env=environment(), check=True)


def write_jobs(folder, **settings):
    """A data folder with a job in each state, and what the release replied about each."""
    truths = images()
    mixture = truths.sum(axis=0)
    scored = {"audio": {"réunion.flac": mixture}, "references": {"a": truths[0], "b": truths[1]}}
    apart = {"audio": {"left.flac": mixture[:, 0], "right.flac": mixture[:, 1]}}
    requests = {}

    def post(key, files, headers=(), **fields):
        parts = [(role, (n, flac(each))) for role in files for n, each in files[role].items()]
        headers = {"Idempotency-Key": key, **dict(headers)}
        fields["sources"] = 2
        reply = service.client.post(JOBS, files=parts, data=fields, headers=headers)
        names = {role: list(each) for role, each in files.items()}
        requests[reply.json()["id"]] = {"key": key, "files": names, "fields": fields}
        return reply.headers["location"]

    with TemporaryDirectory() as scratch, Installation(Path(scratch), **settings) as service:
        service.start("embedded")
        post("succeeded", scored, {"Prefer": "wait=50"})
        post("failed", {"audio": {"silence.flac": 0 * mixture}}, {"Prefer": "wait=50"})
        until(lambda: list(service.data_dir.glob("storage/receipts/*/*")))
        service.api.stop()

        service.start_redis()  # With a broker and no worker, jobs wait.
        service.start_api()
        canceled = post("canceled", {"audio": {"unwanted.flac": mixture}}, method="mask")
        service.client.post(f"{canceled}/cancel")
        post("queued", apart, format="flac")
        jobs = service.client.get(JOBS).json()["items"]
        assert [job["status"] for job in jobs] == ["queued", "canceled", "failed", "succeeded"]
        replies = {"jobs": jobs, "downloads": downloads(service.client, jobs[-1])}
        service.api.stop()
        shutil.copytree(service.data_dir, folder / "data")
    (folder / "replies.json").write_text(json.dumps(replies | {"requests": requests}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
