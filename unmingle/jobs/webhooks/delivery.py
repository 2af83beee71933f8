"""Sending the webhooks that are due. Any number of processes may do so at once."""

import asyncio
import json
import logging
import threading
from collections import Counter
from contextlib import AbstractContextManager

import httpx
from sqlalchemy.exc import SQLAlchemyError

from unmingle.base.errors import InputError
from unmingle.jobs.backend import Backend
from unmingle.jobs.faults import log_fault
from unmingle.jobs.logs import event, log_fields
from unmingle.jobs.outbound.sending import NoAnswer
from unmingle.jobs.periodic import run_periodically
from unmingle.jobs.replies import reply_for
from unmingle.jobs.webhooks.outbox import TIMEOUT_SECONDS, Letter, Outbox

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
MOST_OF_ONE_OWNER = 16
"""Tries at once, so that one owner's slow server holds up no other's."""
_GONE = 410


def delivering(backend: Backend) -> AbstractContextManager[None]:
    """Deliver in the background. A try that a shutdown cuts short is made again."""
    return run_periodically("send webhooks", Courier(backend).send_due, POLL_SECONDS)


class Courier:
    def __init__(self, backend: Backend) -> None:
        self._outbox, self._sender = Outbox(backend.engine), backend.sender
        self._signer, self._prefix = backend.signer, backend.settings.prefix
        self._owners: dict[threading.Thread, str] = {}

    def send_due(self) -> None:
        """Start a thread for each."""
        self._owners = {each: owner for each, owner in self._owners.items() if each.is_alive()}
        while True:
            counts = Counter(self._owners.values())
            busy = [owner for owner, count in counts.items() if count >= MOST_OF_ONE_OWNER]
            if not (letter := self._outbox.take(but_of=busy)):
                return
            thread = threading.Thread(target=self.send, args=[letter], name="webhook", daemon=True)
            self._owners[thread] = letter.job.owner
            thread.start()

    def send(self, letter: Letter) -> None:
        with log_fields(job_id=letter.job.id, tries=letter.job.webhook_tries):
            try:
                self._try(letter)
            except SQLAlchemyError as error:  # It is due again when its hold runs out.
                log_fault(error)

    def _try(self, letter: Letter) -> None:
        retry_after: float | None = 0
        try:
            reply = asyncio.run(self._post(letter))
        except TimeoutError:
            error = f"The receiver didn't answer within {TIMEOUT_SECONDS} s."
        except NoAnswer as fault:
            error = f"The receiver wasn't reached: {fault.detail}."
        except InputError as refusal:
            error = refusal.detail
            retry_after = None if refusal.code == "url_not_allowed" else 0
        except Exception as fault:  # It counts as a try, or there would be no end of them.
            error = f"The service failed to send it: {type(fault).__name__}."
        else:
            if reply.is_success:
                self._outbox.delivered(letter)
                logger.info("The webhook is delivered", extra=event("webhook_delivered"))
                return
            error, asked = f"The receiver answered {reply.status_code}.", _retry_after(reply)
            retry_after = None if reply.status_code == _GONE else asked
        again = self._outbox.failed(letter, error, retry_after)
        logger.info("The webhook failed: %s", error, extra=event("webhook_failed", final=not again))

    async def _post(self, letter: Letter) -> httpx.Response:
        """The reply's body is never read."""
        job = letter.job
        data = reply_for(job, None, self._prefix).model_dump(mode="json")
        kind = f"separation.{job.status}"
        body = json.dumps({"type": kind, "timestamp": data["finished_at"], "data": data})
        headers = self._signer.headers(job.owner, f"msg_{job.id}", body)
        request = self._sender.request(httpx.URL(letter.url), "webhook_url", body.encode(), headers)
        async with asyncio.timeout(TIMEOUT_SECONDS), request as reply:
            return reply


def _retry_after(reply: httpx.Response) -> float:
    seconds = reply.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else 0
