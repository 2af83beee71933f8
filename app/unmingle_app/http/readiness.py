"""Asking the parts of the service whether they answer, within a bounded time."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future

from unmingle.jobs.logs import event

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 3.0


class Readiness:
    """Callers share a check that is under way, so a frozen part holds one thread and no more."""

    def __init__(self, checks: Mapping[str, Callable[[], object]]) -> None:
        self._checks = checks
        self._latest: dict[str, asyncio.Future[bool]] = {}

    async def down(self) -> list[str]:
        """The parts whose check fails or is late."""
        for part in self._checks:
            if part not in self._latest or self._latest[part].done():
                result: Future[bool] = Future()
                self._latest[part] = asyncio.wrap_future(result)
                # A daemon, unlike a pool's thread, doesn't hold up a shutdown.
                threading.Thread(target=self._check, args=[part, result], daemon=True).start()
        results = dict(self._latest)
        await asyncio.wait(results.values(), timeout=TIMEOUT_SECONDS)
        return [part for part, up in results.items() if not (up.done() and up.result())]

    def _check(self, part: str, result: Future[bool]) -> None:
        try:
            self._checks[part]()
        except Exception as error:
            logger.warning("Not ready: %s: %s", part, error, extra=event("not_ready", part=part))
            result.set_result(False)
        else:
            result.set_result(True)
