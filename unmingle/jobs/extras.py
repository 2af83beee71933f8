"""The drivers that only a scaled-out service needs are optional."""

from collections.abc import Iterator
from contextlib import contextmanager

from unmingle.base.errors import UnmingleError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnmingleError(
            "missing_extra",
            f"{error.name} is missing. In unmingle's folder, run: pip install '.[{extra}]'",
        ) from error
