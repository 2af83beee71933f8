"""How a separation is cut into frames and blocks, and what that will cost. Known from headers."""

from dataclasses import dataclass
from typing import Self

from scipy.fft import next_fast_len

from unmingle.errors import InputError
from unmingle.limits import GIB, Limits
from unmingle.options import METHODS, Options

SAMPLE_BYTES = 4
_FIT_SECONDS = 60
_BLOCK_SECONDS = 32
_MOST_POINTS = 2**24
"""Fewer seconds are taken at once where they would make a larger array than this."""
_POINT_BYTES = 8
_NETWORK_BYTES = 2**27
"""For each source, on two threads."""
_LANES = 16


@dataclass(frozen=True)
class Plan:
    """The STFT's window and hop in samples, and how many of its frames are held at once."""

    window: int
    hop: int
    fit_frames: int
    block_frames: int

    @property
    def bins(self) -> int:
        return self.window // 2 + 1

    @classmethod
    def of(cls, options: Options, rate: int, channels: int) -> Self:
        """The plan for resolved options. The window is rounded to one that transforms quickly."""
        settings = {**METHODS[options.method], **options.settings}
        window = 4 * next_fast_len(round(settings["window_ms"] * rate / 4000), real=True)
        hop = max(1, round(window * settings["hop_ms"] / settings["window_ms"]))

        def frames(seconds: float, signals: int, fewest: int) -> int:
            wanted = min(seconds * rate / hop, _MOST_POINTS / (window / 2 * signals))
            return max(fewest, int(wanted) // _LANES * _LANES)

        return cls(
            window,
            hop,
            fit_frames=frames(_FIT_SECONDS, max(channels, options.count), 256),
            block_frames=frames(_BLOCK_SECONDS, channels * options.count, 32),
        )


def check(options: Options, rate: int, channels: int, length: int, limits: Limits) -> None:
    """Refuse a separation that would need more room, memory or work than the limits allow."""
    _check_output(output_bytes(options, rate, channels, length), limits)
    plan = Plan.of(options, rate, channels)
    frames = (length + plan.window) // plan.hop + _LANES
    _check_memory(options, plan, channels, frames, limits)
    if options.aligner:  # Only the papers' methods go through subsets.
        _check_work(options, plan, channels, frames, limits)


def output_bytes(options: Options, rate: int, channels: int, length: int) -> int:
    """The most that the results take on disk."""
    return options.count * length * channels * SAMPLE_BYTES


def _check_output(size: int, limits: Limits) -> None:
    if size > limits.max_output_bytes:
        raise InputError(
            "output_too_large",
            f"The images would take {size:,} bytes, and the limit is {limits.max_output_bytes:,}. "
            "Give a shorter recording or fewer channels.",
        )


def _check_memory(options: Options, plan: Plan, channels: int, frames: int, limits: Limits) -> None:
    fitting = min(frames, plan.fit_frames) * (2 * channels + 3 * options.count)
    applying = min(frames, plan.block_frames) * 3 * channels * options.count
    memory = max(fitting, applying) * plan.bins * _POINT_BYTES
    memory += _NETWORK_BYTES * options.count * (options.method == "refined")
    if memory > limits.max_memory_bytes:
        raise InputError(
            "memory_too_large",
            f"This would need about {memory / GIB:.1f} GiB of memory, and the limit is "
            f"{limits.max_memory_bytes / GIB:.1f} GiB. Use a shorter window, a lower sample rate, "
            "or fewer channels.",
        )


def _check_work(options: Options, plan: Plan, channels: int, frames: int, limits: Limits) -> None:
    """Every point is solved once for each subset, and each sampled one once more a sweep."""
    sampled = min(frames, plan.fit_frames) / (options.frame_step or 1)
    work = options.subsets(channels) * plan.bins * (frames + sampled * (options.sweeps or 0))
    if work > limits.max_work:
        cheaper = "fewer sweeps, a larger frame_step, " if options.sweeps else ""
        raise InputError(
            "too_much_work",
            f"Subsets x sweeps x points comes to {work:.1e}, and the limit is "
            f"{limits.max_work:.1e}. Use {cheaper}a longer hop, fewer sources, a shorter "
            "recording or the default method.",
        )
