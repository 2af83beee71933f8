"""The formats that FFmpeg reads. Only decoding tells their lengths."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np

from unmingle.audio.ffmpeg import Sound, opened
from unmingle.audio.files import AudioFile, Header
from unmingle.audio.refusals import undecodable
from unmingle.audio.tracks import BLOCK
from unmingle.errors import Notice
from unmingle.recording import Samples

_PACKETS_A_REPORT = 4096


def read_header(file: AudioFile) -> Header:
    """Decodes the first second, as containers misstate the rate and channels of some codecs."""
    with opened(file) as sound:
        length, ended = 0, True
        for block in sound.blocks():
            length += len(block)
            if length > sound.rate:
                length, ended = max(length, sound.stated_length()), False
                break
        if length == 0:
            raise undecodable(file.name, "it holds no sound")
        return Header(
            file.name,
            sound.rate,
            sound.channels * len(sound.chosen),
            length,
            exact=ended and len(sound.chosen) == 1,
            lossy=sound.lossy,
            warnings=_choice(sound, file.name),
        )


def lengths(file: AudioFile, header: Header) -> Iterator[int]:
    """Rising lengths that the file reaches by its packets' times, far sooner than by decoding."""
    with opened(file) as sound:
        first = None
        reached = 0
        for count, packet in enumerate(sound.packets(), 1):
            if packet.pts is not None and packet.pts >= 0:
                first = packet.pts if first is None else first
                reached = max(reached, packet.pts - first)
            if count % _PACKETS_A_REPORT == 0:
                yield int(reached * sound.tick * header.rate)
        yield int(reached * sound.tick * header.rate)


def decode(file: AudioFile, header: Header, warn: Callable[[Notice], None]) -> Iterator[Samples]:
    """Blocks for as long as the file lasts, so the caller must hold them to its limits."""
    with ExitStack() as stack:
        first = stack.enter_context(opened(file))
        sounds = [first, *(stack.enter_context(opened(file, each)) for each in first.chosen[1:])]
        ended = np.zeros((0, header.channels // len(sounds)), np.float32)
        for parts in itertools.zip_longest(*map(_even_blocks, sounds), fillvalue=ended):
            if any(part.shape[1] != ended.shape[1] for part in parts):
                raise undecodable(file.name, "its streams have other channels than they state")
            length = max(map(len, parts))
            yield np.hstack([np.pad(part, ((0, length - len(part)), (0, 0))) for part in parts])
        if gaps := max((sound.gaps for sound in sounds), key=len):
            warn(
                Notice(
                    "gaps_in_input",
                    f"{file.name} lacks {sum(gaps.values()) / header.rate:.2f} s of sound, first "
                    f"at {min(gaps) / header.rate:.2f} s. Silence was put in its place.",
                )
            )


def _even_blocks(sound: Sound) -> Iterator[Samples]:
    """Blocks of one size but for the last, whatever the size of the codec's frames."""
    pending: list[Samples] = []
    count = 0
    for block in sound.blocks():
        pending.append(block)
        count += len(block)
        if count >= BLOCK:
            *whole, rest = np.split(np.concatenate(pending), range(BLOCK, count + 1, BLOCK))
            yield from whole
            pending, count = [rest], len(rest)
    if count:
        yield np.concatenate(pending)


def _choice(sound: Sound, name: str) -> tuple[Notice, ...]:
    if sound.streams == 1:
        return ()
    if len(sound.chosen) > 1:
        detail = f"The {len(sound.chosen)} mono streams of {name} were each taken for a microphone."
    else:
        detail = (
            f"{name} has {sound.streams} audio streams, and only number {sound.chosen[0] + 1} was "
            "read. To use others, export them as files."
        )
    return (Notice("several_streams", detail),)
