"""Users who send each request until it is answered, as an Idempotency-Key allows."""

import hashlib
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import soundfile
from standardwebhooks import Webhook

from tests import crowd
from tests.jobs.samples import wav
from tests.web import SECRET, reply

JOBS = "/v1/separations"
TIMEOUT_SECONDS = 180
RATE = 8000


def clips(count=4):
    """Different half seconds of the example."""
    samples, rate = soundfile.read(crowd.MIXTURE)
    thinned, length = samples[:: rate // RATE], RATE // 2
    return [wav(thinned[n * length : (n + 1) * length], RATE) for n in range(1, count + 1)]


class Clients(ThreadPoolExecutor):
    """Every other job is sent by its address, and each asks for a webhook."""

    def __init__(self, client, site):
        super().__init__(4)
        self.client, self.clips, self.site = client, clips(), site
        site.routes |= {f"/{n}": reply(body=clip) for n, clip in enumerate(self.clips)}
        site.routes["/hook"] = self._receive
        self.reports = []
        """The id and the job of each well-signed webhook that was answered with success."""
        self._calls = itertools.count()
        self.promised = []
        """The request's number and the job's id, for each 202."""
        self._closed = False

    def __exit__(self, *_):
        self._closed = True
        self.shutdown(cancel_futures=True)

    def clip_of(self, number):
        return number % len(self.clips)

    def order(self, number):
        job_id = self.post(f"job-{number}", self.clip_of(number), by_address=number % 2)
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

    def _receive(self, handler):
        """It is slow enough for a kill to fall within a try, and refuses every seventh."""
        accepts = next(self._calls) % 7
        if accepts:
            message = Webhook(SECRET).verify(handler.seen.body, dict(handler.headers))
            self.reports.append((handler.headers["webhook-id"], message["data"]))
        reply(204 if accepts else 503, pause=0.3)(handler)

    def post(self, key, clip, by_address=False):
        fields = {"sources": 3, "webhook_url": f"{self.site.url}/hook"}
        fields["metadata"] = json.dumps({"request": key})
        form = {"files": {"audio": (key, self.clips[clip])}, "data": fields}
        if by_address:
            form = {"json": {"audio_url": f"{self.site.url}/{clip}", **fields}}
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
