"""The routes that describe the service itself."""

import logging

from fastapi import APIRouter, Request

from app.http.context import Service
from app.http.schemas import Capabilities, Health
from unmingle.audio.decoding import FORMATS
from unmingle.errors import UnmingleError
from unmingle.options import BEST, METHODS, Options

logger = logging.getLogger(__name__)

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
def get_readiness(service: Service) -> Health:
    """Readiness: a job could be taken and passed on. A 503 names the parts that are down."""
    backend = service.backend
    checks = {
        "database": backend.check_database,
        "storage": backend.check_storage,
        "broker" if backend.settings.broker_url else "workers": service.queue.check,
    }
    down = []
    for part, check in checks.items():
        try:
            check()
        except Exception as error:
            logger.info("Not ready: %s: %s", part, error)
            down.append(part)
    if down:
        raise UnmingleError("unavailable", f"Not ready: {', '.join(down)}.")
    return Health()
