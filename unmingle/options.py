"""The options of a separation. The form, the command line and the Python call derive from these."""

from collections.abc import Mapping
from typing import Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from unmingle.errors import InputError

MAX_SOURCES = 8

MethodName: TypeAlias = Literal["best", "ssdc"]

BEST: MethodName = "ssdc"

METHODS: Mapping[str, Mapping[str, Any]] = {
    "ssdc": {"window_ms": 128.0, "hop_ms": 16.0, "c": 0.5, "beta": 8.0},
}
"""Each method's own settings, with their defaults."""


class Options(BaseModel):
    """What to separate a recording into, and how. A setting left out takes its method's default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    sources: int = Field(ge=1, le=MAX_SOURCES, description="How many sources to separate.")
    method: MethodName = Field("best", description="The separation method.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds every random choice.")

    window_ms: float | None = Field(None, ge=16, le=1024, description="The STFT window, in ms.")
    hop_ms: float | None = Field(None, ge=2, le=512, description="The STFT hop, in ms.")
    c: float | None = Field(None, ge=0.1, le=1, description="The shape of the source prior.")
    beta: float | None = Field(None, ge=0.1, le=100, description="The scale of the source prior.")

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """Options from a form's text or a call's keywords. Raises InputError, naming the field."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problems = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            raise InputError("invalid_option", "; ".join(problems)) from None

    def resolved(self, channels: int) -> Self:
        """These options with `best` named and every default filled in. Safe to repeat."""
        method = BEST if self.method == "best" else self.method
        given = self.model_dump(exclude_none=True)
        settings = {**METHODS[method], **given, "method": method}
        if "hop_ms" not in given:
            settings["hop_ms"] *= settings["window_ms"] / METHODS[method]["window_ms"]
        if not 2 <= settings["window_ms"] / settings["hop_ms"] <= 16:
            raise InputError(
                "invalid_option",
                f"hop_ms: should be from 1/16 to 1/2 of window_ms ({settings['window_ms']:g})",
            )
        return self.parse(settings)
