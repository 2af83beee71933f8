"""A refusal or a job's failure, as RFC 9457 has it."""

from http import HTTPStatus
from typing import Self

from pydantic import BaseModel, Field

STATUSES = {
    "malformed_request": 400,
    "host_not_allowed": 400,
    "unauthorized": 401,
    "cross_origin_write": 403,
    "user_not_allowed": 403,
    "not_found": 404,
    "job_not_found": 404,
    "source_not_found": 404,
    "turn_not_found": 404,
    "method_not_allowed": 405,
    "upload_too_slow": 408,
    "no_results": 409,
    "no_audio": 409,
    "wrong_owner": 409,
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


class Problem(BaseModel):
    """Why a request was refused, or a job failed."""

    title: str = Field(default="", description="The name of the status.")
    status: int = Field(description="The HTTP status.")
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="What went wrong and what to do, for people.")

    @classmethod
    def of(cls, code: str, detail: str, *, caused_by_input: bool = False) -> Self:
        status = HTTPStatus(422 if caused_by_input else STATUSES.get(code, 500))
        return cls(title=status.phrase, status=status, code=code, detail=detail)
