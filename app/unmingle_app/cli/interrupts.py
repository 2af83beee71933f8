"""Ctrl-C, `kill` and a closed terminal: tidy up, and then die of the signal."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from unmingle_app.cli.terminal import say

_arrived: list[int] = []


def check() -> None:
    """Interrupt again. The first exception is lost if it struck in a callback from C."""
    if _arrived:
        raise KeyboardInterrupt


def _interrupt(number: int, _: object) -> None:
    _arrived.append(number)
    raise KeyboardInterrupt


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Dying of the signal stops a shell's loop too, and waits for no kernel to be compiled."""
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    heeded = [number for number in numbers if signal.getsignal(number) is not signal.SIG_IGN]
    handlers = {number: signal.signal(number, _interrupt) for number in heeded}
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if _arrived else report(lost)  # See `check`.
    try:
        yield
    finally:
        sys.unraisablehook = report
        for number, handler in handlers.items():
            signal.signal(number, signal.SIG_DFL if _arrived else handler)
        if _arrived:
            with suppress(OSError):
                sys.stdout.flush()
                say("unmingle: Stopped. (interrupted)")
            signal.raise_signal(_arrived[0])
