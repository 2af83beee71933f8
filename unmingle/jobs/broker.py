"""The queue of a scaled-out service: Celery over Redis."""

import logging
import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.exceptions import AskError, ClusterCrossSlotError, ClusterDownError
from redis.retry import Retry

from unmingle.base.errors import UnmingleError
from unmingle.jobs.logs import event

logger = logging.getLogger(__name__)

QUEUE = "unmingle"
TASK = "unmingle.run_next"

# Without socket timeouts, a frozen Redis would block a request for good.
_TIMEOUTS = {"socket_timeout": 2, "socket_connect_timeout": 2}

# What the query of a `rediss://` URL may say, by redis-py's names.
_TLS_PATHS = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
_TLS_CHOICES: dict[str, dict[str, Any]] = {
    "ssl_cert_reqs": {"required": ssl.CERT_REQUIRED, "none": ssl.CERT_NONE},
    "ssl_check_hostname": {"true": True, "false": False},
}


def celery_app(url: str) -> Celery:
    """Celery only wakes workers: early acknowledgement, no results, nothing fetched ahead."""
    # Celery puts these variables above its own settings, and reads them anew at each use.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    address, tls = _parse(url)
    app = Celery("unmingle", broker=address, set_as_current=False, fixups=[])
    app.conf.update(
        broker_use_ssl=tls,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options=dict(_TIMEOUTS),
    )
    return app


class BrokerQueue:
    def __init__(self, url: str) -> None:
        """Raises UnmingleError for a Redis that can never serve. One that is down may come up."""
        self._celery = celery_app(url)
        self._celery.conf.broker_transport_options["max_retries"] = 0
        address, tls = _parse(url)
        self._redis = Redis.from_url(address, retry=Retry(NoBackoff(), 0), **_TIMEOUTS, **tls)
        try:
            self.check()
        except UnmingleError as error:
            if error.code != "unavailable":
                raise
            logger.warning("Jobs will wait. %s", error.detail, extra=event("broker_unavailable"))

    def announce(self) -> None:
        try:
            self._celery.send_task(TASK)
        except (OperationalError, RedisError, OSError) as error:
            logger.warning(
                "The broker took no message, so the sweeper will send it: %s",
                error,
                extra=event("announcement_lost"),
            )

    def replenish(self, waiting: int) -> None:
        if waiting:
            for _ in range(waiting - self._redis.llen(QUEUE)):
                self._celery.send_task(TASK)

    def check(self) -> None:
        try:
            # Celery uses keys of several hash slots at once, as this does. INFO may be forbidden.
            self._redis.exists(QUEUE, "unacked")
        except RedisError as error:
            if _from_cluster(error):
                raise _invalid(
                    "names a Redis Cluster, which Celery can't use. Turn cluster mode off."
                ) from error
            if isinstance(error.__context__, ssl.SSLCertVerificationError):
                raise _invalid(
                    f"names a server that isn't trusted: {error.__context__.verify_message}. "
                    "To name a private CA, add ?ssl_ca_certs=FILE."
                ) from error
            raise UnmingleError("unavailable", f"The broker doesn't answer: {error}") from error


def _parse(url: str) -> tuple[str, dict[str, Any]]:
    """The URL without its query, and the TLS options. Celery and redis-py differ over a query."""
    address, _, query = url.partition("?")
    if not address.startswith("rediss://"):
        if query:
            raise _invalid("takes a query only with rediss://.")
        return address, {}
    tls: dict[str, Any] = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    for name, value in parse_qsl(query, keep_blank_values=True):
        if name in _TLS_PATHS:
            if not (value and Path(value).exists()):
                raise _invalid(f"has a path in {name} that doesn't exist.")
            tls[name] = value
        elif choices := _TLS_CHOICES.get(name):
            if value.lower() not in choices:
                raise _invalid(f"must have {' or '.join(choices)} in {name}.")
            tls[name] = choices[value.lower()]
        else:
            names = ", ".join([*_TLS_PATHS, *_TLS_CHOICES])
            raise _invalid(f"may have only these in its query: {names}.")
    tls.setdefault("ssl_check_hostname", tls["ssl_cert_reqs"] == ssl.CERT_REQUIRED)
    return address, tls


def _from_cluster(error: RedisError) -> bool:
    kinds = AskError, ClusterCrossSlotError, ClusterDownError
    return isinstance(error, kinds) or "not allowed in cluster mode" in str(error)


def _invalid(complaint: str) -> UnmingleError:
    return UnmingleError("invalid_setting", f"UNMINGLE_BROKER_URL {complaint}")
