"""Which failed requests are sent again, and when."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count
from typing import TypeVar

import httpx
from pydantic import ValidationError

from unmingle.base.errors import UnmingleError
from unmingle.client.replies import ServiceError, as_error
from unmingle.schema.problem import Problem

Result = TypeVar("Result")

RETRYABLE = {408, 429, 502, 503, 504}
"""The statuses that say "not now", from the service or from a proxy before it."""
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30
LONGEST_RETRY_AFTER = 300
"""A request that is to wait more seconds than this is given up."""


def with_retries(request: Callable[[], Result], retries: int, address: str) -> Result:
    """Call `request`, which must be safe to repeat, until it succeeds. Raises UnmingleError."""
    for attempt in count():
        try:
            return request()
        except httpx.HTTPStatusError as refusal:
            error, asked = _error_of(refusal.response, address), _retry_after(refusal.response)
            if refusal.response.status_code not in RETRYABLE or asked > LONGEST_RETRY_AFTER:
                raise error from None
        except httpx.RequestError as fault:
            cause = str(fault).rstrip(".") or type(fault).__name__
            detail = f"No answer from {address}: {cause}. Is the service running there?"
            error, asked = ServiceError("unreachable", detail), 0
        if attempt >= retries:
            break
        # The random share keeps clients that failed together from coming back together.
        pause = min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE)
        time.sleep(asked + pause * random.uniform(0.5, 1))
    raise error


def _error_of(reply: httpx.Response, address: str) -> UnmingleError:
    try:
        problem = Problem.model_validate_json(reply.content)
    except ValidationError:
        detail = f"{address} answered {reply.status_code}, and not as unmingle does."
        return ServiceError("unexpected_reply", f"{detail} Check the address.")
    if problem.code == "unauthorized":
        return ServiceError(problem.code, f"{address} needs a valid key. Set UNMINGLE_API_KEY.")
    return as_error(problem)


def _retry_after(reply: httpx.Response) -> float:
    """The header holds either seconds or a date."""
    value = reply.headers.get("retry-after", "")
    if value.isdecimal():
        return float(value)
    with suppress(ValueError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return 0
