"""The queue against real Redis servers: plain, with TLS, and in cluster mode."""

import pytest
import trustme
from kombu.exceptions import OperationalError
from redis import Redis as Client

from tests.acceptance.processes import until
from tests.conftest import installed
from tests.servers import HOST, Redis, TlsRedis, free_port
from unmingle.base.errors import UnmingleError
from unmingle.jobs.broker import QUEUE, BrokerQueue, celery_app


def messages(url):
    with Client.from_url(url) as client:
        return client.llen(QUEUE)


def refusal(url):
    with pytest.raises(UnmingleError, match="UNMINGLE_BROKER_URL") as caught:
        BrokerQueue(url)
    assert caught.value.code == "invalid_setting"
    return caught.value.detail


def tls_redis(folder, certified):
    """A server with a private CA's certificate for that host, and the query that names the CA."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(certified).private_key_and_cert_chain_pem.write_to_path(folder / "key.pem")
    return installed(TlsRedis, folder / "key.pem"), f"?ssl_ca_certs={folder / 'ca.pem'}"


@pytest.mark.parametrize("query", ["{ca}", "{ca}&ssl_cert_reqs=required", "?ssl_cert_reqs=none"])
def test_a_trusted_server_gets_the_messages(tmp_path, query):
    server, ca = tls_redis(tmp_path, HOST)
    with server:
        queue = BrokerQueue(server.url + query.format(ca=ca))
        queue.announce()
        queue.replenish(3)
        assert messages(server.url + ca) == 3


@pytest.mark.parametrize(
    ("certified", "query", "cause"),
    [(HOST, "", "certificate"), ("other.example", "{ca}", "mismatch")],
)
def test_no_connection_trusts_another_certificate(tmp_path, certified, query, cause):
    server, ca = tls_redis(tmp_path, certified)
    url = server.url + query.format(ca=ca)
    with server, celery_app(url) as app:
        assert cause in refusal(url)
        for connect in (app.connection_for_read, app.connection_for_write):
            with connect() as connection, pytest.raises(OperationalError, match="VERIFY_FAILED"):
                connection.ensure_connection(max_retries=0)


@pytest.mark.parametrize(
    "url",
    [
        "rediss://{}?ssl_cert_reqs=requird",
        "rediss://{}?ssl_check_hostname=",
        "rediss://{}?ssl_ca_certs=absent.pem",
        "rediss://{}?ssl_ca_cert=ca.pem",
        "redis://{}?ssl_cert_reqs=required",
        "redis://{}?db=3",
    ],
)
def test_a_query_that_would_be_misread_is_refused_without_the_password(url):
    assert "hunter2" not in refusal(url.format(f":hunter2@{HOST}:{free_port()}/0"))


@pytest.mark.parametrize("name", ["BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"])
def test_celerys_variables_redirect_nothing(redis, monkeypatch, name):
    redis.wipe()
    ours, theirs = (redis.url.removesuffix("0") + database for database in "12")
    monkeypatch.setenv(f"CELERY_{name}", theirs)
    monkeypatch.setenv("CELERY_RESULT_BACKEND", theirs)
    monkeypatch.setenv("CELERY_LOADER", "another_project.Loader")
    queue = BrokerQueue(ours)
    for _ in range(2):
        queue.replenish(3)
    assert (messages(ours), messages(theirs)) == (3, 0)
    with celery_app(ours) as app:
        assert app.connection_for_read().virtual_host == "1"
        assert type(app.backend).__name__ == "DisabledBackend"


def test_a_cluster_is_refused_by_name():
    flags = ["--cluster-enabled", "yes", "--cluster-port", str(free_port())]
    with installed(Redis, *flags) as server, Client.from_url(server.url) as client:
        assert "Redis Cluster" in refusal(server.url)
        client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        until(lambda: "cluster_state:ok" in str(client.execute_command("CLUSTER", "INFO")), 20)
        for database in "01":
            assert "Redis Cluster" in refusal(server.url.removesuffix("0") + database)


def test_redis_may_start_later():
    server = installed(Redis)
    queue = BrokerQueue(server.url)
    with pytest.raises(UnmingleError, match="doesn't answer"):
        queue.check()
    with server:
        queue.replenish(2)
        assert messages(server.url) == 2
