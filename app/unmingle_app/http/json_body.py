"""A small JSON object as the body of a request. FastAPI would read a body of any size."""

from fastapi import Request
from pydantic import JsonValue
from pydantic_core import from_json

from unmingle.base.errors import UnmingleError
from unmingle.jobs.settings import ServiceLimits
from unmingle.jobs.transfer_limits import within_limits

MAX_BYTES = 2**18


def is_json(request: Request) -> bool:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    return media_type.strip().lower() == "application/json"


async def read_json(request: Request, limits: ServiceLimits) -> dict[str, JsonValue]:
    content = bytearray()
    async for chunk in within_limits(request.stream(), limits):
        content += chunk
        if len(content) > MAX_BYTES:
            detail = f"A JSON body may have at most {MAX_BYTES:,} bytes."
            raise UnmingleError("request_too_large", detail)
    if (body := json_object(content)) is None:
        raise UnmingleError("malformed_request", "The body is not a JSON object in UTF-8.")
    return body


def json_object(text: str | bytearray) -> dict[str, JsonValue] | None:
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
