"""What the warnings call channels, and what they say of those that were lined up or were off."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from unmingle.base.errors import Notice
from unmingle.base.recording import Recording, blocks
from unmingle.base.spans import Spans
from unmingle.dsp.clock import Clock
from unmingle.sync.matching import BETWEEN_FILES, Timing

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
            late = clock.inverse().offset / rate
            start = phrases[late >= 0].format(seconds(abs(late)))
            pace = f"{1e6 * abs(clock.drift):.2f} ppm {'faster' if clock.drift > 0 else 'slower'}"
            detail = (
                f"{name} {start} {within_sentence(names[timing.leader])}"
                + (f", and its clock runs {pace}." if clock.drift else ".")
                + " It was lined up to be separated, and its results keep its own timing."
            )
            yield Notice("unsynchronized_input", detail)
        if drops := timing.gaps.drops:
            times = f"at {drops[0][0] / rate:.2f} s"
            times = times if len(drops) == 1 else f"in {len(drops)} places, first {times}"
            detail = (
                f"{name} lacks {seconds(sum(size for _, size in drops) / rate)} of sound "
                f"{times}. It was lined up again after that."
            )
            yield Notice("dropped_samples", detail)


def unrelated_notices(
    timings: Sequence[Timing], files: Sequence[Recording], names: Sequence[str]
) -> Iterator[Notice]:
    """A dead microphone has a notice of its own."""
    reach = BETWEEN_FILES.reach.seconds
    leaders = Counter(each.leader for each in timings)
    if len(leaders) == 1:
        return
    live = [n for n, _ in leaders.most_common() if any(np.ptp(x) for x, _ in blocks(files[n]))]
    for leader in sorted(live[1:]):
        detail = (
            f"No sound of {names[leader]} was found in {names[live[0]]}, so they were not lined "
            f"up. Check that they are of one event, begun within {reach} s of each other. The "
            "parts of one take need the option join."
        )
        yield Notice("unrelated_input", detail)


def dead_notice(labels: Sequence[str]) -> Notice:
    detail = f"{listed(labels)} is dead. Sources were told apart by the other channels."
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


def seconds(length: float) -> str:
    return f"{round(length, 4 if length < 0.1 else 2):g} s"


def within_sentence(name: str) -> str:
    """The name of a file stays as it is."""
    return re.sub(r"^(Channel|The group of channels)(?= \d)", lambda start: start[0].lower(), name)
