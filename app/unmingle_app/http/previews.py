"""The routes that let a page show and play a job of any length at once."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import BaseModel, Field

from unmingle.base.errors import UnmingleError
from unmingle.jobs.record import Job
from unmingle.schema.job import SEPARATIONS
from unmingle.schema.previews import OUTLINE, Level, Outline, audio_name, detail_name, picture_name
from unmingle_app.http.dependencies import AppState, Service, SucceededJob, limit_downloads
from unmingle_app.http.download import download, download_name, download_replies

router = APIRouter(prefix=SEPARATIONS, tags=["Previews"], dependencies=[Depends(limit_downloads)])

Track = Annotated[
    str, Path(description="`mixture`, a source's index, or `background`.", examples=["mixture"])
]


class TrackPreview(BaseModel):
    """The mixture, one source or the background."""

    name: str = Field(description="`mixture`, a source's index, or `background`.")
    peaks: list[float] = Field(
        description="The highest sample in each of up to 2,000 equal spans, from 0 to 1 on a "
        "scale that all tracks share."
    )
    audio: str = Field(description="Where to play it from.")
    spectrogram: str = Field(description="Where its picture is.")
    detail: str | None = Field(description="Where its `levels` are, if there are any.")


class Previews(BaseModel):
    """A job's tracks, on one timeline."""

    seconds: float = Field(description="The length of each track.")
    tracks: list[TrackPreview] = Field(description="The mixture, the sources, any background.")
    top_hz: float = Field(description="The frequency at the top edge of the spectrograms.")
    full_shade: float = Field(description="The magnitude of `audio` that is lightest in them.")
    levels: list[Level] = Field(description="Finest first. A track of up to 128 s has none.")


@router.get("/{id}/previews", response_description="The tracks")
def get_previews(service: Service, job: SucceededJob) -> Previews:
    """List each track with its waveform. The size doesn't grow with the job's."""
    with service.backend.storage.open(job.result_key(OUTLINE)) as stream:
        outline = Outline.model_validate_json(stream.read())
    base = f"{service.prefix}{SEPARATIONS}/{job.id}/previews"
    tracks = [
        TrackPreview(
            name=name,
            peaks=peaks,
            audio=f"{base}/{name}/audio",
            spectrogram=f"{base}/{name}/spectrogram",
            detail=f"{base}/{name}/detail" if outline.levels else None,
        )
        for name, peaks in outline.peaks.items()
    ]
    return Previews(tracks=tracks, **outline.model_dump(exclude={"peaks"}))


@router.head("/{id}/previews/{track}/audio", include_in_schema=False)
@router.get(
    "/{id}/previews/{track}/audio", response_class=Response, responses=download_replies("mp3")
)
def get_preview_audio(
    request: Request, service: Service, job: SucceededJob, track: Track
) -> Response:
    """Play a track as stereo MP3, at one gain for all tracks. Honours HEAD, Range and ETags."""
    return _preview(request, service, job, audio_name(track))


@router.head("/{id}/previews/{track}/spectrogram", include_in_schema=False)
@router.get(
    "/{id}/previews/{track}/spectrogram", response_class=Response, responses=download_replies("png")
)
def get_spectrogram(
    request: Request, service: Service, job: SucceededJob, track: Track
) -> Response:
    """Show a track as a PNG: time across, and frequency from 0 at the bottom to `top_hz`."""
    return _preview(request, service, job, picture_name(track))


@router.head("/{id}/previews/{track}/detail", include_in_schema=False)
@router.get(
    "/{id}/previews/{track}/detail", response_class=Response, responses=download_replies("bin")
)
def get_preview_detail(
    request: Request, service: Service, job: SucceededJob, track: Track
) -> Response:
    """Read a long track's waveform and spectrogram at the finer `levels`. Ask for a Range."""
    return _preview(request, service, job, detail_name(track))


def _preview(request: Request, service: AppState, job: Job, name: str) -> Response:
    if name not in job.results:
        raise UnmingleError("source_not_found", "Take the address from the job's previews.")
    key, storage = job.result_key(name), service.backend.storage
    return download(request, storage, key, download_name(job, name), disposition="inline")
