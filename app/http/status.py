"""The routes that describe the service itself."""

from fastapi import APIRouter, Request, Response

from app.http import prometheus
from app.http.context import Service
from app.http.schemas import Capabilities, Health
from unmingle.audio.decoding import FORMATS
from unmingle.errors import UnmingleError
from unmingle.options import BEST, METHODS, Options

router = APIRouter(tags=["Service"])


@router.get("/v1/capabilities")
def get_capabilities(request: Request, service: Service) -> Capabilities:
    """Show the methods, the options, the formats and the limits."""
    return Capabilities(
        version=request.app.version,
        methods={name: dict(defaults) for name, defaults in METHODS.items()},
        best=BEST,
        options=Options.model_json_schema(),
        formats=list(FORMATS),
        limits=service.backend.settings.limits,
    )


@router.get("/healthz")
async def get_health() -> Health:
    """Liveness: the process answers."""
    return Health()


@router.get("/readyz")
async def get_readiness(service: Service) -> Health:
    """Readiness: a job could be taken and passed on. A 503 names the parts that are down."""
    if down := await service.readiness.down():
        raise UnmingleError("unavailable", f"Not ready: {', '.join(down)}.")
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_service_metrics(service: Service) -> Response:
    """The queue and the work done, for Prometheus. Every API process gives the same figures."""
    text = prometheus.exposition(service.backend.store.census())
    return Response(text, media_type=prometheus.MEDIA_TYPE)
