"""What is reported about a finished separation: the content of metrics.json."""

import math
import re
from typing import Literal, Self, TypeAlias

from pydantic import BaseModel, Field

from unmingle.base.errors import Notice
from unmingle.schema.options import Options

MEASURES = ("sdr", "isr", "sir", "sar", "si_sdr")

Start: TypeAlias = Literal["solos", "bins", "activity"]


def reported(score: float) -> float | None:
    """A score as JSON can hold it: None where it is undefined."""
    return float(score) if math.isfinite(score) else None


class InputFacts(BaseModel):
    """The recording that was separated."""

    rate: int = Field(description="Samples a second.")
    channels: int = Field(description="Microphones, over all files.")
    samples: int = Field(description="Samples in each channel.")
    seconds: float = Field(description="The length.")

    @classmethod
    def of(cls, rate: int, channels: int, samples: int) -> Self:
        return cls(rate=rate, channels=channels, samples=samples, seconds=samples / rate)


class Interval(BaseModel):
    """In seconds from the start of the recording."""

    start: float = Field(description="When the sound begins.")
    end: float = Field(description="When it ends.")


class ClockFacts(BaseModel):
    """How the recorder of one of several files ran."""

    file: int = Field(description="From 1, in the order given.")
    against: int = Field(
        description="The first file that it is tied to by common sound, or itself."
    )
    offset_ms: float = Field(description="How much later it started than that one.")
    drift_ppm: float = Field(description="How much faster its clock ran.")
    recorded: list[Interval] | None = Field(
        default=None,
        description="If files were moved: the parts of the common timeline that this one holds.",
    )


class OutputFacts(BaseModel):
    """How the images were delivered."""

    format: str = Field(description="The format of their files.")
    gain_db: float = Field(description="Shared by all images. No other figure includes it.")
    files: list[str] | None = Field(
        default=None, description="From `debleed`: the results' names, in the inputs' order."
    )


class SourceFacts(BaseModel):
    """What can be said of one separated source without a reference."""

    index: int = Field(description="From 1: loudest first, or in the order of own microphones.")
    name: str | None = Field(
        default=None, description="Its talker's: from `activity`, their own file, or a renaming."
    )
    kind: str = Field(
        default="speech", description="speech, or other for an instrument or an animal."
    )
    level_db: float = Field(description="RMS level, in dB relative to full scale.")
    active_share: float = Field(description="The share of the recording that its intervals cover.")
    estimated_sdr: float | None = Field(
        default=None, description="From 0 to 30 dB, from no reference. Null in results of 0.1.0."
    )
    confidence: float = Field(description="The estimated chance that its SDR is over 6 dB.")
    spare: bool = Field(default=False, description="Silent, since there were fewer sources.")
    delays_ms: list[float | None] = Field(
        description="How much later it reaches each channel than the first live one. Null for a "
        "dead channel, and for a silent source."
    )
    microphone: int | None = Field(
        default=None, description="The only one that its result holds, from 1; null for all."
    )
    nearest_microphone: int | None = Field(
        default=None, description="From 1, whatever the microphones' gains."
    )
    intervals: list[Interval] = Field(description="When it sounds, in order.")

    @property
    def stem(self) -> str:
        """Its file's name, without the suffix."""
        return f"source_{self.index}"

    def set_turns(self, turns: list[Interval], seconds: float) -> None:
        """In a recording of that length."""
        self.intervals = turns
        self.active_share = sum(each.end - each.start for each in turns) / seconds


class BackgroundFacts(BaseModel):
    """All that is no talker. With the sources, it sums to the recording."""

    level_db: float = Field(description="RMS level, in dB relative to full scale.")
    microphone: int | None = Field(
        default=None, description="The only one that its result holds, from 1; null for all."
    )

    @property
    def stem(self) -> str:
        return "background"


class MethodFacts(BaseModel):
    """What really ran, which may be less than what was asked for."""

    name: str = Field(
        description="A method's name, `stages` for those put together in Python, or `none` if no "
        "channel held another's source."
    )
    start: str = Field(
        description="What the talkers' positions were learned from: `solos`, `bins`, `activity` or "
        "`channels`."
    )
    weights: dict[str, str] = Field(description="The version of each network that took part.")


class CountFacts(BaseModel):
    """What `sources=auto` found."""

    sources: int = Field(description="The likeliest number.")
    confidence: float = Field(description="The estimated chance that this number is right.")
    runner_up: int = Field(description="The next likeliest number.")
    runner_up_confidence: float = Field(description="The estimated chance of that one.")


class SourceScores(BaseModel):
    """One source against the true image that it matches, in dB."""

    index: int = Field(description="The source, from 1.")
    reference: int | None = Field(description="The reference that it matches, from 1.")
    sdr: float | None = Field(description="Signal to distortion: all errors together.")
    isr: float | None = Field(description="Image to spatial distortion.")
    sir: float | None = Field(description="Signal to interference from the other sources.")
    sar: float | None = Field(description="Signal to artifacts.")
    si_sdr: float | None = Field(default=None, description="SDR at the reference's best gain.")
    mer: float | None = Field(description="Mixing error ratio: how well its direction was found.")
    reason: str | None = Field(default=None, description="Why a score is null, if one is.")


class SamplerFacts(BaseModel):
    """How the sampler of `bayes` ran."""

    acceptance_rate: float = Field(description="The share of the proposals that were accepted.")
    sweeps: list[int] = Field(description="Up to 100 sweeps, counted from 1.")
    log_likelihoods: list[float] = Field(description="After each of those, summed over the bins.")


class Metrics(BaseModel):
    """Diagnostics and timings, and scores if references were given."""

    version: str = Field(description="The version of unmingle that did the work.")
    input: InputFacts = Field(description="The recording.")
    output: OutputFacts = Field(description="The images' format and gain.")
    options: Options | None = Field(
        description="The options as resolved; null for stages that were put together in Python."
    )
    warnings: list[Notice] = Field(description="What to know about the input or the result.")
    sources: list[SourceFacts] = Field(description="By their index.")
    background: BackgroundFacts | None = Field(
        default=None, description="Null for the papers' methods, which have none."
    )
    method: MethodFacts | None = Field(default=None, description="What really ran.")
    timings: dict[str, float] = Field(description="Seconds spent in each stage, and the `total`.")
    clocks: list[ClockFacts] | None = Field(
        default=None, description="One entry a file, if there were several."
    )
    count: CountFacts | None = Field(
        default=None, description="What was counted, with `sources=auto`."
    )
    sampler: SamplerFacts | None = Field(
        default=None, description="How the sampler ran, with `bayes`."
    )
    scores: list[SourceScores] | None = Field(
        default=None, description="One entry a source, if there were references."
    )
    unmatched_references: list[int] | None = Field(
        default=None, description="The references that no source matches, from 1."
    )

    @property
    def tracks(self) -> list[SourceFacts | BackgroundFacts]:
        """Each has a file."""
        return [*self.sources, *filter(None, [self.background])]

    @property
    def audio_names(self) -> list[str]:
        """Those of the audio files that stand beside these metrics."""
        return self.output.files or [self.file_name(track) for track in self.tracks]

    def file_name(self, track: SourceFacts | BackgroundFacts) -> str:
        """A format's name is its files' suffix, and then perhaps a number of bits."""
        return f"{track.stem}.{re.sub(r'[^a-z].*', '', self.output.format, flags=re.DOTALL)}"
