"""One flag for each field of Options, so that a new option needs no change to the command line."""

from copy import copy
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from typer.core import TyperOption

from unmingle_app.cli.file_lists import FileListsCommand

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


class OptionFlagsCommand(FileListsCommand):
    """A command that gains the flags once it is chosen, since Options is slow to import.

    Their values are left in `context.obj`, as text, like the fields of a form.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from unmingle.separation.request import OptionsRequest

        (text_option,) = (each for each in self.params if each.name == "server")
        assert isinstance(text_option, TyperOption)
        flags = [_flag(text_option, *each) for each in OptionsRequest.model_fields.items()]
        self.params = [*self.params, *flags]
        rest = super().parse_args(ctx, args)
        given = {flag.name: ctx.params.pop(flag.name) for flag in flags}
        ctx.obj = {name: text for name, text in given.items() if text is not None}
        return rest


def _flag(text_option: TyperOption, name: str, field: "FieldInfo") -> TyperOption:
    """A copy of an option that takes text. The constructor differs between versions of typer."""
    option = copy(text_option)
    option.name = name
    option.opts = [f"--{name.replace('_', '-')}"]
    option.metavar = "|".join(_choices(field.annotation))
    option.help = field.description
    option.required = field.is_required()
    option.default = None if option.required or field.default is None else str(field.default)
    return option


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
