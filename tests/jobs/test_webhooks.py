import json
import threading

import pytest
import sqlalchemy as sa
from pydantic import SecretStr
from standardwebhooks import Webhook

from tests.acceptance.processes import until
from tests.jobs.samples import CountingQueue, publish, settings_in
from tests.web import SECRET, in_turn, reply, web_server
from unmingle.base.errors import UnmingleError
from unmingle.jobs import intake
from unmingle.jobs.backend import open_backend
from unmingle.jobs.database import change
from unmingle.jobs.record import Failure
from unmingle.jobs.replies import reply_for
from unmingle.jobs.tables import jobs, now
from unmingle.jobs.uploads import Envelope
from unmingle.jobs.webhooks import delivery
from unmingle.jobs.webhooks.delivery import Courier, delivering
from unmingle.jobs.webhooks.outbox import Outbox
from unmingle.jobs.webhooks.signing import Signer, new_secret
from unmingle.schema.options import Options

NEXT_SECRET = new_secret()


@pytest.fixture
def site():
    with web_server() as site:
        site.routes["/"] = reply(204)
        yield site


@pytest.fixture
def backend(tmp_path, urls, site):
    secrets = f"ann:{SECRET}, ann:{NEXT_SECRET},bo:{new_secret()}"
    settings = settings_in(tmp_path, outbound_allow=site.address, webhook_secrets=secrets, **urls)
    with open_backend(settings) as backend:
        yield backend


def submit(backend, site, path="/", owner="ann"):
    envelope = Envelope([site.url], f"{site.url}{path}?k=s3cr3t", {"episode": "é\0"})
    return intake.accept(backend, CountingQueue(), owner, [], [], Options(), envelope=envelope)


def canceled(backend, site, path="/", owner="ann"):
    return backend.store.cancel(owner, submit(backend, site, path, owner).id)


def send_one(backend):
    Courier(backend).send(Outbox(backend.engine).take())


def shown(backend, job):
    return reply_for(backend.store.get(job.owner, job.id), None, "").webhook


def skip_pause(backend):
    """Returns the seconds that were left of it."""
    with backend.engine.connect() as connection:
        left = connection.scalar(sa.select(jobs.c.webhook_due - now))
    change(backend.engine, jobs.update().values(webhook_due=now - 1))
    return left


@pytest.mark.parametrize("status", ["succeeded", "failed", "canceled"])
def test_however_a_job_ends_it_is_reported_once_and_signed_with_each_secret(backend, site, status):
    job, outbox = submit(backend, site), Outbox(backend.engine)
    claimed = backend.leases.claim()
    assert (outbox.take(), shown(backend, job).status) == (None, "pending")
    if status == "succeeded":
        publish(backend, claimed)
    elif status == "failed":
        backend.leases.fail(claimed, Failure(code="silent_input", detail="Silent."))
    backend.store.cancel("ann", job.id)
    send_one(backend)
    backend.store.cancel("ann", job.id)
    assert outbox.take() is None

    (request,) = site.requests
    for secret in (SECRET, NEXT_SECRET):
        message = Webhook(secret).verify(request.body, dict(request.headers))
    data = message.pop("data")
    assert message == {"type": f"separation.{status}", "timestamp": data["finished_at"]}
    assert (data["id"], data["status"], data["metadata"]) == (job.id, status, {"episode": "é\0"})
    assert dict(shown(backend, job)) == {
        "status": "delivered",
        "attempts": 1,
        "error": None,
        "next_attempt_at": None,
    }


def test_it_is_tried_again_soon_and_then_ever_later_for_a_day_under_one_id(backend, site, caplog):
    caplog.set_level("INFO")
    site.routes["/"] = in_turn(reply(302, Location="/elsewhere"), reply(500))
    job, pauses = canceled(backend, site), []
    send_one(backend)
    while shown(backend, job).status == "pending":
        assert Outbox(backend.engine).take() is None
        pauses.append(skip_pause(backend))
        send_one(backend)
    assert pauses[0] < 10
    assert pauses[:8] == sorted(pauses[:8])
    assert 24 < sum(pauses) / 3600 < 28
    assert {(each.path, each.headers["webhook-id"]) for each in site.requests} == {
        ("/?k=s3cr3t", f"msg_{job.id}")
    }
    assert shown(backend, job).error == "The receiver answered 500."
    assert "s3cr3t" not in caplog.text


def test_a_receiver_can_ask_for_a_pause_or_for_no_more(backend, site):
    site.routes["/"] = in_turn(reply(429, Retry_After=600), reply(410))
    job = canceled(backend, site)
    send_one(backend)
    assert 590 < skip_pause(backend) < 700
    send_one(backend)
    assert (shown(backend, job).status, shown(backend, job).attempts) == ("failed", 2)


def test_a_try_whose_sender_died_is_made_again_and_its_late_report_changes_nothing(backend, site):
    job, outbox = canceled(backend, site), Outbox(backend.engine)
    lost = outbox.take()
    assert outbox.take() is None
    assert skip_pause(backend) < 30
    send_one(backend)
    outbox.failed(lost, "Late.")
    assert (shown(backend, job).status, outbox.take()) == ("delivered", None)


def test_a_silent_receiver_is_given_up_on(backend, site, monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 0.1)
    site.routes["/"] = reply(pause=2)
    job = canceled(backend, site)
    send_one(backend)
    assert "didn't answer" in shown(backend, job).error


def test_a_fault_of_the_services_own_counts_as_a_try(backend, site, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    job = canceled(backend, site)
    send_one(backend)
    assert "trusted certificates" in shown(backend, job).error
    monkeypatch.setattr(Courier, "_post", None)
    skip_pause(backend)
    send_one(backend)
    assert "TypeError" in shown(backend, job).error


def test_one_owners_slow_receiver_holds_up_no_others(backend, site, monkeypatch):
    monkeypatch.setattr(delivery, "MOST_OF_ONE_OWNER", 2)
    answer = threading.Event()
    site.routes["/slow"] = lambda handler: answer.wait(10) and reply()(handler)
    slow = [canceled(backend, site, "/slow") for _ in range(3)]
    quick = canceled(backend, site, owner="bo")
    with delivering(backend):
        until(lambda: shown(backend, quick).status == "delivered", 8)
        assert [shown(backend, each).attempts for each in slow] == [1, 1, 0]
        answer.set()
        until(lambda: {shown(backend, each).status for each in slow} == {"delivered"}, 8)
    assert len({json.loads(each.body)["data"]["id"] for each in site.requests}) == 4


def test_deleting_a_job_erases_its_addresses_and_metadata_and_sends_nothing(backend, site):
    for job in (submit(backend, site), canceled(backend, site)):
        intake.erase(backend, "ann", job.id)
    assert Outbox(backend.engine).take() is None
    with backend.engine.connect() as connection:
        kept = repr(connection.execute(jobs.select()).all()).encode()
    kept += b"".join(
        path.read_bytes() for path in backend.scratch_dir.parent.glob("*.sqlite*") if path.is_file()
    )
    assert [word for word in (b"s3cr3t", b"episode", site.address.encode()) if word in kept] == []


@pytest.mark.parametrize("entry", [SECRET, "ann:whsec_c2hvcnQ=", f"ann:{SECRET[6:]}"])
def test_a_malformed_secret_is_refused_without_being_quoted(entry):
    with pytest.raises(UnmingleError, match="Entry 2") as refusal:
        Signer(SecretStr(f"bo:{SECRET},{entry}"))
    assert entry[-8:] not in refusal.value.detail
