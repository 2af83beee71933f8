"""What the warnings call channels, and what they say of those that were lined up or were off."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from unmingle.base.errors import Notice
from unmingle.base.recording import Recording
from unmingle.base.spans import Spans
from unmingle.dsp.clock import Clock
from unmingle.sync.matching import BETWEEN_FILES, Timing

_OWN_TIMELINE = "Each channel of the results is on the timeline that it came on."
_TIMES_NAMED = 3

FILES = "starts {} before", "starts {} after"
CHANNELS = "lags {} behind", "is {} ahead of"
"""What is said of one that has a sound at a later sample than another has, and at an earlier."""


def channel_labels(files: Sequence[Recording], names: Sequence[str]) -> list[str]:
    """With its file's name, if there are several."""
    pairs = zip(files, names, strict=True)
    each = [f" ({name})" * (len(files) > 1) for file, name in pairs for _ in range(file.channels)]
    return [f"Channel {number}{name}" for number, name in enumerate(each, 1)]


def listed(labels: Sequence[str]) -> str:
    """A noun phrase in the singular."""
    if len(labels) == 1:
        return labels[0]
    *first, last = (label.removeprefix("Channel ") for label in labels)
    return f"The group of channels {', '.join(first)} and {last}"


def moved_notices(
    timings: Sequence[Timing], names: Sequence[str], rate: int, phrases: tuple[str, str]
) -> Iterator[Notice]:
    for timing, name in zip(timings, names, strict=True):
        if (clock := timing.clock) != Clock():
            late_ms = 1000 * clock.inverse().offset / rate
            start = phrases[late_ms >= 0].format(f"{abs(late_ms):.1f} ms")
            pace = f"{1e6 * abs(clock.drift):.2f} ppm {'faster' if clock.drift > 0 else 'slower'}"
            detail = (
                f"{name} {start} {within_sentence(names[timing.leader])}"
                + (f", and its clock runs {pace}." if clock.drift else ".")
                + f" They were lined up to be separated. {_OWN_TIMELINE}"
            )
            yield Notice("unsynchronized_input", detail)
        if drops := timing.gaps.drops:
            times = f"at {drops[0][0] / rate:.2f} s"
            times = times if len(drops) == 1 else f"in {len(drops)} places, first {times}"
            detail = (
                f"{name} lacks {1000 * sum(size for _, size in drops) / rate:.0f} ms of sound "
                f"{times}. It was lined up again after that. {_OWN_TIMELINE}"
            )
            yield Notice("dropped_samples", detail)


def unrelated_notices(timings: Sequence[Timing], names: Sequence[str]) -> Iterator[Notice]:
    seconds = BETWEEN_FILES.reach.seconds
    [(main, _)] = Counter(each.leader for each in timings).most_common(1)
    for leader in sorted({each.leader for each in timings} - {main}):
        detail = (
            f"No sound of {names[leader]} was found in {names[main]}, so they were not lined up. "
            f"Check that they are of one event, begun within {seconds} s of each other."
        )
        yield Notice("unrelated_input", detail)


def dead_notice(label: str) -> Notice:
    detail = f"{label} is dead. Sources were told apart by the other channels."
    return Notice("redundant_channels", detail)


def dropout_notice(label: str, spans: Spans, rate: int) -> Notice:
    times = ", ".join(f"from {a:.2f} to {b:.2f} s" for a, b in spans[:_TIMES_NAMED] / rate)
    if (more := len(spans) - _TIMES_NAMED) > 0:
        times += f" and {more} more time{'s' * (more > 1)}"
    detail = (
        f"{label} is silent {times}, while other channels have sound. It was taken to be off, and "
        "those times were separated with the other channels alone."
    )
    return Notice("channel_dropout", detail)


def within_sentence(name: str) -> str:
    """The name of a file stays as it is."""
    return re.sub(r"^(Channel|The group of channels)(?= \d)", lambda start: start[0].lower(), name)
