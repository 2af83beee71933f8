"""One flag for each field of Options, so that a new option needs no change to the command line."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from unmingle.options import Options

Command = TypeVar("Command", bound=Callable[..., None])


def with_option_flags(command: Command) -> Command:
    """Show Typer the flags in place of `**fields`. They arrive as text, as a form's fields do."""
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    flags = [_flag(name, field) for name, field in Options.model_fields.items()]
    command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
    return command


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        metavar="|".join(_choices(field.annotation)),
        help=field.description,
        rich_help_panel="Separation",
    )
    default = None if field.default is None else str(field.default)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        annotation=Annotated[str | None, option],
        default=inspect.Parameter.empty if field.is_required() else default,
    )


def _choices(annotation: Any) -> list[str]:
    """What may be typed for a value of this type."""
    parts = get_args(annotation)
    if get_origin(annotation) is Literal:
        return [str(part) for part in parts]
    if get_origin(annotation) is Annotated:
        return _choices(parts[0])
    if parts:
        return [choice for part in parts if part is not type(None) for choice in _choices(part)]
    return [annotation.__name__.upper()]
