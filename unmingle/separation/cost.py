"""How a separation is cut into frames and blocks, and what that will cost. Known from headers."""

from dataclasses import dataclass
from math import ceil, comb
from typing import Self

from scipy.fft import next_fast_len

from unmingle.base.cpus import thread_count
from unmingle.base.errors import InputError
from unmingle.schema.limits import GIB, Limits
from unmingle.schema.options import MAX_SOURCES, METHODS, Options
from unmingle.schema.previews import audio_bytes

SAMPLE_BYTES = 4
_MIB = 2**20
_FIT_SECONDS = 60
_BLOCK_SECONDS = 32
_MOST_POINTS = 2**24
"""Fewer seconds are taken at once where they would make a larger array than this."""
_LANES = 16

PIECE_POINTS = 100_000
"""A network takes this many points of each source at once, which bounds its memory."""
MARGIN_POINTS = 8192
"""It sees this many more on each side: about half a second."""
_NETWORK_BYTES = 640 * _MIB
"""More than two pieces run side by side only within this."""

COUNTING_STFT = Options(sources=2, method="spatial", window_ms=192, hop_ms=64)
COUNTING_FRAMES = 512
SPEECH_HZ = 4000
"""The networks and the counting work below this."""

MOST_MOVES = 3
"""`spatial` fits up to so many more places than sources, for talkers who moved."""
FRAMES_TO_MOVE = 400
"""Fewer are too few to tell one more place by."""

_PROCESS = 400 * _MIB
"""Python, the libraries, and the compiler's work on a first run."""
_THREAD = 4 * _MIB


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

    def frames(self, length: int) -> int:
        """The most that a recording of so many samples has."""
        return (length + self.window) // self.hop + _LANES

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


def check(
    options: Options, rate: int, channels: int, length: int, limits: Limits, references: int = 0
) -> None:
    """Refuse a separation that would need more room, memory or work than the limits allow."""
    _check_output(output_bytes(options, rate, channels, length), limits)
    threads = thread_count()
    memory = memory_bytes(options, rate, channels, length, references, threads)
    _check_memory(memory, threads, limits)
    if options.aligner:  # Only the papers' methods go through subsets.
        _check_work(options, Plan.of(options, rate, channels), channels, length, limits)


def output_bytes(options: Options, rate: int, channels: int, length: int) -> int:
    """The most that the results take on disk, with the previews that a service adds.

    Images count in full whatever the format, since that is how they are first written.
    """
    sources, seconds = options.count, length / rate
    options = options.resolved(channels, seconds)
    bins = Plan.of(options, rate, channels).bins
    images = sources * length * channels * SAMPLE_BYTES
    columns = bins * sources * channels * 16
    mixing = bins * 8 + columns + (0 if options.aligner else columns * channels)
    reports = 2**15 + sources * seconds * 1300  # Three files list turns, of 0.45 s at the least.
    pictures = (1 + sources) * (2**14 + min(seconds, 16) * 2**15)  # And the waveforms.
    return round(images + mixing + reports + pictures + audio_bytes(rate, seconds, sources))


def memory_bytes(
    options: Options, rate: int, channels: int, length: int, references: int, threads: int
) -> int:
    """The most that a process holds while it separates files, if every bin has sound.

    Each term is an array, times the copies of it that are alive at once.
    `python -m benchmarks.memory` compares the sum with real peaks.
    """
    options = options.resolved(channels, length / rate)
    plan, sources = Plan.of(options, rate, channels), options.count
    spatial, frames = not options.aligner, plan.frames(length)
    fit_frames, block_frames = min(frames, plan.fit_frames), min(frames, plan.block_frames)
    places = sources + MOST_MOVES * (spatial and fit_frames >= FRAMES_TO_MOVE)
    components = min(channels, sources + 2 * spatial, 8)

    # The bytes of one frame, or of one source in one frame.
    spectra, whitened = 8 * plan.bins * channels, 8 * plan.bins * components
    samples, shares = 4 * plan.hop * channels, 4 * (plan.bins + 64)
    covariances = 16 * plan.bins * channels**2

    reading = fit_frames * (2 * spectra + 2 * samples)
    if frames > fit_frames:
        reading += min(frames // _LANES, 4096) * min(channels, 8) * 9000  # The excerpts' survey.
    fitting = fit_frames * (spectra + 1.5 * whitened) + places * covariances
    fitting += (fit_frames + 128) * places * shares * 4.5
    if options.sweeps:
        chain = 36 * options.sweeps * components * sources
        fitting += min(threads, plan.bins) * (chain + 8 * comb(sources, sources // 2) * fit_frames)
    counting = fit_frames * spectra + sources * covariances if spatial else 0.0
    if spatial or options.sources == "auto":
        counting += _counting_bytes(rate, channels, length)

    places += spatial  # A block may show one more.
    copies, networks = float(sources * spectra), 0.0
    if options.method == "refined" and sources > 1:
        speech = min(2 * SPEECH_HZ / rate, 1)
        copies = max(copies, places * speech * (1.75 * spectra + 4 * shares))
        networks = _network_bytes(block_frames * plan.bins * speech, channels, places, threads)
    applying = block_frames * (
        spectra + whitened + places * (spectra + shares) + copies + 2 * sources * samples
    )
    scoring = references * (3 * covariances + channels * 8 * _MIB)
    scoring += references * (references + sources) * channels**2 * 48_000
    mixing = sources * covariances  # Two more copies serve a microphone that is off at times.
    turns = sources * length / rate * 4000
    results = max(applying, scoring, mixing) + 3 * mixing + networks + turns

    return round(_PROCESS + threads * _THREAD + max(reading, fitting, counting, results))


def _counting_bytes(rate: int, channels: int, length: int) -> float:
    """Excerpts of its own, and fits of up to the most sources to the bins that hold speech."""
    plan = Plan.of(COUNTING_STFT, rate, channels)
    frames = min(plan.frames(length), plan.fit_frames, COUNTING_FRAMES)
    fits = min(2 * SPEECH_HZ / rate, 1) * MAX_SOURCES * (20 * frames + 16 * channels**2)
    return plan.bins * (16 * frames * channels + fits)


def _network_bytes(points: float, channels: int, places: int, threads: int) -> float:
    """The pieces that run at once. Their memory is kept for the next ones."""
    pieces = 2 * ceil(points / (2 * PIECE_POINTS))
    piece = _piece_bytes(min(points / 2, PIECE_POINTS) + 2 * MARGIN_POINTS, places, channels)
    return min(min(threads, pieces) * piece, max(_NETWORK_BYTES, 2 * piece))


def pieces_at_once(points: int, sources: int, channels: int) -> int:
    """How many pieces of so many points a network runs side by side."""
    return min(
        thread_count(), max(2, int(_NETWORK_BYTES / _piece_bytes(points, sources, channels)))
    )


def _piece_bytes(points: float, sources: int, channels: int) -> float:
    """A network's layers, and the products of the channels from which its inputs are summed."""
    return points * sources * (320 + 20 * channels)


def _check_output(size: int, limits: Limits) -> None:
    if size > limits.max_output_bytes:
        raise InputError(
            "output_too_large",
            f"The results would take {size:,} bytes, and the limit is {limits.max_output_bytes:,}. "
            "Give a shorter recording or fewer channels.",
        )


def _check_memory(memory: int, threads: int, limits: Limits) -> None:
    if memory > limits.max_memory_bytes:
        raise InputError(
            "memory_too_large",
            f"This would need up to {memory / GIB:.2f} GiB of memory with UNMINGLE_THREADS at "
            f"{threads}, and the limit is {limits.max_memory_bytes / GIB:.2f} GiB. "
            "Use a shorter window, a lower sample rate, or fewer channels.",
        )


def _check_work(options: Options, plan: Plan, channels: int, length: int, limits: Limits) -> None:
    """Every point is solved once for each subset, and each sampled one once more a sweep."""
    frames = plan.frames(length)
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
