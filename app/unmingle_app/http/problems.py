"""Refusals, as RFC 9457 problem+json. No path, trace or connection string gets into one."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from unmingle.base.errors import InputError, UnmingleError
from unmingle.jobs.faults import log_fault, public_error
from unmingle.schema.problem import Problem

MEDIA_TYPE = "application/problem+json"

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}


def response(problem: Problem, headers: Mapping[str, str] | None = None) -> JSONResponse:
    headers = {**_HEADERS.get(problem.status, {}), **(headers or {})}
    return JSONResponse(problem.model_dump(), problem.status, headers, MEDIA_TYPE)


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
    return response(problem, error.headers if isinstance(error, HTTPException) else None)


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
