"""Refusals and warnings. Each has a stable code for programs and a detail that says what to do."""

from dataclasses import dataclass, field


class UnmingleError(Exception):
    """The root of every error that unmingle raises on purpose."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InputError(UnmingleError, ValueError):
    """The audio or the options can't be worked on, so trying again won't help."""


@dataclass(frozen=True)
class Notice:
    """A warning that comes with a result."""

    code: str = field(metadata={"description": "Stable, for programs."})
    detail: str = field(metadata={"description": "What it means and what to do, for people."})
