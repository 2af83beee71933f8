"""The routes that tell who spoke when, and serve each turn as a clip."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.responses import PlainTextResponse

from unmingle.base.errors import UnmingleError
from unmingle.output.results import RTTM
from unmingle.schema.job import SEPARATIONS
from unmingle.schema.turns import CLIPS, OFFSET, Turns, turns_of
from unmingle_app.http.dependencies import Service, SucceededJob, limit_downloads
from unmingle_app.http.download import attachment, download, download_name, download_replies
from unmingle_app.http.renaming import named_metrics, renamed_reports, stored_report

router = APIRouter(prefix=SEPARATIONS, tags=["Results"], dependencies=[Depends(limit_downloads)])


@router.get("/{id}/rttm", response_class=PlainTextResponse, response_description="The RTTM")
def get_rttm(service: Service, job: SucceededJob) -> Response:
    """Show who spoke when, for diarization tools."""
    storage = service.backend.storage
    text = renamed_reports(storage, job).get(RTTM) or stored_report(storage, job, RTTM)
    return PlainTextResponse(text, headers=attachment(f"{download_name(job)}.rttm", "inline"))


@router.get("/{id}/turns", response_description="The turns")
def get_turns(service: Service, job: SucceededJob) -> Turns:
    """List the talkers' turns, each with the address of its clip."""
    metrics, _ = named_metrics(service.backend.storage, job)
    turns = turns_of(metrics.sources)
    for number, turn in enumerate(turns if CLIPS in job.results else [], 1):
        turn.url = f"{service.prefix}{SEPARATIONS}/{job.id}/turns/{number}"
    return Turns(turns=turns)


@router.head("/{id}/turns/{n}", include_in_schema=False)
@router.get("/{id}/turns/{n}", response_class=Response, responses=download_replies("wav"))
def get_turn(
    request: Request,
    service: Service,
    job: SucceededJob,
    n: Annotated[int, Path(description="The turn's place in the list, from 1.", examples=[1])],
) -> Response:
    """Download one turn as mono 16 kHz WAV, with as much background as suits a recogniser."""
    storage, key = service.backend.storage, job.result_key(CLIPS)

    def offsets(first: int, count: int) -> list[int]:
        span = range(first * OFFSET.size, (first + count) * OFFSET.size)
        return [each for (each,) in OFFSET.iter_unpack(b"".join(storage.read(key, span)))]

    if CLIPS not in job.results or not 1 <= n < offsets(0, 1)[0] // OFFSET.size:
        raise UnmingleError("turn_not_found", "Take the address from the job's list of turns.")
    name, within = download_name(job, f"turn_{n}.wav"), range(*offsets(n - 1, 2))
    return download(request, storage, key, name, within=within, edition=str(n))
