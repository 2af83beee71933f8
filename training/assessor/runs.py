"""What the product makes of a scene, rightly or wrongly asked, beside what really happened."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from simulation.arrays import RATE
from simulation.turns import FRAME
from training.conversations import Talk
from unmingle.audio.files import Header
from unmingle.base.errors import InputError
from unmingle.base.progress import unreported
from unmingle.base.recording import ArrayRecording, Samples
from unmingle.diagnostics.levels import FRAME_SECONDS
from unmingle.pipeline.admission import admit_headers
from unmingle.pipeline.routing import fit_channels
from unmingle.schema.limits import Limits
from unmingle.schema.metrics import MethodFacts
from unmingle.schema.options import Options
from unmingle.separation.mixing import Mixing
from unmingle.separation.talkers.found import Talkers
from unmingle.sync.wiring import Wiring

Values = NDArray[np.float32]

_METHODS = {"best": 0.84, "spatial": 0.06, "mask": 0.04, "ssdc": 0.04, "map": 0.02}
_MOST_SLOW_SAMPLES = 50 * RATE
"""Over all channels. More are left to `best`, as the papers' methods would take long."""
_HALF = round(FRAME_SECONDS * RATE)


@dataclass(frozen=True)
class Run:
    """A track with no talker of its own is measured against silence."""

    tracks: Samples
    """The sources, and then any background."""
    mixing: Mixing
    talkers: Talkers
    method: MethodFacts
    sdr: Values
    """(sources,)"""
    errors: Values
    """(sources, frames of 32 ms): the power of each one's error."""
    speaking: Values
    """(sources, frames of 32 ms): the share of each in which anyone whom it mainly holds speaks."""
    missing: int
    """So many talkers have no track."""

    @classmethod
    def of(cls, talk: Talk, options: Options) -> Self:
        """Raises InputError."""
        recording = ArrayRecording(talk.mixture, RATE)
        header = Header(talk.name, RATE, recording.channels, recording.length)
        wiring = Wiring.find(recording, [talk.name] * recording.channels, unreported)
        admission = admit_headers([header], [], options, Limits())
        separation = fit_channels(recording, wiring, admission, None, unreported)
        tracks = np.concatenate(list(separation.blocks(unreported)), axis=1)
        found, true = tracks[: separation.talkers.present], talk.images
        flat, flat_true = (each.reshape(len(each), -1) for each in (found, true))
        shared, energies = flat @ flat_true.T, np.vecdot(flat_true, flat_true)
        losses = (np.vecdot(flat, flat)[:, None] - 2 * shared + energies) / energies
        rows, columns = linear_sum_assignment(np.log(losses.clip(1e-9)))
        errors, sdr = found.copy(), np.full(len(found), -np.inf, np.float32)
        errors[rows] -= true[columns]
        sdr[rows] = -10 * np.log10(losses[rows, columns].clip(1e-9))
        speaking = _speaking(talk, found, shared / energies, rows, columns)
        known = separation.mixing, separation.talkers, separation.method
        return cls(tracks, *known, sdr, _powers(errors), speaking, len(true) - len(rows))


def draw_runs(rng: np.random.Generator, talk: Talk) -> Iterator[Run]:
    """One with the true count or none, and often one more with a wrong count."""
    count = len(talk.images)
    asked: list[int | str] = ["auto" if rng.random() < 0.3 else count]
    if (wrong := count + rng.choice([-1, 0, 1], p=[0.55, 0.35, 0.1])) not in (0, count):
        asked.append(int(wrong))
    for sources in asked:
        method = rng.choice(list(_METHODS), p=list(_METHODS.values()))
        method = method if talk.background.size < _MOST_SLOW_SAMPLES else "best"
        try:
            yield Run.of(talk, Options.model_validate({"sources": sources, "method": method}))
        except InputError:  # Refusals need no assessment.
            continue


def _powers(images: Samples) -> Values:
    frames = images[:, : images.shape[1] // _HALF * _HALF].reshape(
        len(images), -1, _HALF * images.shape[2]
    )
    return np.asarray(np.vecdot(frames, frames) / _HALF)


def _speaking(
    talk: Talk, found: Samples, held: Values, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> Values:
    """`held` is (tracks, talkers): how much of each talker is in each track.

    It is NaN for a track that has a part of someone, whose turns are then shared.
    """
    whose = held > 0.6
    whose[rows, columns] = True
    flags = (whose @ talk.active).repeat(FRAME // 32, axis=1)
    frames = found.shape[1] // _HALF
    flags = np.pad(flags, [(0, 0), (0, _HALF)])[:, : frames * _HALF // 32]
    shares = flags.reshape(len(found), frames, -1).mean(axis=2, dtype=np.float32)
    shares[((held > 0.25) & (held < 0.6)).any(axis=1) | ~whose.any(axis=1)] = np.nan
    return shares
