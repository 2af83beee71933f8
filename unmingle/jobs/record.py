"""A job as the database holds it, and where its files are in storage.

    receiving -> queued <-> running -> succeeded | failed
                    '---------'------> canceled            any -> deleted

`receiving` and `deleted` rows are hidden from users. They exist so that no file is ever without
a row that answers for it.
"""

import re
from datetime import datetime
from typing import Any, Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field

from unmingle.base.errors import Notice
from unmingle.schema.job import Metadata, Status, WebhookStatus
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options

LOCAL_OWNER = "local"
"""Who owns the jobs of a service without keys."""
OWNER_PATTERN = r"[A-Za-z0-9_.@-]{1,64}"

JOBS_PREFIX = "jobs"

Role: TypeAlias = Literal["audio", "references", "activity"]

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
    audio_urls: list[str] | None = Field(repr=False)
    """Until the audio is fetched and stored."""
    input: InputFacts | None
    """Known once the audio is here."""
    requested: dict[str, Any] | None
    """The options before they were resolved, but for defaults. Version 0.1.0 kept none."""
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
    names: list[str | None] | None
    """The sources'. They replace those in the published files."""
    metadata: Metadata | None
    webhook_status: WebhookStatus | None
    webhook_tries: int
    webhook_error: str | None
    webhook_due: datetime | None
    error: Failure | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def requested_options(self) -> dict[str, Any]:
        if self.requested is None:
            return self.options.model_dump(exclude_defaults=True)
        return self.requested

    @property
    def images(self) -> dict[int, str]:
        """The file name of each published image, by the source's index."""
        matches = (re.fullmatch(r"source_(\d+)\.\w+", name) for name in self.results)
        return {int(match[1]): match[0] for match in matches if match}

    @property
    def background(self) -> str | None:
        """The file name of the published background, if there is one."""
        return next((name for name in self.results if name.startswith("background.")), None)

    def name_of(self, index: int) -> str | None:
        return self.names[index - 1] if self.names else None

    def result_key(self, name: str) -> str:
        return f"{attempt_prefix(self.id, self.attempt)}/{name}"


def job_prefix(job_id: str) -> str:
    return f"{JOBS_PREFIX}/{job_id}"


def upload_key(job_id: str, role: Role, position: int) -> str:
    return f"{job_prefix(job_id)}/{role}/{position}"


def attempt_prefix(job_id: str, attempt: int) -> str:
    return f"{job_prefix(job_id)}/attempts/{attempt}"
