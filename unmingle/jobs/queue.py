"""Telling workers that a job waits.

A message names no job: it says "run the next one". So a repeated message does no harm, and the
sweeper can replace a lost one.
"""

from typing import Protocol


class Queue(Protocol):
    def announce(self) -> None:
        """Say that one more job waits. Returns soon and raises nothing, even if it is lost."""

    def replenish(self, waiting: int) -> None:
        """Replace lost messages, given how many jobs wait."""

    def check(self) -> None:
        """Raise if an announcement would reach no worker."""
