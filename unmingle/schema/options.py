"""The options of a separation. The form, the command line and the Python call derive from these."""

from collections.abc import Mapping
from math import comb
from numbers import Real
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from unmingle.base.errors import InputError
from unmingle.schema.encodings import FormatName

MAX_SOURCES = 8

MethodName: TypeAlias = Literal["best", "refined", "spatial", "ssdc", "bayes", "map", "mask"]

BEST: MethodName = "refined"

_SPATIAL = {"window_ms": 256.0, "hop_ms": 64.0}
_PAPERS = {"window_ms": 128.0, "hop_ms": 16.0, "aligner": "search"}

METHODS: Mapping[str, Mapping[str, Any]] = {
    "refined": _SPATIAL,
    "spatial": _SPATIAL,
    "ssdc": {**_PAPERS, "c": 0.5, "beta": 8.0},
    "bayes": {
        **_PAPERS,
        "c": 0.5,
        "beta": 8.0,
        "sweeps": None,
        "burn_in": 0.5,
        "step": 0.1,
        "decay": 0.03,
        "frame_step": 1,
    },
    "map": _PAPERS,
    "mask": _PAPERS,
}
"""Each method's own settings, with their defaults. A default of None depends on the problem."""


def _window_ms(seconds: float, sources: int) -> float:
    """A long window holds more of a room's echo, but leaves fewer frames to tell sources by."""
    return 32.0 * min(max(round(8 * seconds**0.5 / sources), 4), 8)


def _setting(description: str, **bounds: Any) -> Any:
    """A setting that only some methods have. It is shown only where it is set."""
    return Field(None, description=description, exclude_if=lambda value: value is None, **bounds)


class Options(BaseModel):
    """What to separate a recording into, and how. A setting left out takes its method's default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    sources: Annotated[int, Field(ge=1, le=MAX_SOURCES)] | Literal["auto"] = Field(
        description="How many sources to separate, or auto to count them."
    )
    method: MethodName = Field("best", description="The separation method.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds every random choice.")
    format: FormatName = Field(
        "wav", description="The images' format: wav is 32-bit float, and flac is flac24."
    )
    microphone: Literal["all", "nearest"] | Annotated[int, Field(ge=1)] = Field(
        "all", description="Keep all microphones, each source's nearest, or this one, from 1."
    )

    window_ms: float | None = _setting("The STFT window, in ms.", ge=16, le=1024)
    hop_ms: float | None = _setting("The STFT hop, in ms.", ge=1, le=512)
    aligner: Literal["search", "sawada"] | None = _setting("Ours, or the papers' own.")
    c: float | None = _setting("The shape of the source prior.", ge=0.1, le=1)
    beta: float | None = _setting("The scale of the source prior.", ge=0.1, le=100)
    sweeps: int | None = _setting("The sampler's sweeps over the columns.", ge=10, le=20_000)
    burn_in: float | None = _setting("The share of the sweeps left out of the mean.", ge=0, le=0.9)
    step: float | None = _setting("The size of the sampler's first step.", ge=0.001, le=1)
    decay: float | None = _setting("The sampler's last step over its first.", ge=0.001, le=1)
    frame_step: int | None = _setting("The sampler sees one frame in so many.", ge=1, le=16)

    @field_validator("*", mode="before")
    @classmethod
    def _number_or_text(cls, value: object) -> object:
        """Left to itself, pydantic takes True for 1, and bytes or an array of one for a number."""
        if getattr(value, "shape", None) == () and hasattr(value, "item"):
            value = value.item()  # A NumPy scalar.
        if isinstance(value, bool) or not isinstance(value, Real | str | None):
            raise ValueError(f"Input should be a number or text, not {type(value).__name__}")
        return value

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """Options from a form's text or a call's keywords. Raises InputError, naming the field."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            known = f"There is no such option, only {', '.join(cls.model_fields)}"
            problems: dict[int | str, str] = {}
            for each in error.errors():
                name = each["loc"][0]
                text = known if each["type"] == "extra_forbidden" else each["msg"]
                text = text.removeprefix("Value error, ")
                if name in problems:  # A field of two forms fails once for each.
                    text = f"{problems[name]}, or {text.removeprefix('Input should be ')}"
                problems[name] = text
            detail = "; ".join(f"{name}: {text}" for name, text in problems.items())
            raise InputError("invalid_option", detail) from None

    @property
    def count(self) -> int:
        """The number of sources. Until they are counted, the fewest that there can be."""
        return 1 if self.sources == "auto" else self.sources

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the method's own settings that are set."""
        return self.model_dump(include={name for each in METHODS.values() for name in each})

    def resolved(self, channels: int, seconds: float | None = None) -> Self:
        """These options with `best` named and the defaults filled in. Safe to repeat.

        `spatial` and `refined` leave their STFT open until told the `seconds` of sound.
        """
        method = self._method()
        defaults, given = METHODS[method], self.settings
        for name in sorted(given.keys() - defaults.keys()):
            raise InputError(
                "invalid_option",
                f"{name}: {method} has no such setting, only {', '.join(defaults)}",
            )
        settings = {**defaults, **given}
        if "aligner" not in defaults and not given.keys() & {"window_ms", "hop_ms"}:
            if seconds is None:
                return self.model_copy(update={"method": method})
            settings["window_ms"] = _window_ms(seconds, self.count)
        if "hop_ms" not in given:
            settings["hop_ms"] *= settings["window_ms"] / defaults["window_ms"]
        if not 2 <= settings["window_ms"] / settings["hop_ms"] <= 16:
            raise InputError(
                "invalid_option",
                f"hop_ms: should be from 1/16 to 1/2 of window_ms ({settings['window_ms']:g})",
            )
        if "sweeps" in defaults and "sweeps" not in given and self.sources != "auto":
            settings["sweeps"] = 500 if self.subsets(channels) <= 3 else 2000
        return self.parse({**self.model_dump(), **settings, "method": method})

    def _method(self) -> MethodName:
        """`best` is `refined`, unless it is given an STFT that the networks weren't trained on."""
        window = self.window_ms or _SPATIAL["window_ms"]
        trained = 128 <= window <= 256 and self.hop_ms in (None, window / 4)
        if self.method == "refined" and not trained:
            raise InputError(
                "invalid_option",
                "window_ms: refined takes 128 to 256 ms, and a hop of a quarter of that. "
                "For others, use spatial.",
            )
        if self.method == "best":
            return BEST if trained else "spatial"
        return self.method

    def subsets(self, channels: int) -> int:
        """How many ways the papers' methods have to explain a point by some of the sources."""
        return comb(self.count, min(channels, self.count))
