"""The list of browser sessions that are open, which every API process shares."""

from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa

from unmingle.jobs.database import change
from unmingle.jobs.tables import now, sessions


@dataclass(frozen=True)
class SessionStore:
    engine: sa.Engine

    def open(self, token: str, seconds: float) -> None:
        """List a new session, and drop those that have expired."""
        change(self.engine, sessions.delete().where(sessions.c.expires_at <= now))
        row = sessions.insert().values(digest=_digest(token), expires_at=now + seconds)
        change(self.engine, row)

    def is_open(self, token: str) -> bool:
        row = sessions.select().where(sessions.c.digest == _digest(token))
        with self.engine.connect() as connection:
            return connection.execute(row.where(sessions.c.expires_at > now)).first() is not None

    def end(self, token: str) -> None:
        change(self.engine, sessions.delete().where(sessions.c.digest == _digest(token)))


def _digest(token: str) -> str:
    return sha256(token.encode()).hexdigest()
