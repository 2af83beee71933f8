"""The queue of a scaled-out service: Celery over Redis."""

import logging

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from unmingle.errors import UnmingleError

logger = logging.getLogger(__name__)

QUEUE = "unmingle"
TASK = "unmingle.run_next"

# Without socket timeouts, a frozen Redis would block a request for good.
_TIMEOUT_SECONDS = 2


def celery_app(url: str) -> Celery:
    """Celery as a doorbell: early acknowledgement, no results, nothing fetched ahead."""
    app = Celery("unmingle", broker=url, set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "socket_timeout": _TIMEOUT_SECONDS,
            "socket_connect_timeout": _TIMEOUT_SECONDS,
        },
    )
    return app


class BrokerQueue:
    def __init__(self, url: str) -> None:
        self._celery = celery_app(url)
        self._celery.conf.broker_transport_options["max_retries"] = 0
        self._redis = Redis.from_url(
            url,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )

    def announce(self) -> None:
        try:
            self._celery.send_task(TASK)
        except (OperationalError, RedisError, OSError) as error:
            logger.warning("The broker took no message, so the sweeper will send it: %s", error)

    def replenish(self, waiting: int) -> None:
        if waiting:
            for _ in range(waiting - self._redis.llen(QUEUE)):
                self._celery.send_task(TASK)

    def check(self) -> None:
        try:
            self._redis.ping()
        except RedisError as error:
            raise UnmingleError("unavailable", f"The broker doesn't answer: {error}") from error
