"""Talkers' names: the request that changes them, and the reports as they then are."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, ValidationError

from unmingle.base.errors import InputError
from unmingle.jobs.record import Job
from unmingle.jobs.storage import Storage
from unmingle.output.results import METRICS, reports
from unmingle.schema.activity import MAX_NAME, NOT_IN_A_NAME
from unmingle.schema.metrics import Metrics

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME)]


class Renaming(BaseModel):
    """New names for a job's sources."""

    model_config = ConfigDict(extra="forbid")

    names: list[Name | None] = Field(
        description="One for each source. Null leaves a name as it is, and an empty one clears it.",
        examples=[["Host", None, "Guest"]],
    )

    @classmethod
    def request_body(cls) -> dict[str, Any]:
        return {
            "required": True,
            "content": {"application/json": {"schema": cls.model_json_schema()}},
        }

    @classmethod
    def parse(cls, body: dict[str, JsonValue], sources: int) -> list[str | None]:
        """Raises InputError."""
        try:
            names = cls.model_validate(body).names
        except ValidationError as error:
            faults = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            raise InputError("invalid_option", "; ".join(dict.fromkeys(faults))) from None
        if len(names) != sources:
            raise InputError("invalid_option", f"names: Give {sources}, one for each source")
        if NOT_IN_A_NAME.search("".join(filter(None, names))):
            raise InputError("invalid_option", "names: Each is one line, with no control character")
        return names


def stored_report(storage: Storage, job: Job, name: str) -> bytes:
    with storage.open(job.result_key(name)) as stream:
        return stream.read()


def named_metrics(storage: Storage, job: Job) -> tuple[Metrics, bool]:
    """The metrics with the job's present names, and whether those differ from the stored ones."""
    metrics = Metrics.model_validate_json(stored_report(storage, job, METRICS))
    renamed = any(each.name != job.name_of(each.index) for each in metrics.sources)
    for source in metrics.sources:
        source.name = job.name_of(source.index)
    return metrics, renamed


def renamed_reports(storage: Storage, job: Job) -> dict[str, bytes]:
    """By file name. Empty if the stored ones still hold."""
    if job.names is None:
        return {}
    metrics, renamed = named_metrics(storage, job)
    texts = reports(metrics, job.uploads["audio"][0]) if renamed else {}
    return {name: text.encode() for name, text in texts.items()}
