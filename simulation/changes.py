"""Where a place is no person: moves, shared seats, and voices that are alike."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from simulation.arrays import RATE, Points, Responses
from simulation.layout import log_uniform
from simulation.room import Layout

Kind: TypeAlias = Literal[
    "move", "swap", "turn", "nudge", "delay", "shared", "handover", "visitors", "sisters"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
MOVES = KINDS[:5]
"""In these, people or microphones move. In `handover`, one leaves and another takes the seat."""


@dataclass(frozen=True)
class Change:
    """Each array's first axis is the state: the usual one, and the changed one."""

    kind: Kind
    seats: NDArray[np.intp]
    """(2, talkers). There may be one seat more than talkers."""
    present: NDArray[np.bool_]
    """(2, talkers)"""
    during: tuple[float, float]
    """When it is changed, as shares of the recording."""

    @classmethod
    def draw(cls, rng: np.random.Generator, kind: Kind, talkers: int) -> "Change":
        seats, present = np.tile(np.arange(talkers), (2, 1)), np.ones((2, talkers), bool)
        some = 2 if rng.random() < 0.7 else rng.integers(2, talkers + 1)
        match kind:
            case "move":
                seats[1, 0] = talkers * (rng.random() < 0.7)
            case "swap":
                seats[1, :some] = np.roll(seats[0, :some], 1)
            case "shared":
                seats[:, : min(some, 3)] = 0
            case "handover" | "visitors":
                seats[:, 1] = kind == "visitors"
                present[np.arange(some) % 2, np.arange(some)] = False
        start = rng.uniform(0.25, 0.7)
        stop = 1 if rng.random() < 0.8 else start + rng.uniform(0.15, 0.3)
        return cls(kind, seats, present, (start, stop))

    def state(self, share: float) -> int:
        return int(self.during[0] <= share < self.during[1])

    def shifts(self, rng: np.random.Generator, layout: Layout) -> Points:
        """(seats, 3): how far each is from where it was, as the microphones see it."""
        centred = (layout.positions - layout.microphones.mean(axis=0)) @ [1, 1j, 0]
        plan = np.exp(2j * np.pi * rng.random(len(centred)))
        match self.kind:
            case "move":
                plan *= rng.uniform(0.15, 0.5) * (np.arange(len(plan)) == 0)
            case "swap" | "handover":
                plan *= max(rng.uniform(-0.1, 0.15), 0) * (self.seats[0] != self.seats[1]).any()
            case "turn":
                plan = centred * (np.exp(1j * log_uniform(rng, 0.2, np.pi)) - 1)
            case "nudge":
                plan[:] = log_uniform(rng, 0.02, 0.3) * plan[0]
            case _:
                plan *= 0
        later = layout.positions + np.stack([plan.real, plan.imag, 0 * plan.real], axis=1)
        return np.asarray(later.clip(0.2, layout.room.size - 0.2) - layout.positions)

    def of_talkers(
        self, rng: np.random.Generator, before: Responses, after: Responses
    ) -> Responses:
        """From those of the seats in each state to (2, talkers, spots, taps, channels)."""
        responses = np.stack([before[self.seats[0]], after[self.seats[1]]])
        if self.kind == "delay":
            channel, taps = rng.integers(before.shape[-1]), log_uniform(rng, 2e-4, 8e-3) * RATE
            late = responses[rng.integers(2), ..., channel]
            late[:] = np.roll(late, round(taps), axis=-1)
        return responses
