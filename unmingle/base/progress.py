"""The hook through which long work reports how far it is, and through which it is canceled."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Called often, on the caller's thread, with a stage's name and the fraction done. To cancel the
work, raise from it."""


def unreported(stage: str, fraction: float) -> None:
    """The hook of a caller who isn't listening."""


def between(progress: Progress, start: float, end: float) -> Progress:
    """The hook for a part of the work that takes the whole from `start` to `end`."""
    return lambda stage, fraction: progress(stage, start + (end - start) * fraction)
