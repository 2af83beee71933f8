"""What the client makes of a service's replies. Fields that it doesn't know are passed over."""

from pydantic import BaseModel, Field

from unmingle.base.errors import InputError, UnmingleError
from unmingle.schema.job import Separation
from unmingle.schema.problem import Problem


class ServiceError(UnmingleError):
    """The service can't be reached, or didn't do the job, through no fault of the audio."""


class Job(Separation):
    """A job, as it was when the service last told of it, or as a webhook's `data` has it."""

    id: str = Field(pattern=r"^[\w-]+$")


class JobPage(BaseModel):
    items: list[Job]
    next_cursor: str | None


def as_error(problem: Problem) -> UnmingleError:
    return (InputError if problem.status == 422 else ServiceError)(problem.code, problem.detail)
