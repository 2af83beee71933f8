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

    left_out: tuple[str, ...] = ()

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from unmingle.separation.request import OptionsRequest

        own = {each.name: each for each in self.params if isinstance(each, TyperOption)}
        flags = [
            _switch(own["each"], name, field)
            if field.annotation is bool
            else _flag(own["server"], name, field)
            for name, field in OptionsRequest.model_fields.items()
            if name not in self.left_out
        ]
        self.params = [*self.params, *flags]
        rest = super().parse_args(ctx, args)
        given = {flag.name: ctx.params.pop(flag.name) for flag in flags}
        ctx.obj = {name: text for name, text in given.items() if text is not None}
        return rest


class DebleedFlagsCommand(OptionFlagsCommand):
    left_out = "microphone", "format"


def _switch(model: TyperOption, name: str, field: "FieldInfo") -> TyperOption:
    """A copy of an option of its kind. The constructor differs between versions of typer."""
    option = copy(model)
    option.name = name
    option.opts = [f"--{name.replace('_', '-')}"]
    option.help = field.description
    return option


def _flag(model: TyperOption, name: str, field: "FieldInfo") -> TyperOption:
    option = _switch(model, name, field)
    option.metavar = "|".join(_choices(field.annotation))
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
