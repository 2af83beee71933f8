"""Refusals, as RFC 9457 problem+json. No path, trace or connection string gets into one."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Self

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from unmingle.base.errors import InputError, UnmingleError
from unmingle.jobs.faults import log_fault, public_error

MEDIA_TYPE = "application/problem+json"

STATUSES = {
    "malformed_request": 400,
    "host_not_allowed": 400,
    "unauthorized": 401,
    "cross_origin_write": 403,
    "user_not_allowed": 403,
    "not_found": 404,
    "job_not_found": 404,
    "source_not_found": 404,
    "method_not_allowed": 405,
    "upload_too_slow": 408,
    "no_results": 409,
    "request_too_large": 413,
    "too_much_stored": 413,
    "not_multipart": 415,
    "range_not_satisfiable": 416,
    "invalid_parameter": 422,
    "idempotency_key_reused": 422,
    "too_many_jobs": 429,
    "too_many_requests": 429,
    "internal_error": 500,
    "attempts_exhausted": 500,
    "timed_out": 500,
    "storage_denied": 500,
    "unavailable": 503,
    "storage_full": 507,
}
"""The status of each of the service's own codes. A fault of the audio or the options is a 422."""

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}


class Problem(BaseModel):
    """Why a request was refused, or a job failed."""

    title: str = Field(description="The name of the status.")
    status: int = Field(description="The HTTP status.")
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="What went wrong and what to do, for people.")

    @classmethod
    def of(cls, code: str, detail: str, *, caused_by_input: bool = False) -> Self:
        status = HTTPStatus(422 if caused_by_input else STATUSES.get(code, 500))
        return cls(title=status.phrase, status=status, code=code, detail=detail)

    def response(self, headers: Mapping[str, str] | None = None) -> JSONResponse:
        headers = {**_HEADERS.get(self.status, {}), **(headers or {})}
        return JSONResponse(self.model_dump(), self.status, headers, MEDIA_TYPE)


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, description in [("4XX", "A refusal"), ("5XX", "A fault of the service")]
}


def install(app: FastAPI) -> None:
    """Answer every foreseen exception with a problem. `RequestContext` answers the rest."""
    expected = UnmingleError, HTTPException, RequestValidationError, ClientDisconnect
    for kind in (*expected, SQLAlchemyError, OSError):
        app.add_exception_handler(kind, answer)


async def answer(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, SQLAlchemyError | OSError):
        log_fault(error)
    problem = describe(error, docs=f"{request.app.state.service.prefix}/docs")
    return problem.response(error.headers if isinstance(error, HTTPException) else None)


def describe(error: Exception, docs: str = "/docs") -> Problem:
    match error:
        case UnmingleError(code=code, detail=detail):
            return Problem.of(code, detail, caused_by_input=isinstance(error, InputError))
        case RequestValidationError():
            faults = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
            return Problem.of("invalid_parameter", "; ".join(faults))
        case HTTPException(status_code=404):
            return Problem.of("not_found", f"There is nothing at this address. See {docs}.")
        case HTTPException(status_code=405):
            return Problem.of("method_not_allowed", f"This address has no such method. See {docs}.")
        case HTTPException(detail=detail):
            return Problem.of("malformed_request", detail)
        case ClientDisconnect():
            return Problem.of("malformed_request", "The upload broke off. Send it again.")
        case SQLAlchemyError() | OSError():
            return describe(public_error(error))
        case _:
            return Problem.of("internal_error", "The service failed. Its log has the cause.")
