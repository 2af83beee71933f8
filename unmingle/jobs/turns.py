"""The order of the queue: self-clocked fair queueing (Golestani, 1994).

Each owner has a lane for each size of job. A job's turn is its predicted cost after the last turn
in its lane, or after the turn being served if that is later, and the lowest turn runs first. So
busy lanes get equal shares of the workers' time: a clip passes any number of long jobs, and a long
job lets no lane do more work ahead of it than it will take itself.
"""

import math

import sqlalchemy as sa

from unmingle.jobs.tables import queue_clock

_LANE_RATIO = 4


def lane_of(cost: float) -> int:
    return int(math.log(cost, _LANE_RATIO))


def next_turn(connection: sa.Connection, cost: float, last_in_lane: float | None) -> float:
    served: float = connection.execute(queue_clock.select()).scalar_one()
    return max(served, last_in_lane or 0) + cost


def serve(connection: sa.Connection, turn: float) -> None:
    """Move the queue's clock on to a job that was just claimed."""
    connection.execute(queue_clock.update().where(queue_clock.c.turn < turn).values(turn=turn))
