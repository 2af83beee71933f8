"""Each feature's time through Python, the command line and HTTP, on a short and a long meeting.

The Python call is warm, and has its samples in memory. The command is a whole process. HTTP is a
warm service, from the upload to the end of the download, with its previews and clips.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import soundfile

import unmingle
from benchmarks import contest
from benchmarks.conversations import meeting
from benchmarks.processes import UNMINGLE, usage
from tests.acceptance.processes import Installation
from unmingle.base.recording import BLOCK, Samples

_LATE_SECONDS = 0.2
"""By which each separate recorder starts after the one before."""


@dataclass(frozen=True)
class Feature:
    channels: int = 2
    rate: int = 16_000
    talkers: int = 3
    options: dict[str, Any] = field(default_factory=dict)
    suffix: str = "wav"
    recorders: bool = False
    references: bool = False
    debleed: bool = False


FEATURES = {
    "2 channels, 16 kHz, 3 talkers": Feature(),
    "4 channels": Feature(channels=4),
    "8 channels": Feature(channels=8),
    "32 channels": Feature(channels=32),
    "44.1 kHz": Feature(rate=44_100),
    "96 kHz": Feature(rate=96_000),
    "2 talkers": Feature(talkers=2),
    "8 talkers, 4 channels": Feature(channels=4, talkers=8),
    "16 talkers, 6 channels": Feature(channels=6, talkers=16),
    "`auto`": Feature(options={"sources": "auto"}),
    "MP3 input": Feature(suffix="mp3"),
    "FLAC output": Feature(options={"format": "flac"}),
    "`dereverb`": Feature(options={"dereverb": True}),
    "Separate recorders": Feature(recorders=True),
    "References": Feature(references=True),
    "`debleed`, 3 microphones": Feature(channels=3, debleed=True),
}


@dataclass(frozen=True)
class Job:
    feature: Feature
    mixture: Samples
    images: Sequence[Samples]
    audio: list[Path]
    references: list[Path]

    @classmethod
    def of(cls, feature: Feature, corpus: Path, seconds: int, folder: Path) -> "Job":
        def written(name: str, samples: Samples) -> Path:
            path = folder / f"{name}.{feature.suffix}"
            with soundfile.SoundFile(path, "w", talk.rate, samples.shape[1]) as file:
                for block in np.split(samples, range(BLOCK, len(samples), BLOCK)):
                    file.write(block)
            return path

        radius = 1.4 if feature.debleed else 0.08
        talk = meeting(corpus, seconds, feature.talkers, feature.channels, feature.rate, radius)
        mixture = talk.read(0, talk.length)
        images = talk.images(0, talk.length) if feature.references else ()
        late, parts = round(_LATE_SECONDS * talk.rate) * feature.recorders, [mixture]
        if feature.recorders or feature.debleed:
            parts = [mixture[late * n :, n, None] for n in range(talk.channels)]
        audio = [written(f"microphone_{n}", each) for n, each in enumerate(parts)]
        references = [written(f"source_{n}", each) for n, each in enumerate(images)]
        return cls(feature, mixture, images, audio, references)

    @property
    def options(self) -> dict[str, Any]:
        return {"sources": self.feature.talkers, **self.feature.options}

    def by_python(self, out: Path) -> float | None:
        """None for files that only the other interfaces take."""
        if self.feature.debleed:
            return contest.timed(partial(unmingle.debleed, self.audio, out, **self.options))[1]
        if self.feature.recorders or self.feature.suffix != "wav":
            return None
        call = partial(unmingle.separate, references=self.images, **self.options)
        return contest.timed(call, self.mixture, self.feature.rate)[1]

    def by_command(self, out: Path) -> float:
        flags = [f"--{name}" if x is True else f"--{name}={x}" for name, x in self.options.items()]
        flags += ["--references", *map(str, self.references)] if self.references else []
        verb = "debleed" if self.feature.debleed else "separate"
        return usage(UNMINGLE, verb, *self.audio, "--out", out, *flags).seconds

    def by_http(self, out: Path, client: unmingle.Client) -> float:
        own = {"microphone": "own"} if self.feature.debleed else {}
        submit = partial(client.submit, references=self.references, **self.options, **own)
        job, running = contest.timed(lambda: client.wait(submit(self.audio)))
        _, saving = contest.timed(client.download_own_files if own else client.download, job, out)
        client.delete(job)
        return running + saving


def times(feature: Feature, corpus: Path, seconds: int, client: unmingle.Client) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        job = Job.of(feature, corpus, seconds, Path(folder))
        for interface in (job.by_python, job.by_command, partial(job.by_http, client=client)):
            with TemporaryDirectory() as out:
                taken = interface(Path(out, "results"))
            yield "" if taken is None else f"{taken:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seconds", nargs="+", type=int, default=[20, 300])
    parser.add_argument("--match", default="", help="only features with this in their name")
    given = parser.parse_args()
    interfaces = ("Python", "Command", "HTTP")
    header = ["Feature", *(f"{each}, {n} s" for n in given.seconds for each in interfaces)]
    with TemporaryDirectory() as home, Installation(Path(home)) as installation:
        client = unmingle.Client(str(installation.start("embedded").client.base_url))
        for channels in (2, 3, 4):  # Each has kernels of its own.
            list(times(Feature(channels), given.corpus, 10, client))
        rows = (
            [name, *(cell for n in given.seconds for cell in times(each, given.corpus, n, client))]
            for name, each in FEATURES.items()
            if given.match in name
        )
        contest.print_table("Seconds for each feature", header, rows)


if __name__ == "__main__":
    main()
