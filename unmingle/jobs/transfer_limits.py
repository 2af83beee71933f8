"""The limits on a recording's way in, whether it is uploaded or fetched."""

import asyncio
import time
from collections.abc import AsyncIterator

from unmingle.base.errors import UnmingleError
from unmingle.jobs.settings import ServiceLimits


async def within_limits(
    chunks: AsyncIterator[bytes], limits: ServiceLimits, received: int = 0
) -> AsyncIterator[bytes]:
    """Refused as soon as it is too much, after so many bytes `received`, or comes too slowly.

    The timeout is a token bucket: waiting drains it, and bytes refill it up to its first size.
    """
    timeout = limits.max_idle_seconds
    while True:
        began = time.monotonic()
        try:
            async with asyncio.timeout(timeout):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise too_slow(limits) from None
        if chunk is None:
            return
        earned = len(chunk) / limits.min_upload_rate - (time.monotonic() - began)
        timeout = min(timeout + earned, limits.max_idle_seconds)
        received += len(chunk)
        check_size(received, limits)
        yield chunk


def too_slow(limits: ServiceLimits) -> UnmingleError:
    return UnmingleError(
        "upload_too_slow",
        f"The transfer stalled, or fell below {limits.min_upload_rate:,} bytes a second. "
        "Send it again.",
    )


def check_size(size: int, limits: ServiceLimits) -> None:
    if size > (limit := limits.max_request_bytes):
        raise UnmingleError(
            "request_too_large",
            f"A request may have at most {limit:,} bytes. Send FLAC, or a shorter recording.",
        )
