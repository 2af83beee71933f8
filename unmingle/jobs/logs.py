"""How every process of the service logs: one JSON object a line, on standard error.

Each of our lines has `extra=event(...)`. An event's name and fields are stable, for programs. Its
message is for people, and may change.
"""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

_fields: ContextVar[Mapping[str, object]] = ContextVar("fields", default=MappingProxyType({}))


def event(name: str, **fields: object) -> dict[str, object]:
    """The `extra` of a logging call."""
    return {"event_fields": {"event": name, **fields}}


@contextmanager
def log_fields(**fields: object) -> Iterator[None]:
    """Add these fields to every line that this thread or task logs meanwhile."""
    token = _fields.set({**_fields.get(), **fields})
    try:
        yield
    finally:
        _fields.reset(token)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **_fields.get(),
            **getattr(record, "event_fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    for name in ("unmingle", "unmingle_app", "unmingle_worker"):
        logging.getLogger(name).setLevel(logging.INFO)
