"""Telling the user why a first run is slow."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import cast

from numba.core import event

NOTICE = "Compiling the kernels for this machine. That takes a while, and later runs reuse them."


class _Once(event.Listener):  # type: ignore[misc]
    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._said = False

    def on_start(self, _: object) -> None:
        if not self._said:  # numba holds its compiler's lock, so threads can't race here.
            self._said = True
            self._say(NOTICE)

    def on_end(self, _: object) -> None: ...


def announcing_compilation(say: Callable[[str], object]) -> AbstractContextManager[None]:
    """Within this block, call `say` once if a kernel is compiled and not loaded from the cache."""
    return cast(AbstractContextManager[None], event.install_listener("numba:compile", _Once(say)))
