"""The order of the queue: self-clocked fair queueing (Golestani, 1994).

Each owner has a lane for each size of job. A job's turn is its predicted cost after the last turn
in its lane, or after the turn being served if that is later, and the lowest turn runs first. So
busy lanes get equal shares of the workers' time: a clip passes any number of long jobs, and a long
job lets no lane do more work ahead of it than it will take itself.
"""

import math

import sqlalchemy as sa

from unmingle.jobs.tables import queue_clock
from unmingle.schema.metrics import InputFacts
from unmingle.schema.options import Options
from unmingle.separation.cost import Plan

# Round figures for one core. Only ratios order the queue, and time limits leave a wide margin.
_FIXED_SECONDS = 1.0
_SECONDS_A_SAMPLE = 1e-6
_SECONDS_A_SUBSET = 1e-7
_LANE_RATIO = 4
_MOST_SOURCES = 8


def predicted_seconds(facts: InputFacts, options: Options) -> float:
    """Roughly how long a job takes: fitting on an excerpt, then applying to every point."""
    plan = Plan.of(options, facts.rate, facts.channels)
    frames = facts.samples / plan.hop
    fitted = min(frames, plan.fit_frames)
    sources = _MOST_SOURCES if options.sources == "auto" else options.count
    samples = (frames + fitted * facts.channels) * plan.bins * facts.channels * sources
    seconds = _FIXED_SECONDS + samples * _SECONDS_A_SAMPLE
    if options.aligner:
        swept = fitted / (options.frame_step or 1) * (options.sweeps or 0)
        subsets = options.subsets(facts.channels) * plan.bins * (frames + swept)
        seconds += subsets * _SECONDS_A_SUBSET
    return seconds


def lane_of(cost: float) -> int:
    return int(math.log(cost, _LANE_RATIO))


def next_turn(connection: sa.Connection, cost: float, last_in_lane: float | None) -> float:
    served: float = connection.execute(queue_clock.select()).scalar_one()
    return max(served, last_in_lane or 0) + cost


def serve(connection: sa.Connection, turn: float) -> None:
    """Move the queue's clock on to a job that was just claimed."""
    connection.execute(queue_clock.update().where(queue_clock.c.turn < turn).values(turn=turn))
