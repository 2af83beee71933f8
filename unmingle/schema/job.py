"""A job as the service shows it, in replies and in webhooks, and as the client reads it."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, Field

from unmingle.base.errors import Notice
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.schema.problem import Problem

SEPARATIONS = "/v1/separations"

Metadata: TypeAlias = dict[str, Any]
WebhookStatus: TypeAlias = Literal["pending", "delivered", "failed"]


class Status(StrEnum):
    """Where a job stands. The last three are final."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELED = "canceled"


class JobProgress(BaseModel):
    """How far a job is."""

    stage: str = Field(description="The stage of a running job, or else its status.")
    fraction: float = Field(description="How much of the whole job is done, from 0 to 1.")
    seconds_left: float | None = Field(
        description="While it runs, an estimate from its recent pace. Null until there is one."
    )


class Source(BaseModel):
    """One separated voice."""

    index: int = Field(description="From 1: loudest first, or in the order of own microphones.")
    name: str | None = Field(description="Its talker's, if it has one.")
    url: str = Field(description="Where to download its image.")


class Background(BaseModel):
    """All that is no talker."""

    url: str = Field(description="Where to download it.")


class OwnFile(BaseModel):
    """An input file without its bleed, in its own format."""

    name: str = Field(description="What to call it.")
    url: str = Field(description="Where to download it.")


class Webhook(BaseModel):
    """How the delivery of a job's webhook stands."""

    status: WebhookStatus = Field(description="Pending until a try succeeds, or the last fails.")
    attempts: int = Field(description="The tries so far.")
    error: str | None = Field(description="Why the latest try failed.")
    next_attempt_at: datetime | None = Field(description="Once the job has ended.")


class Separation(BaseModel):
    """A job."""

    id: str = Field(description="Its name in every address.")
    status: Status = Field(description="Where it stands.")
    queue_position: int | None = Field(
        description="A queued job's position in the queue. 1 is next."
    )
    progress: JobProgress = Field(description="How far it is. Updated every second.")
    files: list[str] = Field(description="The names that the `audio` files were sent under.")
    references: list[str] = Field(description="The same for the `references`.")
    input: InputFacts | None = Field(description="The recording. Null until it is fetched.")
    requested: dict[str, Any] = Field(description="The options that were set in the request.")
    options: Options = Field(description="The options as resolved.")
    warnings: list[Notice] = Field(description="What to know about the input or the result.")
    sources: list[Source] = Field(description="Empty until the job has succeeded.")
    background: Background | None = Field(
        description="Null until the job has succeeded, and for the papers' methods."
    )
    own_files: list[OwnFile] = Field(description="After success with `microphone=own`.")
    metadata: Metadata | None = Field(description="As it was sent.")
    webhook: Webhook | None = Field(description="Null unless one was asked for.")
    error: Problem | None = Field(description="Why the job failed.")
    created_at: datetime = Field(description="When it was accepted.")
    started_at: datetime | None = Field(description="When its present or last attempt began.")
    finished_at: datetime | None = Field(description="When it reached a final status.")


class SeparationList(BaseModel):
    """One page of jobs, newest first."""

    items: list[Separation] = Field(description="The jobs.")
    next_cursor: str | None = Field(description="Send it as `cursor` to get the next page.")
