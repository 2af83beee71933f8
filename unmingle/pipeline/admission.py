"""Whether a job can be done, as far as headers show. Quick, and loads no separation code."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from unmingle.audio.decoding import read_header
from unmingle.audio.files import AudioFile, Header
from unmingle.base.errors import InputError, Notice
from unmingle.output.microphones import OwnMicrophone, own_microphones
from unmingle.schema.activity import Activity, read_rttm, rttm_label
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.separation.cost import JobCost
from unmingle.separation.registry import resolve, spec_of

MIN_SECONDS = 0.5
_CODEC_PADDING = 4096
"""The most samples by which a lossy codec's whole frames change a length."""


@dataclass(frozen=True)
class Admission:
    """A job that was let in."""

    input: InputFacts
    options: Options
    """As resolved."""
    warnings: list[Notice]
    limits: Limits
    activity: Activity | None = None
    own_microphones: Sequence[OwnMicrophone] = ()
    """With `microphone=own`, one for each talker."""

    def recheck(self, counted: Options) -> None:
        """Check a job of `sources=auto` again, now that the number is known. Raises InputError."""
        try:
            JobCost.of(counted, self.input).check(self.limits)
        except InputError as error:
            detail = f"{counted.count} sources were counted. {error.detail}"
            raise InputError(error.code, detail) from None


def admit(
    audio: Sequence[AudioFile],
    references: Sequence[AudioFile],
    options: Options,
    limits: Limits,
    activity: AudioFile | None = None,
) -> Admission:
    """Check the files of a job, and leave their streams rewound. Raises InputError."""
    return admit_headers(
        [read_header(file) for file in audio],
        [read_header(file) for file in references],
        options,
        limits,
        activity,
    )


def admit_headers(
    audio: Sequence[Header],
    references: Sequence[Header],
    options: Options,
    limits: Limits,
    activity: AudioFile | None = None,
) -> Admission:
    """Check a job whose audio, from files or arrays, has these shapes. Raises InputError."""
    if not audio:
        raise InputError("missing_audio", "Give a recording, or one file for each microphone.")
    for each in audio:
        _check_size(each, limits)
    notices = _notices(audio, references)
    if options.join:
        audio = [_joined(audio)]
    rate = max(each.rate for each in audio)
    notices += _resampling(audio, rate)
    audio = [_resampled(each, rate) for each in audio]
    mixture = _stacked(audio)
    _check_separable(mixture)
    _check_size(mixture, limits)
    _check_references(references, mixture, limits)
    options = resolve(options, mixture.channels)
    _check_delivery(mixture, options)
    facts = InputFacts.of(mixture.rate, mixture.channels, mixture.length)
    JobCost.of(options, facts, len(references)).check(limits)
    turns = _turns(activity, audio[0].name, mixture, options) if activity else None
    own = own_microphones(audio) if options.microphone == "own" else ()
    return Admission(facts, options, notices + _padding(audio, mixture), limits, turns, own)


def admit_scoring(
    references: Sequence[Header], estimates: Sequence[Header], limits: Limits
) -> None:
    """Check that these estimates can be scored against these references. Raises InputError."""
    if not references or not estimates:
        raise InputError("missing_audio", "Scoring takes at least one reference and one estimate.")
    first = estimates[0]
    if first.length == 0:
        raise InputError("too_short", f"{first.name} holds no samples.")
    _check_alike(estimates, first)
    for estimate in estimates:
        _check_size(estimate, limits)
    if first.channels == 1:  # It may be of any one of the references' microphones.
        first = replace(first, name=references[0].name, channels=references[0].channels)
        _check_alike(references[:1], replace(estimates[0], channels=first.channels))
    _check_references(references, first, limits)


def resampled_length(length: int, rate: int, new_rate: int) -> int:
    return round(length * new_rate / rate)


def possible_counts(options: Options) -> range:
    """The numbers of sources that both the options and their method allow."""
    return range(options.count, min(options.counts[-1], spec_of(options).most_sources) + 1)


def _turns(file: AudioFile, recording_name: str, mixture: Header, options: Options) -> Activity:
    seconds = mixture.length / mixture.rate if mixture.exact else math.inf
    activity = read_rttm(file.stream, file.name, rttm_label(recording_name), seconds)
    most = possible_counts(options).stop - 1
    if len(activity) > most:
        detail = f"{file.name} names {len(activity)} talkers, and there can be only {most} sources."
        raise InputError("invalid_activity", detail)
    return activity


def _joined(parts: Sequence[Header]) -> Header:
    first, *later = parts
    if first.channels == 1:
        raise InputError(
            "too_few_channels",
            f"There is only one channel in {first.name}, and with join each file must hold all the "
            "microphones. If each has its own parts, put those together first, and leave out join.",
        )
    for each in later:
        if (each.rate, each.channels) != (first.rate, first.channels):
            raise InputError(
                "parts_differ",
                f"{each.name} has {each.channels} channels at {each.rate} Hz, and {first.name} has "
                f"{first.channels} at {first.rate} Hz. Only the parts of one take can be joined.",
            )
    return replace(
        first,
        length=sum(each.length for each in parts),
        exact=all(each.exact for each in parts),
        lossy=any(each.lossy for each in parts),
    )


def _resampling(audio: Sequence[Header], rate: int) -> list[Notice]:
    return [
        Notice(
            "resampled_input",
            f"{each.name} is at {each.rate} Hz, and was resampled to the highest rate, {rate} Hz.",
        )
        for each in audio
        if each.rate != rate
    ]


def _resampled(audio: Header, rate: int) -> Header:
    return replace(audio, rate=rate, length=resampled_length(audio.length, audio.rate, rate))


def _stacked(audio: Sequence[Header]) -> Header:
    """The recording that these files make when their channels are put side by side."""
    first, *others = audio
    return Header(
        name="the recording" if others else first.name,
        rate=first.rate,
        channels=sum(each.channels for each in audio),
        length=max(each.length for each in audio),
        exact=all(each.exact for each in audio),
        lossy=any(each.lossy for each in audio),
    )


def _notices(audio: Sequence[Header], references: Sequence[Header]) -> list[Notice]:
    notices = [notice for each in (*audio, *references) for notice in each.warnings]
    for headers, harm in (
        (audio, "blurs the differences between the microphones that tell sources apart"),
        (references, "counts against the scores"),
    ):
        if names := ", ".join(each.name for each in headers if each.lossy):
            detail = f"The lossy compression of {names} {harm}. Use WAV or FLAC if you can."
            notices.append(Notice("lossy_input", detail))
    return notices


def _padding(audio: Sequence[Header], mixture: Header) -> list[Notice]:
    short = [each for each in audio if mixture.exact and each.length < mixture.length]
    gaps = (f"{each.name} by {(mixture.length - each.length) / each.rate:.3g} s" for each in short)
    detail = f"Shorter than the longest file: {', '.join(gaps)}. Silence was added at the end."
    return [Notice("padded_input", detail)] if short else []


def _check_separable(mixture: Header) -> None:
    if mixture.channels < 2:
        raise InputError(
            "too_few_channels",
            f"There is only one channel in {mixture.name}, and it takes two microphones to tell "
            "sources apart. Give a multichannel recording, or one file for each microphone.",
        )
    if mixture.exact and mixture.length < MIN_SECONDS * mixture.rate:
        raise InputError(
            "too_short",
            f"The length of {mixture.name} is {mixture.length / mixture.rate:g} s. "
            f"Give at least {MIN_SECONDS} s.",
        )


def _check_size(audio: Header, limits: Limits) -> None:
    if audio.channels > limits.max_channels:
        raise InputError(
            "too_many_channels",
            f"There are {audio.channels} channels in {audio.name}. "
            f"Give at most {limits.max_channels}.",
        )
    if not limits.min_rate <= audio.rate <= limits.max_rate:
        raise InputError(
            "unsupported_rate",
            f"The rate of {audio.name} is {audio.rate} Hz. "
            f"Resample it to between {limits.min_rate} and {limits.max_rate} Hz.",
        )
    if audio.length > limits.max_seconds * audio.rate:
        raise InputError(
            "too_long",
            f"The length of {audio.name} is {'' if audio.exact else 'at least '}"
            f"{audio.length / audio.rate:g} s. "
            f"Cut it into parts of at most {limits.max_seconds:g} s.",
        )


def _check_delivery(mixture: Header, options: Options) -> None:
    if isinstance(options.microphone, int) and options.microphone > mixture.channels:
        raise InputError(
            "invalid_option",
            f"microphone: should be at most {mixture.channels}, the channels in {mixture.name}",
        )
    channels = mixture.channels if options.microphone == "all" else 1
    ENCODINGS[options.format].check(mixture.rate, channels)


def _check_references(references: Sequence[Header], model: Header, limits: Limits) -> None:
    _check_alike(references, model)
    for reference in references:
        _check_size(reference, limits)
    channels = len(references) * model.channels
    if channels > limits.max_reference_channels:
        raise InputError(
            "scoring_too_large",
            f"The references have {channels} channels in all, and at most "
            f"{limits.max_reference_channels} can be scored. Give fewer references or channels.",
        )


def _check_alike(images: Sequence[Header], model: Header) -> None:
    for image in images:
        quantities = [
            ("rate", image.rate, model.rate),
            ("channel count", image.channels, model.channels),
        ]
        if _lengths_differ(image, model):
            quantities.append(("length in samples", image.length, model.length))
        for quantity, found, wanted in quantities:
            if found != wanted:
                raise InputError(
                    "reference_mismatch",
                    f"The {quantity} of {image.name} is {found}, but that of {model.name} is "
                    f"{wanted}. They must be the same to be scored.",
                )


def _lengths_differ(one: Header, other: Header) -> bool:
    """Whether they differ for certain. A length that is not exact may grow, or lose a second."""
    shorter, longer = sorted((one, other), key=lambda each: each.length)
    slack = _CODEC_PADDING if one.lossy or other.lossy else 0
    if not longer.exact:
        slack += longer.rate
    return shorter.exact and longer.length - shorter.length > slack
