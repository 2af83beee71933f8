"""The room, memory and time that a job will take, known from headers, and the limits on them."""

from dataclasses import dataclass
from typing import Self

from unmingle.base.cpus import thread_count
from unmingle.base.errors import InputError
from unmingle.schema.limits import GIB, Limits
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import MAX_AT_ONCE, Options
from unmingle.schema.previews import audio_bytes
from unmingle.schema.turns import CLIP_BYTES_A_SECOND
from unmingle.separation.plan import Plan
from unmingle.separation.registry import resolve, spec_of
from unmingle.separation.spec import MethodSpec, Sound

_MIB = 2**20
SAMPLE_BYTES = 4
_PROCESS_BYTES = 400 * _MIB
"""Python, the libraries, and the compiler's work on a first run."""
_THREAD_BYTES = 4 * _MIB

# Round figures for one core. Only ratios order the queue, and time limits leave a wide margin.
_FIXED_SECONDS = 1.0
_SECONDS_A_POINT = 1e-6
_SECONDS_A_SUBSET = 1e-7


@dataclass(frozen=True)
class JobCost:
    """The method's own cost, and that of the steps around it."""

    spec: MethodSpec
    plan: Plan
    counts: bool
    """Whether the sources are yet to be counted."""
    references: int = 0
    further_drafts: int = 0
    """The room tone's, and those of the sources' echoes."""

    @classmethod
    def of(
        cls, options: Options, facts: InputFacts, references: int = 0, threads: int | None = None
    ) -> Self:
        spec = spec_of(resolve(options, facts.channels, Sound(facts.seconds)))
        shape = facts.rate, facts.channels, facts.samples, options.count
        plan = Plan(*shape, spec.window_ms, spec.hop_ms, threads or thread_count())
        further = (options.background_db is not None) + options.dereverb * options.count
        return cls(spec, plan, options.sources == "auto", references, further)

    @property
    def tracks(self) -> int:
        """The sources, and the background if the method has one."""
        return self.plan.sources + self.spec.full_rank

    @property
    def output_bytes(self) -> int:
        """The most that the results take on disk, with the previews and clips of a service.

        Images count in full whatever the format, since that is how they are first written.
        """
        plan = self.plan
        sources, seconds = plan.sources, plan.length / plan.rate
        images = (self.tracks + self.further_drafts) * plan.length * plan.channels * SAMPLE_BYTES
        clips = sources * seconds * CLIP_BYTES_A_SECOND
        mixing = plan.bins * (8 + 16 * sources * plan.channels)
        mixing += sources * plan.scm_bytes if self.spec.full_rank else 0
        reports = 2**15 + sources * seconds * 1300  # Three files list turns of at least 0.45 s.
        pictures = (1 + self.tracks) * (2**14 + min(seconds, 16) * 2**15)  # And the waveforms.
        previews = pictures + audio_bytes(plan.rate, seconds, self.tracks)
        return round(images + clips + mixing + reports + previews)

    @property
    def memory_bytes(self) -> int:
        """The most that a process holds while it separates files, if every bin has sound.

        Each term is an array, times the copies of it that are alive at once.
        `python -m benchmarks.memory` compares the sum with real peaks.
        """
        plan, method, references = self.plan, self.spec.cost(self.plan), self.references
        mixing = plan.sources * plan.scm_bytes

        scoring = references * (3 * plan.scm_bytes + plan.channels * 8 * _MIB)
        scoring += references * (references + plan.sources) * plan.channels**2 * 48_000
        turns = plan.sources * plan.length / plan.rate * 4000
        # More copies of the mixing serve a microphone that is off at times.
        results = max(method.block_bytes, scoring) + 3 * mixing + method.kept_bytes + turns

        surveying = _survey_bytes(plan)
        previewing = (1 + self.tracks) * 22 * _MIB * min(plan.length / plan.rate / 60, 1)
        previewing += min(surveying, 256 * _MIB)  # The allocator keeps the survey's small arrays.

        peak = max(surveying, method.fit_bytes, results, previewing)
        return round(_PROCESS_BYTES + plan.threads * _THREAD_BYTES + peak)

    @property
    def seconds(self) -> float:
        """Roughly how long it takes: fitting to the excerpts, then separating every point."""
        plan = self.plan
        sources = MAX_AT_ONCE if self.counts else plan.sources
        frames = plan.frames + plan.fit_frames * plan.channels
        points = frames * plan.bins * plan.channels * sources
        work = self.spec.cost(plan).work
        return _FIXED_SECONDS + points * _SECONDS_A_POINT + work * _SECONDS_A_SUBSET

    def check(self, limits: Limits) -> None:
        """Raises InputError if it needs more room, memory or work than the limits allow."""
        if self.output_bytes > limits.max_output_bytes:
            raise InputError(
                "output_too_large",
                f"The results would take {self.output_bytes:,} bytes, and the limit is "
                f"{limits.max_output_bytes:,}. Give a shorter recording or fewer channels.",
            )
        if self.memory_bytes > limits.max_memory_bytes:
            raise InputError(
                "memory_too_large",
                f"This would need up to {self.memory_bytes / GIB:.2f} GiB of memory with "
                f"UNMINGLE_THREADS at {self.plan.threads}, and the limit is "
                f"{limits.max_memory_bytes / GIB:.2f} GiB. "
                "Use a shorter window, a lower sample rate, or fewer channels.",
            )
        if (work := self.spec.cost(self.plan).work) > limits.max_work:
            raise InputError(
                "too_much_work",
                f"Subsets x sweeps x points comes to {work:.1e}, and the limit is "
                f"{limits.max_work:.1e}. Use {self.spec.less_work}, fewer sources, a shorter "
                "recording or the default method.",
            )


def _survey_bytes(plan: Plan) -> float:
    """A stretch's copies and its voices' spectra, and the occupants' shares over time."""
    frames = min(plan.length / plan.rate / 0.064 + 32, 1024)
    stretch = frames * plan.channels * 512 * 8 * 9
    features = 512 * 4 * min(plan.channels, 6) ** 2 * (2 * frames + 6 * 64)
    return stretch + features + plan.length / plan.rate / 0.128 * 80 * 4 * 14
