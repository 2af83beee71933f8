"""Checks the options of a request. The form, the flags and the Python call all derive from here."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)

from unmingle.base.errors import InputError
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.options import MAX_SOURCES, Options
from unmingle.separation.registry import METHODS

_Count = Annotated[int, Field(ge=1, le=MAX_SOURCES)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _number_or_text(cls, value: object, info: ValidationInfo) -> object:
        """Left to itself, pydantic takes True for 1, and bytes or an array of one for a number."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        if bool in (annotation, *get_args(annotation)):
            return value
        if getattr(value, "shape", None) == () and hasattr(value, "item"):
            value = value.item()  # A NumPy scalar.
        if isinstance(value, bool) or not isinstance(value, Real | str | None):
            raise ValueError(f"Input should be a number or text, not {type(value).__name__}")
        return value


def _fields() -> dict[str, Any]:
    """The common options within their bounds, and each setting within any method's."""
    bounded = {
        "sources": _Count | Literal["auto"],
        "min_sources": _Count | None,
        "max_sources": _Count | None,
        "method": Literal["best", *METHODS],
        "seed": Annotated[int, Field(ge=0, lt=2**32)],
        "format": Literal[*ENCODINGS],
        "microphone": Literal["all", "nearest", "own"] | Annotated[int, Field(ge=1)],
        "background_db": Annotated[float, Field(ge=-120, le=0)] | None,
    }
    fields: dict[str, Any] = {}
    for name, field in Options.model_fields.items():
        fields[name] = (
            bounded.get(name, field.annotation),
            Field(field.default, description=field.description),
        )
    for spec in METHODS.values():
        for name, field in spec.model_fields.items():
            others, first = fields.get(name, (None, Field(None, description=field.description)))
            fields[name] = field.rebuild_annotation() | others, first
    return fields


OptionsRequest: type[BaseModel] = create_model(
    "Options",
    __base__=_Strict,
    __doc__="What to separate a recording into, and how. A setting left out takes its default.",
    **_fields(),
)


def parse_options(fields: Mapping[str, Any]) -> Options:
    """Options from a form's text or a call's keywords. Raises InputError, naming the field.

    None stands for an option's default.
    """
    known_fields = OptionsRequest.model_fields
    fields = {k: v for k, v in fields.items() if v is not None or k not in known_fields}
    try:
        options = Options(**OptionsRequest.model_validate(fields).model_dump(exclude_none=True))
    except ValidationError as error:
        known = f"There is no such option, only {', '.join(known_fields)}"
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
    fewest, most = options.min_sources or 1, options.max_sources or MAX_SOURCES
    if fewest > most:
        raise InputError("invalid_option", f"min_sources: should be at most max_sources ({most})")
    if not fewest <= options.count <= most:
        raise InputError("invalid_option", f"sources: should be auto, or from {fewest} to {most}")
    return options
