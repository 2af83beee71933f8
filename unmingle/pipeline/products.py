"""The files that can be made of a finished separation."""

from collections.abc import Sequence
from enum import Flag, auto
from itertools import accumulate
from pathlib import Path

import numpy as np

from unmingle.audio.blocks import at_rate
from unmingle.audio.originals import Original
from unmingle.audio.writing import encoder
from unmingle.base.progress import Progress, Stage, part
from unmingle.base.recording import Recording, blocks
from unmingle.base.views import Channels, Stack, Stretch
from unmingle.output import clips
from unmingle.output.delivery import Image, keeps_images, shared_gain
from unmingle.output.previews.stereo_pair import StereoPair, choose_stereo_pairs
from unmingle.output.previews.writing import write_previews
from unmingle.output.results import MIXING, own_file
from unmingle.pipeline.admission import Admission, resampled_length
from unmingle.pipeline.drafts import Drafts
from unmingle.pipeline.steps import Outcome
from unmingle.schema.encodings import ENCODINGS
from unmingle.schema.turns import CLIP_BITS, turns_of
from unmingle.sync.synchronisation import Synchronisation


class Products(Flag):
    """The metrics and who spoke when are always made."""

    TRACKS = auto()
    """With the mixing."""
    OWN_FILES = auto()
    """The input files without their bleed, if `microphone` is `own`."""
    PREVIEWS = auto()
    """What a page shows and plays, and the clips of the turns."""
    ALL = TRACKS | OWN_FILES | PREVIEWS


def make_tracks(
    outcome: Outcome, admission: Admission, drafts: Drafts, folder: Path, progress: Progress
) -> None:
    """Each draft is removed as soon as it has served, which makes room for the next track."""
    metrics, delivery, encoding = outcome.metrics, outcome.delivery, admission.options.format
    arrays = {name: value for name, value in vars(outcome.mixing).items() if value is not None}
    np.savez(folder / MIXING, **arrays)
    for slot, (track, members) in enumerate(zip(delivery.tracks, outcome.members, strict=True)):
        path = folder / metrics.file_name(metrics.tracks[slot])
        if keeps_images(admission.options):
            drafts.keep(members[0], path)
            continue
        shape = track.rate, track.channels, track.length
        with encoder(path, ENCODINGS[encoding], delivery.gain, *shape) as append:
            for block, fraction in blocks(track):
                append(block)
                part(progress, slot, len(delivery.tracks))(Stage.ENCODING, fraction)
        drafts.remove(members)


def make_own_files(
    outcome: Outcome,
    admission: Admission,
    inputs: Sequence[Recording],
    originals: Sequence[Original],
    folder: Path,
    progress: Progress,
) -> None:
    """Each has its input's rate, channels and length, and its level too."""
    pairs = zip(outcome.with_room_tone, admission.own_microphones, strict=False)
    voices: list[Recording] = [Channels(image.recording, own.channels) for image, own in pairs]
    lengths = [resampled_length(each.length, each.rate, admission.input.rate) for each in inputs]
    origins = [0] * len(inputs)
    if admission.options.join or len(inputs) == 1:
        voices, origins = [Stack(voices)] * len(inputs), [0, *accumulate(lengths)]
    for number, (like, original) in enumerate(zip(inputs, originals, strict=True)):
        path, done = folder / own_file(number + 1, original.suffix), 0
        voice = Stretch(voices[number], origins[number], lengths[number])
        with original.encoder(path, like.rate, like.channels, like.length) as append:
            for block in at_rate(voice, like.rate, like.length):
                append(block)
                done += len(block)
                part(progress, number, len(inputs))(Stage.ENCODING, done / like.length)


def make_previews(
    outcome: Outcome, synchronisation: Synchronisation, folder: Path, progress: Progress
) -> None:
    heard = [synchronisation.own, *(each.recording for each in outcome.images)]
    chosen = zip(heard, choose_stereo_pairs(outcome.metrics), strict=True)
    pairs = [StereoPair.synchronised(*each, synchronisation) for each in chosen]
    names = [each.stem.removeprefix("source_") for each in outcome.metrics.tracks]
    write_previews(dict(zip(["mixture", *names], pairs, strict=True)), folder, progress)


def make_clips(
    outcome: Outcome, synchronisation: Synchronisation, folder: Path, progress: Progress
) -> None:
    """Each source is heard at the microphone that is delivered, or else at its nearest."""
    metrics, voices, levels = outcome.metrics, [], []
    for source, image in zip(metrics.sources, outcome.images, strict=False):
        microphone = source.microphone or source.nearest_microphone or 1
        voice = Image(synchronisation.channel(image.recording, microphone - 1))
        if metrics.background:
            background = synchronisation.channel(outcome.images[-1].recording, microphone - 1)
            voice = voice.over(background, clips.BACKGROUND_DB)
        voices.append(voice.recording)
        levels.append(image.at(microphone).levels())
    gain, _ = shared_gain(levels, CLIP_BITS)
    clips.write_clips(turns_of(metrics.sources), voices, gain, folder, progress)
