"""The routes that describe the service itself."""

from fastapi import APIRouter, Request, Response

from unmingle.base.errors import UnmingleError
from unmingle_app.http import prometheus
from unmingle_app.http.dependencies import Service
from unmingle_app.http.schemas import Capabilities, Health

router = APIRouter(tags=["Service"])


@router.get("/v1/capabilities", response_description="What this service can do")
def get_capabilities(request: Request, service: Service) -> Capabilities:
    """Show the methods, the options, the formats and the limits."""
    return Capabilities.of(request.app.version, service.backend.settings.limits)


@router.get("/healthz", response_description="It is alive")
async def get_health() -> Health:
    """Liveness: the process answers."""
    return Health()


@router.get("/readyz", response_description="It is ready")
async def get_readiness(service: Service) -> Health:
    """Readiness: a job could be taken and passed on. A 503 names the parts that are down."""
    if down := await service.readiness.down():
        raise UnmingleError("unavailable", f"Not ready: {', '.join(down)}.")
    return Health()


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"description": "The figures", "content": {"text/plain": {}}}},
)
def get_service_metrics(service: Service) -> Response:
    """The queue and the work done, for Prometheus. Every API process gives the same figures."""
    text = prometheus.exposition(service.backend.store.queue_stats())
    return Response(text, media_type=prometheus.MEDIA_TYPE)
