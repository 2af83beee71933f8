"""The commands that run the service: `serve` and `worker`."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from typing import Annotated

import typer

from unmingle.errors import UnmingleError


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Serve the API, with workers of its own unless UNMINGLE_BROKER_URL is set."""
    from app.http.guard import is_loopback
    from app.http.server import listen, serve_api
    from unmingle.jobs.backend import open_backend
    from unmingle.jobs.queue import Queue
    from unmingle.jobs.settings import Settings
    from unmingle.jobs.sweeper import sweeping
    from worker.supervisor import Supervisor

    settings = Settings.from_environment()
    with _until_signaled() as stack:
        listener = stack.enter_context(listen(host, port, settings))
        backend = stack.enter_context(open_backend(settings))
        queue: Queue
        if settings.broker_url is None:
            queue = supervisor = Supervisor()
            stack.enter_context(supervisor.running(settings.workers))
        else:
            from unmingle.jobs.broker import BrokerQueue

            queue = BrokerQueue(str(settings.broker_url))
        stack.enter_context(sweeping(backend, queue))
        _greet(host if is_loopback(host) else "127.0.0.1", listener.getsockname()[1])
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
    from worker.supervisor import Supervisor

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
        stack.enter_context(Supervisor().running(settings.workers))
        signal.pause()


@contextmanager
def _until_signaled() -> Iterator[ExitStack]:
    """Run a service with logging. Ctrl-C and SIGTERM both unwind the stack and exit cleanly."""
    from unmingle.jobs.logs import configure_logging

    configure_logging()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        yield stack


def _greet(host: str, port: int) -> None:
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    example = files("unmingle") / "example" / "mixture.flac"
    form = ["-F", f"audio=@{example}", "-F", "sources=3"]
    curl = shlex.join(["curl", "-H", "Prefer: wait=60", *form, f"{url}/v1/separations"])
    typer.echo(f"unmingle is at {url} (API reference: {url}/docs). Try it:\n\n  {curl}\n")
