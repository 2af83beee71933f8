"""One flag for each field of Options, so that a new option needs no change to the command line."""

import inspect
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import typer

from unmingle_app.cli.file_lists import FileListsCommand

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


class OptionFlagsCommand(FileListsCommand):
    """A command that gains the flags once it is chosen, since Options is slow to import.

    Their values are left in `context.obj`, as text, like the fields of a form.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flags = _flags()
        self.params = [*self.params, *flags]
        rest = super().parse_args(ctx, args)
        given = {flag.name: ctx.params.pop(flag.name) for flag in flags}
        ctx.obj = {name: text for name, text in given.items() if text is not None}
        return rest


def _flags() -> list[Any]:
    """Typer makes flags from a signature alone."""
    from unmingle.separation.request import OptionsRequest

    def bearer() -> None: ...

    parameters = [_flag(name, field) for name, field in OptionsRequest.model_fields.items()]
    bearer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(bearer)
    return list(typer.main.get_command(app).params)


def _flag(name: str, field: "FieldInfo") -> inspect.Parameter:
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        metavar="|".join(_choices(field.annotation)),
        help=field.description,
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
