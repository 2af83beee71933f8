"""One run: a batch of jobs, a fault while they are under way, the next batch, and an audit."""

import itertools
import math
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from tests.acceptance.processes import until
from tests.chaos import audit
from tests.chaos.faults import OUTAGES, fill_disks
from unmingle.jobs.tables import jobs as rows

STEP_SECONDS = 120
"""The longest wait for a worker to take a job, or for the last jobs to end."""
WEBHOOK_SECONDS = 300
"""For the last webhooks, which may have been refused four times."""


@dataclass(frozen=True)
class Report:
    faults: Counter
    attempts_repeated: int
    recovery_seconds: list[float]
    """For each killed worker, how long it was until its job ran again."""
    undisturbed: list[str]
    findings: dict[str, list[str]]


def run(rig, clients, *, jobs, faults, kinds, seed, say=lambda line: None):
    """The seed fixes the order of the faults and the pauses. The scheduler does the rest."""
    chance = random.Random(seed)
    rounds = (chance.sample(kinds, len(kinds)) for _ in range(faults))
    plan = [fault for each in rounds for fault in each][:faults]
    undisturbed = clients.undisturbed()
    audit.record_publications(rig.backend)

    numbers, victims, recoveries = itertools.count(), set(), []

    def catch():
        """Three blows would rightly fail a job, so none falls while one is being tried again."""
        if _repeats(rig, rows.c.status == "running"):
            return None
        if all(order.done() for order in orders) and not rig.backend.store.count_queued():
            orders.append(clients.submit(clients.order, next(numbers)))  # The batch was too quick.
        return rig.freeze_a_busy_worker(clients.promised_ids() - victims)

    for step, fault in enumerate(plan):
        if fault in OUTAGES:  # A host that starts in one exits, and nothing here would restart it.
            for host in rig.hosts:
                rig.wait_for(host)
        strike = partial(fault, rig)
        if fault is fill_disks:
            delete = partial(clients.delete, clients.post(f"spare-{step}", 0))
            strike = partial(strike, meanwhile=delete)
        batch = list(itertools.islice(numbers, math.ceil(jobs / faults)))
        orders = [clients.submit(clients.order, number) for number in [batch[0], *batch]]
        orders.append(clients.submit(clients.order_and_delete, f"gone-{step}", chance.random()))
        time.sleep(chance.uniform(0, 0.1))
        victim = until(catch, STEP_SECONDS)
        victims.add(victim.job_id)
        say(f"{step + 1}/{faults}: {fault.__name__} during job {victim.job_id}")
        if (seconds := strike(victim)) is not None:
            recoveries.append(seconds)
        for order in orders:
            order.result()

    with suppress(TimeoutError):  # The audit says what is left.
        until(lambda: time.sleep(0.5) or not audit.stuck(rig), STEP_SECONDS + jobs)
        until(lambda: time.sleep(0.5) or not audit.orphaned_files(rig), rig.lease_seconds + 30)
    with suppress(TimeoutError):
        until(lambda: time.sleep(0.5) or not audit.unreported(clients), WEBHOOK_SECONDS)
    return Report(
        faults=Counter(fault.__name__ for fault in plan),
        attempts_repeated=_repeats(rig),
        recovery_seconds=recoveries,
        undisturbed=undisturbed,
        findings=audit.audit(rig, clients, undisturbed),
    )


def _repeats(rig, *conditions):
    """The attempts that followed one which broke off. A fetch hands its job back."""
    repeats = rows.c.attempt - rows.c.releases - 1
    with rig.backend.engine.connect() as connection:
        return (
            connection.scalar(sa.select(sa.func.sum(repeats)).where(repeats > 0, *conditions)) or 0
        )
