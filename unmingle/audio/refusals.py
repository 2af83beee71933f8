"""The refusals that every format words in the same way."""

from unmingle.errors import InputError


def undecodable(name: str, reason: str) -> InputError:
    return InputError(
        "undecodable_audio", f"Can't read {name}: {reason}. Export it again as WAV or FLAC."
    )


def truncated(name: str, promised: int, present: int, *, unit: str = "samples") -> InputError:
    return InputError(
        "truncated_audio",
        f"{name} is cut short: its header promises {promised} {unit}, and {present} are there. "
        "Copy or export it again.",
    )


def broken_off(name: str) -> InputError:
    """For a file that promises no length."""
    return InputError(
        "truncated_audio",
        f"{name} is cut short: it ends in the middle of a frame. Copy or export it again.",
    )
