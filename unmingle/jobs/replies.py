"""A job's row as its owner sees it."""

from unmingle.jobs.record import Job
from unmingle.output.results import own_file_names, own_files
from unmingle.schema.job import (
    SEPARATIONS,
    Background,
    JobProgress,
    OwnFile,
    Separation,
    Source,
    Status,
    Webhook,
)
from unmingle.schema.problem import Problem


def reply_for(job: Job, position: int | None, prefix: str) -> Separation:
    """`prefix` goes before every path."""
    stage, left = (job.stage, job.seconds_left) if job.status is Status.RUNNING else (None, None)
    address, stored = f"{prefix}{SEPARATIONS}/{job.id}", own_files(job.results)
    own_names = own_file_names(job.uploads["audio"], stored) if stored else []
    return Separation(
        id=job.id,
        status=job.status,
        queue_position=position,
        progress=JobProgress(stage=stage or job.status, fraction=job.fraction, seconds_left=left),
        files=job.uploads["audio"],
        references=job.uploads["references"],
        input=job.input,
        requested=job.requested_options,
        options=job.options,
        warnings=job.warnings,
        sources=[
            Source(index=index, name=job.name_of(index), url=f"{address}/sources/{index}")
            for index in sorted(job.images)
        ],
        background=Background(url=f"{address}/background") if job.background else None,
        own_files=[
            OwnFile(name=name, url=f"{address}/files/{n}") for n, name in enumerate(own_names, 1)
        ],
        metadata=job.metadata,
        webhook=_webhook(job),
        error=Problem.of(**job.error.model_dump()) if job.error else None,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
    )


def _webhook(job: Job) -> Webhook | None:
    if job.webhook_status is None:
        return None
    return Webhook(
        status=job.webhook_status,
        attempts=job.webhook_tries,
        error=job.webhook_error,
        next_attempt_at=job.webhook_due,
    )
