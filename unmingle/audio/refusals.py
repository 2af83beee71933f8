"""The refusals that every format words in the same way."""

from unmingle.base.errors import InputError

MUCH_SHARE, MUCH_SECONDS = 0.05, 10
"""A file is cut short if it lacks more than either of these. One that lacks less is read."""


def undecodable(name: str, reason: str) -> InputError:
    return InputError(
        "undecodable_audio", f"Can't read {name}: {reason}. Export it again as WAV or FLAC."
    )


def truncated(name: str, promised: int, present: int, unit: str) -> InputError:
    return InputError(
        "truncated_audio",
        f"{name} is cut short: its header promises {promised} {unit}, and {present} are there. "
        "Copy or export it again.",
    )


def check_whole(name: str, promised: int, present: int, rate: int | None = None) -> None:
    """Refuse a file that lacks much: of samples at this rate, or with none, of bytes."""
    if promised - present > min(MUCH_SHARE * promised, MUCH_SECONDS * (rate or promised)):
        raise truncated(name, promised, present, "samples" if rate else "bytes")
