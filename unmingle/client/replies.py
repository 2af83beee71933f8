"""What the client reads of a service's replies. Other fields are passed over."""

from typing import Literal

from pydantic import BaseModel, Field

from unmingle.base.errors import InputError, Notice, UnmingleError


class ServiceError(UnmingleError):
    """The service can't be reached, or didn't do the job, through no fault of the audio."""


class Problem(BaseModel):
    """Why a request was refused, or a job failed."""

    status: int
    code: str
    detail: str

    def as_error(self) -> UnmingleError:
        return (InputError if self.status == 422 else ServiceError)(self.code, self.detail)


class JobProgress(BaseModel):
    stage: str
    fraction: float


class Job(BaseModel):
    """A job, as it was when the service last told of it."""

    id: str = Field(pattern=r"^[\w-]+$")
    status: Literal["queued", "running", "succeeded", "failed", "canceled"]
    queue_position: int | None
    progress: JobProgress
    warnings: list[Notice]
    error: Problem | None
