"""Users who send each request until it is answered, as an Idempotency-Key allows."""

import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import soundfile

from tests.jobs.samples import EXAMPLE, wav

JOBS = "/v1/separations"
TIMEOUT_SECONDS = 180
RATE = 8000


def clips(count=4):
    """Different half seconds of the example."""
    samples, rate = soundfile.read(EXAMPLE / "mixture.flac")
    thinned, length = samples[:: rate // RATE], RATE // 2
    return [wav(thinned[n * length : (n + 1) * length], RATE) for n in range(1, count + 1)]


class Clients(ThreadPoolExecutor):
    def __init__(self, client):
        super().__init__(4)
        self.client, self.clips = client, clips()
        self.promised = []
        """The request's number and the job's id, for each 202."""
        self._closed = False

    def __exit__(self, *_):
        self._closed = True
        self.shutdown(cancel_futures=True)

    def clip_of(self, number):
        return number % len(self.clips)

    def order(self, number):
        job_id = self.post(f"job-{number}", self.clip_of(number))
        self.promised.append((number, job_id))

    def promised_ids(self):
        return {job_id for _, job_id in self.promised}

    def order_and_delete(self, key, pause):
        job_id = self.post(key, 0)
        time.sleep(pause)
        self.delete(job_id)

    def delete(self, job_id):
        self._insist("DELETE", f"{JOBS}/{job_id}", accepted=(204, 404))

    def undisturbed(self):
        """The digest of each clip's results. The jobs are deleted again."""
        digests = []
        for clip in range(len(self.clips)):
            job_id = self.post(f"undisturbed-{clip}", clip)
            self._insist("GET", f"{JOBS}/{job_id}", headers={"Prefer": "wait=50"})
            digests.append(self.digest(job_id))
            self._insist("DELETE", f"{JOBS}/{job_id}", accepted=(204,))
        assert len(set(digests) - {None}) == len(digests), "Each clip must give its own result"
        return digests

    def status(self, job_id):
        reply = self._insist("GET", f"{JOBS}/{job_id}", accepted=(200, 404))
        return reply.json()["status"] if reply.is_success else None

    def digest(self, job_id):
        """Of the images, and the metrics less their timings. None if any isn't served."""
        parts = ["sources/1", "sources/2", "sources/3", "metrics"]
        replies = [self.client.get(f"{JOBS}/{job_id}/{part}") for part in parts]
        if not all(reply.is_success for reply in replies):
            return None
        metrics = json.dumps(replies.pop().json() | {"timings": None}).encode()
        return hashlib.sha256(b"".join(reply.content for reply in replies) + metrics).hexdigest()

    def post(self, key, clip):
        form = {"files": {"audio": (key, self.clips[clip])}, "data": {"sources": 3}}
        reply = self._insist("POST", JOBS, (202,), headers={"Idempotency-Key": key}, **form)
        return reply.json()["id"]

    def _insist(self, method, url, accepted=(200,), **request):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline and not self._closed:
            with suppress(httpx.TransportError):
                reply = self.client.request(method, url, **request)
                if reply.status_code in accepted:
                    return reply
                passing = (429, 503, 507) if method == "POST" else (429, 503)
                assert reply.status_code in passing, f"{method} {url}: {reply.text}"
            time.sleep(0.2)
        raise TimeoutError(f"{method} {url} went unanswered")
