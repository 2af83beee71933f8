from io import BytesIO

import pytest

from tests.chaos.audit import audit
from tests.chaos.clients import Clients
from tests.chaos.faults import FAULTS, fill_disks, kill_worker
from tests.chaos.rig import MODES, Rig
from tests.chaos.run import run
from tests.disks import can_mount
from tests.servers import MissingProgram
from unmingle.jobs.database import change
from unmingle.jobs.tables import jobs

pytestmark = pytest.mark.timeout(600)  # Mostly starting processes, which a busy machine slows.


@pytest.fixture(scope="module", params=MODES)
def aftermath(request, tmp_path_factory):
    """An installation that has been through faults, as far as rights allow.

    One that any installation can have is left to the embedded one, but for a worker's death.
    """
    mode = request.param
    kinds = [fault for fault in FAULTS[mode] if fault is not fill_disks or can_mount()]
    if mode == "scaled":
        kinds = [kill_worker, *(fault for fault in kinds if fault not in FAULTS["embedded"])]
    count = 4 * len(kinds)
    with Rig(mode, tmp_path_factory.mktemp(mode), 2, count if can_mount() else None) as rig:
        try:
            rig.start()
        except MissingProgram as error:
            pytest.skip(str(error))
        with Clients(rig.client, rig.site) as clients:
            report = run(rig, clients, jobs=count, faults=len(kinds), kinds=kinds, seed=0)
            yield rig, clients, report


def test_every_job_ends_once_with_the_right_result(aftermath):
    _, _, report = aftermath
    assert report.attempts_repeated > 0
    assert {check: found for check, found in report.findings.items() if found} == {}


def test_each_check_finds_the_damage_that_it_looks_for(aftermath):
    rig, clients, report = aftermath
    store, storage = rig.backend.store, rig.backend.storage
    lost, stuck, twice, wrong = store.newest("local", 4)

    def alter(job, **values):
        change(rig.backend.engine, jobs.update().where(jobs.c.id == job.id).values(values))

    alter(lost, owner="nobody")
    alter(stuck, status="running", lease_until=1e12, sweep_at=None)
    alter(twice, results=twice.results)
    storage.write("jobs/stranger/audio/0", BytesIO(b"x"))
    with storage.open(wrong.result_key("source_1.wav")) as image:
        storage.write(wrong.result_key("source_2.wav"), image)
    clients.reports[:] = [each for each in clients.reports if each[1]["id"] != lost.id]
    clients.reports.append(("another", {"id": twice.id, "status": "succeeded"}))

    assert audit(rig, clients, report.undisturbed) == {
        "lost": [lost.id],
        "stuck": [stuck.id],
        "published twice": [twice.id],
        "orphaned files": ["jobs/stranger/audio/0"],
        "not reported": [lost.id],
        "reported under two ids": [twice.id],
        "different results": [wrong.id],
    }
