"""Several files after one flag, as a shell's glob gives them."""

from typing import Any

from typer import BadParameter
from typer.core import TyperArgument, TyperCommand, TyperOption


class FileListsCommand(TyperCommand):
    """A command on which `--flag A B` means `--flag A --flag B`, for every repeatable flag."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = (each for each in self.params if isinstance(each, TyperOption))
        repeatable = {flag for option in options if option.multiple for flag in option.opts}
        spread: list[str] = []
        flag = greedy = None
        for word in args:
            if word.startswith("-"):
                flag = word.partition("=")[0]
            elif flag in repeatable and spread[-1] != flag:
                spread.append(greedy := flag)
            spread.append(word)
        try:
            return super().parse_args(ctx, spread)
        except BadParameter as error:
            if greedy and isinstance(error.param, TyperArgument) and not error.message:
                error.message = f"Give it before {greedy}, which takes all the words that follow."
            raise
