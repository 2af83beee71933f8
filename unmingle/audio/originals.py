"""How a user's file is stored, so that a result can take its place in an editor."""

import io
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import soundfile

from unmingle.audio.containers import wave_chunks
from unmingle.audio.decoding import read_header
from unmingle.audio.files import AudioFile
from unmingle.audio.streams import Span
from unmingle.audio.wav import Chunk
from unmingle.audio.writing import Append, sndfile_encoder, wav_encoder

SUFFIXES = {"WAV": "wav", "W64": "w64", "FLAC": "flac", "AIFF": "aiff", "CAF": "caf"}
"""Of the containers that are written, by libsndfile's names."""

_KEPT_CHUNKS = (
    *(b"fmt ", b"bext", b"iXML", b"axml", b"cart", b"cue ", b"LIST"),
    *(b"id3 ", b"ID3 ", b"_PMX", b"smpl", b"acid"),
)
"""Others may describe the samples, as peaks and checksums do."""


@dataclass(frozen=True)
class Original:
    """Unless it is PCM or float in one of those containers, it is taken for a float WAV."""

    container: str = "WAV"
    subtype: str = "FLOAT"
    chunks: Sequence[Chunk] = ()
    tags: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, file: AudioFile) -> Self:
        """Raises InputError. The stream is left rewound."""
        if read_header(file).lossy:
            return cls()
        span, original = Span(file.stream, 0, file.stream.seek(0, io.SEEK_END)), cls()
        with suppress(soundfile.LibsndfileError), soundfile.SoundFile(span) as sound:
            container = "WAV" if sound.format in ("WAVEX", "RF64") else sound.format
            if container in SUFFIXES and re.match("PCM|FLOAT|DOUBLE", sound.subtype):
                chunks = wave_chunks(span, _KEPT_CHUNKS)
                original = cls(container, sound.subtype, chunks, sound.copy_metadata())
        span.raise_failure()
        file.stream.seek(0)
        return original

    @property
    def suffix(self) -> str:
        return SUFFIXES[self.container]

    def encoder(
        self, path: Path, rate: int, channels: int, length: int
    ) -> AbstractContextManager[Append]:
        """A new file like it, to which exactly `length` samples must be appended."""
        if self.container == "WAV":
            return wav_encoder(path, self.subtype, 1, rate, channels, length, self.chunks)
        return sndfile_encoder(path, self.container, self.subtype, 1, rate, channels, self.tags)
