"""What any failure is called, and the exit status that it gives."""

from enum import IntEnum

import typer

from unmingle.base.errors import InputError, UnmingleError


class Status(IntEnum):
    """docs/cli.md has the table."""

    FAULT = 1
    USAGE = 2
    INPUT = 3
    FOLDER = 4
    SERVICE = 5
    SOME_FAILED = 6


_BY_CODE = {
    "usage": Status.USAGE,
    "invalid_option": Status.USAGE,
    "invalid_setting": Status.USAGE,
    "results_exist": Status.FOLDER,
    "unwritable_folder": Status.FOLDER,
}


def as_error(cause: Exception) -> UnmingleError:
    match cause:
        case UnmingleError():
            return cause
        case typer.TyperException():
            return UnmingleError("usage", f"{cause.format_message()} See --help.")
        case OSError(strerror=str(reason), filename=path):
            return UnmingleError("system_error", f"{path}: {reason}." if path else f"{reason}.")
        case MemoryError():
            return UnmingleError("system_error", "There is not enough memory.")
        case _:
            advice = "This is a bug. Set UNMINGLE_TRACEBACK=1 to see where."
            return UnmingleError("internal_error", f"{cause!r}. {advice}")


def status_of(error: UnmingleError) -> Status:
    if error.code in _BY_CODE:
        return _BY_CODE[error.code]
    if isinstance(error, InputError):
        return Status.INPUT
    from unmingle.client.replies import ServiceError

    return Status.SERVICE if isinstance(error, ServiceError) else Status.FAULT
