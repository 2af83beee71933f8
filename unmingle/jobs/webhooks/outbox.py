"""What delivery does to job rows.

Taking a webhook numbers the try and puts the next one off. So if the sender dies, the webhook is
due again soon, and a late report of an earlier try changes nothing.
"""

import random
from collections.abc import Collection
from dataclasses import dataclass, field

import sqlalchemy as sa

from unmingle.jobs.ballast import uses_ballast
from unmingle.jobs.database import change
from unmingle.jobs.record import Job
from unmingle.jobs.tables import jobs, now

TIMEOUT_SECONDS = 15
PAUSES = (*(5 * 3**n for n in range(8)), *[4 * 3600] * 5)
"""The seconds after each failed try. They add up to a day."""

_HELD_SECONDS = TIMEOUT_SECONDS + 5
_JITTER = 0.1
_due = jobs.c.webhook_due <= now


@dataclass(frozen=True)
class Letter:
    """One try at one job's webhook."""

    job: Job
    url: str = field(repr=False)


@dataclass(frozen=True)
class Outbox:
    engine: sa.Engine

    @uses_ballast
    def take(self, but_of: Collection[str] = ()) -> Letter | None:
        """The webhook that has been due longest, but for those of these owners."""
        due = sa.select(jobs.c.number).where(_due, jobs.c.owner.not_in(but_of))
        with self.engine.connect() as connection:  # Most often there is none, and no need to lock.
            if (number := connection.scalar(due.order_by(jobs.c.webhook_due).limit(1))) is None:
                return None
        hold = jobs.update().where(jobs.c.number == number, _due)
        hold = hold.values(webhook_due=now + _HELD_SECONDS, webhook_tries=jobs.c.webhook_tries + 1)
        with self.engine.begin() as connection:
            row = connection.execute(hold.returning(jobs)).first()
        return Letter(Job.model_validate(row), row.webhook_url) if row else self.take(but_of)

    def delivered(self, letter: Letter) -> None:
        self._close(letter, webhook_status="delivered", webhook_error=None)

    def failed(self, letter: Letter, error: str, retry_after: float | None = 0) -> bool:
        """Whether it will be tried again: not before `retry_after`, and never if that is None."""
        if retry_after is None or (tries := letter.job.webhook_tries) > len(PAUSES):
            self._close(letter, webhook_status="failed", webhook_error=error)
            return False
        pause = max(PAUSES[tries - 1], min(retry_after, PAUSES[-1])) * random.uniform(
            1, 1 + _JITTER
        )
        self._update(letter, webhook_error=error, webhook_due=now + pause)
        return True

    def _close(self, letter: Letter, **values: object) -> None:
        self._update(letter, webhook_url=None, webhook_due=None, **values)

    def _update(self, letter: Letter, **values: object) -> None:
        job = letter.job
        held = jobs.c.webhook_tries == job.webhook_tries, jobs.c.webhook_due.is_not(None)
        change(self.engine, jobs.update().where(jobs.c.id == job.id, *held).values(values))
