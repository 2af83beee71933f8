"""Opening PostgreSQL. Nothing outlasts a transaction, so a transaction pooler may stand between."""

import sqlalchemy as sa

from unmingle.jobs.extras import needing_extra

# libpq's parameters, which the URL's query overrides. A server that vanishes without closing its
# connections is given up after about 15 s.
_DEFAULTS = {
    "application_name": "unmingle",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}

_IDLE_SECONDS = 10
"""The server ends the transaction of a frozen client, whose locks would hold up all others."""


def connect(url: sa.URL, busy_seconds: float) -> sa.Engine:
    url = url.set("postgresql+psycopg", query={**_DEFAULTS, **url.query})
    with needing_extra("postgresql"):
        engine = sa.create_engine(
            url,
            connect_args={"prepare_threshold": None},  # Prepared statements belong to a session.
            pool_pre_ping=True,  # Replaces the connections that a restart of the server has cut.
            hide_parameters=True,
        )

    timeouts = {"idle_in_transaction_session_timeout": _IDLE_SECONDS, "lock_timeout": busy_seconds}
    settings = [
        f"set_config('{name}', '{seconds}s', true)"
        for name, seconds in timeouts.items()
        if name not in str(url.query.get("options"))
    ]

    @sa.event.listens_for(engine, "begin")
    def limit_waits(connection: sa.Connection) -> None:
        connection.exec_driver_sql(f"SELECT {', '.join(settings)}")

    return engine
