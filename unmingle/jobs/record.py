"""A job as the database holds it, and where its files are in storage.

    receiving -> queued <-> running -> succeeded | failed
                    '---------'------> canceled            any -> deleted

`receiving` and `deleted` rows are hidden from users. They exist so that no file is ever without
a row that answers for it.
"""

from datetime import datetime
from enum import StrEnum
from typing import Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict

from unmingle.base.errors import Notice
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options

LOCAL_OWNER = "local"
"""Who owns the jobs of a service without keys."""

JOBS_PREFIX = "jobs"

Role: TypeAlias = Literal["audio", "references", "activity"]


class Status(StrEnum):
    """Where a job stands. The last three are final."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELED = "canceled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)
FinalStatus: TypeAlias = Literal[Status.SUCCEEDED, Status.FAILED, Status.CANCELED]
FINAL: tuple[Status, ...] = get_args(FinalStatus)

RECEIVING = "receiving"
DELETED = "deleted"


class Failure(BaseModel):
    """Why a job failed."""

    code: str
    detail: str
    caused_by_input: bool = False


class Job(BaseModel):
    """One reading of a job's row."""

    model_config = ConfigDict(frozen=True, from_attributes=True)

    number: int
    id: str
    owner: str
    status: Status
    uploads: dict[Role, list[str]]
    """The user's names for the files. They are labels, and never part of a key."""
    input: InputFacts
    options: Options
    warnings: list[Notice]
    virtual_finish: float
    """The queued job with the lowest runs next."""
    attempt: int
    """How often it has been claimed. This never goes down, so it names one worker's hold."""
    stage: str | None
    fraction: float
    seconds_left: float | None
    results: list[str]
    """The names of the published files."""
    error: Failure | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    def result_key(self, name: str) -> str:
        return f"{attempt_prefix(self.id, self.attempt)}/{name}"


def job_prefix(job_id: str) -> str:
    return f"{JOBS_PREFIX}/{job_id}"


def upload_key(job_id: str, role: Role, position: int) -> str:
    return f"{job_prefix(job_id)}/{role}/{position}"


def attempt_prefix(job_id: str, attempt: int) -> str:
    return f"{job_prefix(job_id)}/attempts/{attempt}"
