"""The JSON that the API replies with."""

import re
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from unmingle.audio.decoding import FORMATS
from unmingle.base.errors import Notice
from unmingle.jobs.record import Job, Status
from unmingle.jobs.settings import ServiceLimits
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.separation.registry import BEST, METHODS, default_settings
from unmingle.separation.request import OptionsRequest
from unmingle_app.http.problems import Problem

SEPARATIONS = "/v1/separations"


def images(job: Job) -> dict[int, str]:
    """The file name of each published image, by the source's index."""
    matches = (re.fullmatch(r"source_(\d+)\.\w+", name) for name in job.results)
    return {int(match[1]): match[0] for match in matches if match}


def background(job: Job) -> str | None:
    """The file name of the published background, if there is one."""
    return next((name for name in job.results if name.startswith("background.")), None)


class JobProgress(BaseModel):
    """How far a job is."""

    stage: str = Field(description="The stage of a running job, or else its status.")
    fraction: float = Field(description="How much of the whole job is done, from 0 to 1.")
    seconds_left: float | None = Field(
        description="While it runs, an estimate from its recent pace. Null until there is one."
    )


class Source(BaseModel):
    """One separated voice."""

    index: int = Field(description="From 1, loudest first.")
    url: str = Field(description="Where to download its image.")


class Background(BaseModel):
    """All that is no talker."""

    url: str = Field(description="Where to download it.")


class Separation(BaseModel):
    """A job."""

    id: str = Field(description="Its name in every address.")
    status: Status = Field(description="Where it stands.")
    queue_position: int | None = Field(
        description="A queued job's position in the queue. 1 is next."
    )
    progress: JobProgress = Field(description="How far it is. Updated every second.")
    files: list[str] = Field(description="The names that the `audio` files were sent under.")
    input: InputFacts = Field(description="The recording.")
    options: Options = Field(description="The options as resolved.")
    warnings: list[Notice] = Field(description="What to know about the input or the result.")
    sources: list[Source] = Field(description="Empty until the job has succeeded.")
    background: Background | None = Field(
        description="Null until the job has succeeded, and for the papers' methods."
    )
    error: Problem | None = Field(description="Why the job failed.")
    created_at: datetime = Field(description="When it was accepted.")
    started_at: datetime | None = Field(description="When its present or last attempt began.")
    finished_at: datetime | None = Field(description="When it reached a final status.")

    @classmethod
    def of(cls, job: Job, position: int | None, prefix: str) -> Self:
        stage, left = (
            (job.stage, job.seconds_left) if job.status is Status.RUNNING else (None, None)
        )
        address = f"{prefix}{SEPARATIONS}/{job.id}"
        return cls(
            id=job.id,
            status=job.status,
            queue_position=position,
            progress=JobProgress(
                stage=stage or job.status, fraction=job.fraction, seconds_left=left
            ),
            files=job.uploads["audio"],
            input=job.input,
            options=job.options,
            warnings=job.warnings,
            sources=[
                Source(index=index, url=f"{address}/sources/{index}")
                for index in sorted(images(job))
            ],
            background=Background(url=f"{address}/background") if background(job) else None,
            error=Problem.of(**job.error.model_dump()) if job.error else None,
            created_at=job.created_at,
            started_at=job.started_at,
            finished_at=job.finished_at,
        )


class SeparationList(BaseModel):
    """One page of jobs, newest first."""

    items: list[Separation] = Field(description="The jobs.")
    next_cursor: str | None = Field(description="Send it as `cursor` to get the next page.")


class Capabilities(BaseModel):
    """What this service can do."""

    version: str = Field(description="The version of unmingle.")
    methods: dict[str, dict[str, Any]] = Field(description="Each method's settings and defaults.")
    best: str = Field(description="The method that `best` stands for.")
    options: dict[str, Any] = Field(description="The JSON Schema of the form's options.")
    formats: list[str] = Field(description="What is read, by the usual endings of file names.")
    limits: ServiceLimits = Field(description="What lies past these is refused.")

    @classmethod
    def of(cls, version: str, limits: ServiceLimits) -> Self:
        return cls(
            version=version,
            methods={name: default_settings(name) for name in METHODS},
            best=BEST[0],
            options=OptionsRequest.model_json_schema(),
            formats=list(FORMATS),
            limits=limits,
        )


class Session(BaseModel):
    """Who is asking."""

    owner: str = Field(description="Whose jobs this client sees.")
    keys: bool = Field(description="Whether this service asks for keys.")


class Health(BaseModel):
    """The answer to a probe."""

    status: str = Field(default="ok", description="Always ok: a fault is a 503.")
