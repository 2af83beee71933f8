import re
import threading

import pytest

from tests.jobs.samples import post, settings_in, with_settings
from unmingle_worker.attempt import run_next


@pytest.mark.parametrize("prefix", ["/tools/voices", "/tools/voices/"])
def test_every_path_in_a_reply_has_the_prefix_and_leads_somewhere(backend, serve, prefix):
    client = serve(with_settings(backend, path_prefix=prefix))
    job = post(client).headers["location"]  # Without the prefix, as when a proxy strips it.
    run_next(backend, threading.Event())
    documents = [job, f"{job}/events", f"{job}/previews", "/v1/separations", "/", "/docs", "/no"]
    for reply in [client.post(f"{job}/cancel"), *map(client.get, documents)]:
        paths = re.findall(r'(?:"|See )(/[\w/.-]*?)\.?"', reply.text)
        assert paths
        for path in paths:
            assert path.startswith("/tools/voices/")
            assert client.get(path).is_success
    assert job.startswith("/tools/voices/v1/")
    assert client.get("/tools/voices").text == client.get("/").text
    assert client.get("/tools/voiceshealthz").status_code == 404
    assert client.get("/openapi.json").json()["servers"] == [{"url": "/tools/voices"}]


@pytest.mark.parametrize("prefix", ["voices", "//host", "/a/../b", '/"><script>', "/a;b", "/a\n"])
def test_a_prefix_is_a_plain_path(tmp_path, prefix):
    with pytest.raises(ValueError, match="path_prefix"):
        settings_in(tmp_path, path_prefix=prefix)


@pytest.mark.parametrize("lines", [["respond-async", "wait=60"], ["wait=60", "wait=0"]])
def test_every_prefer_header_counts(client, lines):
    job = post(client).headers["location"]
    cancel = threading.Timer(0.3, client.post, [f"{job}/cancel"])
    cancel.start()
    reply = client.get(job, headers=[("prefer", line) for line in lines])
    cancel.join()
    assert reply.json()["status"] == "canceled"


@pytest.mark.parametrize("path", ["/", "/v1/example"])
def test_every_tag_in_if_none_match_counts(client, path):
    etag = client.get(path).headers["etag"]
    for lines, status in [(['"old"', etag], 304), ([f'"old", W/{etag}'], 304), (['"old"'], 200)]:
        reply = client.get(path, headers=[("if-none-match", line) for line in lines])
        assert reply.status_code == status
