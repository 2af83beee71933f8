"""Conversations over noise, beside the ideal binary mask: `python -m benchmarks.meetings FOLDER`.

Each folder in FOLDER has mixture.flac, source_N.flac, background.flac and truth.rttm. The measures
are defined in docs/benchmarks.md.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import soundfile
from scipy import ndimage, signal
from scipy.optimize import linear_sum_assignment

import unmingle
from benchmarks import contest, long
from simulation.scene import equalised
from unmingle.base.recording import Samples
from unmingle.base.spans import Flags, flags_of
from unmingle.dsp.arrays import power
from unmingle.dsp.stft import Stft
from unmingle.schema.activity import read_rttm
from unmingle.schema.metrics import Interval

MEASURES = ("SDR", "Worst", "Highs", "Quiet", "DER, %", "Background")
_FRAMES_A_SECOND = 100
_MOST_QUIET_DB = 60
_NOISY_DB = 12.5
"""The background is scored if it is at most so far below the talkers."""


class Estimate(NamedTuple):
    images: Samples
    background: Samples
    turns: Sequence[Sequence[Interval]] | None = None


@dataclass(frozen=True)
class Meeting:
    folder: Path
    rate: int
    images: Samples
    background: Samples
    active: Flags
    """(talkers, frames)"""
    mixture: Samples

    @classmethod
    def load(cls, folder: Path) -> Self:
        background, rate = soundfile.read(folder / "background.flac", dtype="float32")
        paths = sorted(folder.glob("source_*.flac"))
        images = np.stack([soundfile.read(path, dtype="float32")[0] for path in paths])
        with (folder / "truth.rttm").open("rb") as file:
            turns = read_rttm(file, file.name, "mixture", len(background) / rate)
        frames = len(background) * _FRAMES_A_SECOND // rate
        active = in_frames([turns[path.stem] for path in paths], frames)
        mixture = soundfile.read(folder / "mixture.flac", dtype="float32")[0]
        return cls(folder, rate, images, background, active, mixture)

    def equalised(self) -> Self:
        images = equalised(self.images, self.rate)
        return replace(self, images=images, mixture=images.sum(axis=0) + self.background)

    def measures(self, found: Estimate) -> list[float]:
        """A talker who has no track is given a silent one."""
        missing = max(len(self.images) - len(found.images), 0)
        tracks = np.pad(found.images, [(0, missing), (0, 0), (0, 0)])
        errors = long.errors(self.images, tracks)
        order = linear_sum_assignment(np.log(errors[:, 1:]))[1]
        sdrs, tracks = long.sdrs(errors, order), tracks[order]
        above = signal.butter(8, 4000, "highpass", fs=self.rate, output="sos")
        highs = long.errors(*(signal.sosfilt(above, each, 1) for each in (self.images, tracks)))
        return [
            sdrs.mean(),
            sdrs.min(),
            long.sdrs(highs, np.arange(len(order))).mean(),
            np.mean([quiet(*each) for each in zip(tracks, self.active, strict=True)]),
            np.nan if found.turns is None else error_rate(self.active, found.turns),
            self._background_sdr(found.background),
        ]

    def _background_sdr(self, found: Samples) -> float:
        speaking = np.mean(np.square(self.images).mean(axis=(1, 2)) / self.active.mean(axis=1))
        if speaking > np.square(self.background).mean() * 10 ** (_NOISY_DB / 10):
            return np.nan
        return float(long.sdrs(long.errors(self.background[None], found[None]))[0])


def in_frames(turns: Sequence[Sequence[Interval]], frames: int) -> Flags:
    edges = (np.reshape([(turn.start, turn.end) for turn in each], (-1, 2)) for each in turns)
    return np.array([flags_of(np.rint(_FRAMES_A_SECOND * e).astype(int), 0, frames) for e in edges])


def quiet(track: Samples, active: Flags) -> float:
    """How far the track falls, more than half a second away from its talker's speech."""
    powers = np.square(track).reshape(len(active), -1).mean(axis=1) + 1e-30
    silent = ~ndimage.maximum_filter1d(active, _FRAMES_A_SECOND + 1)
    return min(10 * np.log10(powers[active].mean() / powers[silent].mean()), _MOST_QUIET_DB)


def error_rate(active: Flags, turns: Sequence[Sequence[Interval]]) -> float:
    """The diarization error rate, with overlaps and no collar."""
    found = in_frames(turns, active.shape[1])
    shared = active.astype(float) @ found.T
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return 100 * (np.maximum(active.sum(axis=0), found.sum(axis=0)).sum() - right) / active.sum()


def ideal_mask(meeting: Meeting) -> Estimate:
    """Gives each point to the loudest true image, or to the background."""
    stft = Stft(meeting.rate, meeting.rate * 128 // 1000, meeting.rate * 32 // 1000)
    truths, mixture = [*meeting.images, meeting.background], stft.of(meeting.mixture)
    loudest = np.argmax([power(stft.of(each)).sum(axis=1) for each in truths], axis=0)[:, None]
    *images, background = (
        stft.signal(mixture * (loudest == number), len(meeting.background))
        for number in range(len(truths))
    )
    return Estimate(np.stack(images), background)


def separated(meeting: Meeting, method: str, told: str = "") -> Estimate:
    """`told` is nothing, the count or the turns."""
    result = unmingle.separate(
        meeting.mixture,
        meeting.rate,
        len(meeting.images) if told == "count" else "auto",
        method,
        activity=meeting.folder / "truth.rttm" if told == "turns" else None,
    )
    turns = [each.intervals for each in result.metrics.sources if each.kind == "speech"]
    return Estimate(result.images, result.background, turns)


def rows(meetings: Iterable[Meeting], run: Callable[[Meeting], Estimate]) -> Iterator[list[str]]:
    def cells(figures: Sequence[float]) -> list[str]:
        return ["" if np.isnan(each) else f"{each:.2f}" for each in figures]

    table, right = [], 0
    for meeting in meetings:
        found, talkers = run(meeting), len(meeting.images)
        table.append(meeting.measures(found))
        right += len(found.images) == talkers
        yield [meeting.folder.name, *cells(table[-1]), f"{len(found.images)} for {talkers}"]
    means = np.ma.masked_invalid(table).mean(axis=0).filled(np.nan)
    yield ["**Mean**", *cells(means), f"{right} of {len(table)} right"]


CONTENDERS = {
    "auto": partial(separated, method="best"),
    "count": partial(separated, method="best", told="count"),
    "turns": partial(separated, method="best", told="turns"),
    "spatial": partial(separated, method="spatial"),
    "mask": ideal_mask,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", nargs="+", choices=list(CONTENDERS), default=list(CONTENDERS))
    parser.add_argument("--equalised", action="store_true", help="give all voices one spectrum")
    given = parser.parse_args()
    folders = sorted(path.parent for path in given.folder.glob("*/truth.rttm"))
    for name in given.runs:
        header = ["Scene", *MEASURES, "Tracks"]
        meetings = (m.equalised() if given.equalised else m for m in map(Meeting.load, folders))
        contest.print_table(
            f"{given.folder.name}: {name}", header, rows(meetings, CONTENDERS[name])
        )


if __name__ == "__main__":
    main()
