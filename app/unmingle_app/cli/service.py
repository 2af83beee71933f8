"""The commands that run the service: `serve` and `worker`."""

import logging
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from typing import Annotated

import typer

from unmingle.base.errors import UnmingleError

logger = logging.getLogger(__name__)


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Serve the API, with workers of its own unless UNMINGLE_BROKER_URL is set."""
    from unmingle.jobs.backend import open_backend
    from unmingle.jobs.queue import Queue
    from unmingle.jobs.settings import Settings
    from unmingle.jobs.sweeper import sweeping
    from unmingle.jobs.webhooks.delivery import delivering
    from unmingle_app.http.server import listen, serve_api
    from unmingle_worker.supervisor import Supervisor

    settings = Settings.from_environment()
    with _until_signaled() as stack:
        listener = stack.enter_context(listen(host, port, settings))
        backend = stack.enter_context(open_backend(settings))
        queue: Queue
        if settings.broker_url is None:
            queue = supervisor = Supervisor(settings.worker_niceness)
            stack.enter_context(supervisor.running(settings.workers))
        else:
            from unmingle.jobs.broker import BrokerQueue

            queue = BrokerQueue(str(settings.broker_url))
        stack.enter_context(sweeping(backend, queue))
        stack.enter_context(delivering(backend))
        _greet(host, listener.getsockname()[1], settings.prefix, keys=settings.api_keys is not None)
        serve_api(listener, backend, queue)


def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Only see that database, storage and broker answer.")
    ] = False,
) -> None:
    """Run the jobs that a service announces through UNMINGLE_BROKER_URL."""
    from unmingle.jobs.backend import open_backend
    from unmingle.jobs.broker import BrokerQueue
    from unmingle.jobs.settings import Settings
    from unmingle.jobs.sweeper import sweeping
    from unmingle_worker.supervisor import Supervisor

    settings = Settings.from_environment()
    if settings.broker_url is None:
        raise UnmingleError(
            "invalid_setting",
            "Set UNMINGLE_BROKER_URL. Without a broker, `unmingle serve` runs its own workers.",
        )
    with _until_signaled() as stack:
        backend = stack.enter_context(open_backend(settings))
        queue = BrokerQueue(str(settings.broker_url))
        if check:
            queue.check()
            return
        stack.enter_context(sweeping(backend, queue))
        stack.enter_context(Supervisor(settings.worker_niceness).running(settings.workers))
        signal.pause()


def key(
    owner: Annotated[str, typer.Argument(help="Whose jobs the key reaches.")],
    webhook: Annotated[
        bool, typer.Option("--webhook", help="Print an entry for UNMINGLE_WEBHOOK_SECRETS.")
    ] = False,
) -> None:
    """Print a new entry for UNMINGLE_API_KEYS. Clients send the part after the colon."""
    from unmingle.jobs.webhooks.signing import new_secret
    from unmingle_app.http.keys import new_key

    typer.echo(new_key(owner, new_secret() if webhook else None))


@contextmanager
def _until_signaled() -> Iterator[ExitStack]:
    """Run a service with logging. Ctrl-C and SIGTERM both unwind the stack and exit cleanly."""
    from unmingle.jobs.logs import configure_logging

    configure_logging()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        yield stack


def _greet(host: str, port: int, prefix: str, *, keys: bool) -> None:
    """Say where the service is: in words to a terminal, and otherwise in the log."""
    from unmingle.jobs.logs import event

    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}{prefix}" if ":" in host else f"http://{host}:{port}{prefix}"
    example = files("unmingle") / "example" / "mixture.flac"
    headers = ["-H", "Prefer: wait=60", *(["-H", "Authorization: Bearer SECRET"] if keys else [])]
    form = ["-F", f"audio=@{example}", "-F", "sources=3"]
    curl = shlex.join(["curl", *headers, *form, f"{url}/v1/separations"])
    greeting = f"unmingle is at {url} (API reference: {url}/docs)."
    if sys.stdout.isatty():
        typer.echo(f"{greeting} Try it:\n\n  {curl}\n")
    else:
        logger.info(greeting, extra=event("api_listening", url=url, example=curl))
