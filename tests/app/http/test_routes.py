import io
import re
import threading
import zipfile

import pytest
import soundfile

from tests.jobs.samples import post, stored
from unmingle.separation.registry import METHODS
from unmingle.separation.request import OptionsRequest
from unmingle_app.http.long_polling import preferred_wait
from unmingle_worker.attempt import run_next


def test_the_list_pages_newest_first_and_filters(client):
    ids = [post(client).json()["id"] for _ in range(4)]
    client.post(f"/v1/separations/{ids[1]}/cancel")

    def page(**params):
        reply = client.get("/v1/separations", params=params).json()
        return [job["id"] for job in reply["items"]], reply["next_cursor"]

    newest, cursor = page(limit=2)
    post(client)
    assert newest == [ids[3], ids[2]]
    assert page(limit=2, cursor=cursor) == ([ids[1], ids[0]], None)
    assert page(status="canceled") == ([ids[1]], None)


def test_a_wait_ends_with_the_job_or_with_its_time(client):
    reply = post(client, headers={"prefer": "wait=1"})
    assert (reply.status_code, reply.json()["status"]) == (202, "queued")
    job = reply.headers["location"]
    cancel = threading.Timer(0.2, client.post, [f"{job}/cancel"])
    cancel.start()
    canceled = client.get(job, headers={"prefer": "wait=60"}).json()
    cancel.join()
    assert canceled["status"] == "canceled"
    assert client.post(f"{job}/cancel").json() == canceled


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("", 0), ("wait=5", 5), ("respond-async, Wait=7", 7), ("wait=999", 60), ("await=3", 0)],
)
def test_the_prefer_header(header, seconds):
    assert preferred_wait(header) == seconds


def test_a_file_name_is_only_a_label(client, backend):
    name = "../会議 <b>x</b>" + "ű" * 300
    job_id = post(client, name=name).json()["id"]
    assert stored(backend) == {f"jobs/{job_id}/audio/0"}
    assert backend.store.get("local", job_id).uploads["audio"] == [name]


def test_downloads_follow_the_format_and_the_microphone(client, backend):
    assert post(client, microphone=3).json()["code"] == "invalid_option"
    job = post(client, format="flac16", microphone="nearest").headers["location"]
    run_next(backend, threading.Event())
    source = client.get(f"{job}/sources/1")
    assert source.headers["content-type"] == "audio/flac"
    assert "source_1.flac" in source.headers["content-disposition"]
    assert soundfile.info(io.BytesIO(source.content)).channels == 1
    assert client.get(f"{job}/sources/1", headers={"range": "bytes=0-3"}).content == b"fLaC"
    with zipfile.ZipFile(io.BytesIO(client.get(f"{job}/archive").content)) as archive:
        assert archive.read("source_1.flac") == source.content
        assert archive.read("speakers.rttm").startswith(b"SPEAKER meeting 1 ")
        assert b"\tsource_1\n" in archive.read("speakers.labels.txt")


def test_a_source_honours_ranges_head_and_etags(client, backend):
    job = post(client).headers["location"]
    run_next(backend, threading.Event())
    url = f"{job}/sources/2"
    whole = client.get(url)
    content, etag, size = whole.content, whole.headers["etag"], len(whole.content)
    assert whole.headers["content-type"] == "audio/wav"
    assert client.head(url).headers["content-length"] == str(size)
    assert client.get(f"{job}/sources/1").headers["etag"] != etag
    assert client.get(url, headers={"if-none-match": etag}).status_code == 304

    for span, start, stop in [("4-9", 4, 10), ("-5", size - 5, size), (f"7-{size * 2}", 7, size)]:
        part = client.get(url, headers={"range": f"bytes={span}", "if-range": etag})
        assert (part.status_code, part.content) == (206, content[start:stop])
        assert part.headers["content-range"] == f"bytes {start}-{stop - 1}/{size}"
    assert client.get(url, headers={"range": "bytes=4-", "if-range": '"old"'}).content == content
    assert client.get(url, headers={"range": f"bytes={size}-"}).status_code == 416
    assert client.get(f"{job}/sources/4").json()["code"] == "source_not_found"


def test_capabilities_and_openapi_derive_from_the_options(client, backend):
    capabilities = client.get("/v1/capabilities").json()
    assert list(capabilities["methods"]) == list(METHODS)
    assert capabilities["methods"]["mask"] == {"window_ms": 128, "hop_ms": 16, "aligner": "search"}
    assert capabilities["limits"] == backend.settings.limits.model_dump()
    assert "data_dir" not in capabilities["limits"]

    reply = client.get("/openapi.json")
    body = reply.json()["paths"]["/v1/separations"]["post"]["requestBody"]
    fields = body["content"]["multipart/form-data"]["schema"]["properties"]
    common = {"webhook_url", "metadata", *OptionsRequest.model_fields}
    assert set(fields) == {"audio", "references", "activity", *common}
    assert set(body["content"]["application/json"]["schema"]["properties"]) == {
        "audio_url",
        *common,
    }
    known = {f"#/components/schemas/{name}" for name in reply.json()["components"]["schemas"]}
    assert set(re.findall(r'"\$ref":"([^"]+)"', reply.text)) <= known
