"""What must hold at the end of a run. Each check gives the things that break it."""

from collections import Counter
from itertools import chain

import sqlalchemy as sa

from unmingle.jobs.record import FINAL, JOBS_PREFIX, attempt_prefix, upload_key
from unmingle.jobs.tables import jobs
from unmingle.schema.job import Status

_RECORD = "INSERT INTO publications VALUES (NEW.id);"
_ON_PUBLISHING = "CREATE TRIGGER published AFTER UPDATE OF results ON jobs FOR EACH ROW"
_TRIGGERS = {
    "sqlite": [f"{_ON_PUBLISHING} BEGIN {_RECORD} END"],
    "postgresql": [
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql "
        f"AS 'BEGIN {_RECORD} RETURN NULL; END'",
        f"{_ON_PUBLISHING} EXECUTE FUNCTION note()",
    ],
}


def record_publications(backend):
    """Have the database itself note every write of a job's results. A killed worker logs none."""
    with backend.engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE publications (id TEXT)")
        for statement in _TRIGGERS[connection.dialect.name]:
            connection.exec_driver_sql(statement)


def audit(rig, clients, undisturbed):
    statuses = {id_: clients.status(id_) for id_ in clients.promised_ids()}
    return {
        "lost": [id_ for id_, status in statuses.items() if status in (None, "failed", "canceled")],
        "stuck": stuck(rig),
        "published twice": published_twice(rig),
        "orphaned files": orphaned_files(rig),
        "not reported": unreported(clients),
        "reported under two ids": misreported(clients),
        "different results": [
            id_
            for number, id_ in set(clients.promised)
            if statuses[id_] == "succeeded"
            and clients.digest(id_) != undisturbed[clients.clip_of(number)]
        ],
    }


def stuck(rig):
    """Rows that have not ended, hidden ones too."""
    return [row.id for row in _rows(rig) if row.status not in FINAL]


def published_twice(rig):
    """Jobs whose results were written twice, and requests that became two jobs."""
    with rig.backend.engine.connect() as connection:
        counts = Counter(connection.scalars(sa.text("SELECT id FROM publications")))
    counts.update(row.metadata["request"] for row in _rows(rig) if row.metadata)
    return [name for name, count in counts.items() if count > 1]


def unreported(clients):
    reported = {job["id"] for _, job in clients.reports if job["status"] == "succeeded"}
    return sorted(clients.promised_ids() - reported)


def misreported(clients):
    pairs = {(webhook_id, job["id"]) for webhook_id, job in clients.reports}
    return [name for name, count in Counter(chain(*pairs)).items() if count > 1]


def orphaned_files(rig):
    """Whatever is stored besides uploads and published results, and whatever is left in scratch."""
    storage, expected = rig.backend.storage, set()
    for row in _rows(rig):
        if row.status in list(Status):
            expected.add(upload_key(row.id, "audio", 0))
            expected.update(f"{attempt_prefix(row.id, row.attempt)}/{n}" for n in row.results)
    orphans = sorted(set(storage.keys(JOBS_PREFIX)) - expected)
    if rig.mode == "scaled":
        orphans += [upload["Key"] for upload in storage.unfinished_uploads()]
    return orphans + [str(path) for path in rig.folder.glob("*/scratch-*/*")]


def _rows(rig):
    with rig.backend.engine.connect() as connection:
        return connection.execute(jobs.select()).all()
