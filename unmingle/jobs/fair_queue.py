"""The order of the queue: self-clocked fair queueing (Golestani, 1994).

A flow is one owner's jobs of one size class. A job's virtual finish is its predicted cost after the
last virtual finish in its flow, or after the queue's virtual time if that is later, and the lowest
runs first. So busy flows get equal shares of the workers' time: a clip passes any number of long
jobs, and a long job lets no flow do more work ahead of it than it will take itself.
"""

import math

import sqlalchemy as sa

from unmingle.jobs.quota import waiting_for
from unmingle.jobs.tables import jobs, queue_clock

_SIZE_CLASS_RATIO = 4


def size_class(cost: float) -> int:
    return int(math.log(cost, _SIZE_CLASS_RATIO))


def virtual_finish(connection: sa.Connection, owner: str, cost: float) -> float:
    """That of the owner's next job, if it is predicted to take `cost` seconds."""
    flow = waiting_for(owner), jobs.c.size_class == size_class(cost)
    last = connection.scalar(sa.select(sa.func.max(jobs.c.virtual_finish)).where(*flow))
    virtual_time: float = connection.execute(queue_clock.select()).scalar_one()
    return max(virtual_time, last or 0) + cost


def advance_virtual_time(connection: sa.Connection, to: float) -> None:
    """Move the queue's clock to the virtual finish of a job that was just claimed."""
    behind = queue_clock.update().where(queue_clock.c.virtual_time < to)
    connection.execute(behind.values(virtual_time=to))
