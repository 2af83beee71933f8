"""`unmingle.Client` and `--server`, against the real service."""

import io
import json
import os
import signal
import socket
import time
import tracemalloc
import zipfile
from email.utils import formatdate
from pathlib import Path

import pytest
import soundfile

import unmingle
from tests.acceptance.gateway import gateway_to
from tests.acceptance.processes import until
from tests.app.commands import run, start
from tests.jobs.samples import speech, wav


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UNMINGLE_API_KEY", raising=False)
    monkeypatch.setattr("unmingle.client.retrying.FIRST_PAUSE", 0.01)
    Path("talk.wav").write_bytes(speech(0.5))


@pytest.fixture
def url(embedded):
    return str(embedded.client.base_url)


@pytest.fixture
def gateway(embedded):
    with gateway_to(embedded.client) as gateway:
        yield gateway


@pytest.fixture
def client(gateway):
    with unmingle.Client(gateway.url) as client:
        yield client


def ids(service):
    listing = service.client.get("/v1/separations", params={"limit": 200})
    return {job["id"] for job in listing.json()["items"]}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_service_gives_what_this_process_gives_and_keeps_nothing(embedded, url):
    before, name = ids(embedded), Path("talk.wav").rename('é "[b]".wav')
    words = "separate", name, "--sources", "2", "--format", "flac", "--reference", name, "--json"
    assert run(*words, "--out", "here").status == 0
    result = run(*words, "--out", "there", "--server", url)
    assert json.loads(result.out)["metrics"]["scores"]
    here, there = contents("here"), contents("there")
    assert here.keys() == there.keys()
    assert [here[f"source_{n}.flac"] == there[f"source_{n}.flac"] for n in (1, 2)] == [True] * 2
    assert ids(embedded) == before


def test_debleed_through_the_service_gives_the_same_files(url):
    mixture, rate = soundfile.read("talk.wav")
    soundfile.write("a.wav", mixture[:, 0], rate)
    soundfile.write('b "2".aif', mixture[:, 1], rate, format="AIFF")
    for words in (["--out", "here"], ["--out", "there", "--server", url]):
        assert run("debleed", "a.wav", 'b "2".aif', *words).status == 0
    here, there = contents("here"), contents("there")
    assert {name for name in here.keys() | there.keys() if here[name] != there[name]} == {
        "metrics.json"
    }


def test_it_takes_bytes_and_streams_and_gives_each_part_of_a_job(embedded, gateway, client):
    content, (reader, writer) = speech(0.5), os.pipe()
    os.write(writer, content[:-4000] + bytes(4000))
    os.close(writer)
    with Path("talk.wav").open("rb") as file, os.fdopen(reader, "rb") as pipe:
        gateway.faults += ["cut"]
        given = pipe, file, ("día.wav", io.BytesIO(content)), bytearray(content)
        jobs = [client.wait(client.submit(each, 2, metadata={"n": 1})) for each in given]
        assert not file.closed
    assert [job.files for job in jobs] == [["audio"], ["talk.wav"], ["día.wav"], ["audio"]]
    job = client.rename(jobs[-1], ["Ann", None])
    assert job.model_dump(mode="json") == embedded.client.get(f"/v1/separations/{job.id}").json()
    assert client.metrics(job).sources[0].name == "Ann"
    assert client.track(job, 2) == embedded.client.get(job.sources[1].url).content
    assert client.track(job, "background") == embedded.client.get(job.background.url).content
    turns = client.turns(job)
    assert len(turns) == len(client.rttm(job).splitlines()) > 0
    assert client.clip(turns[0]) == embedded.client.get(turns[0].url).content


def test_it_lists_jobs_page_by_page(embedded, gateway, client):
    jobs = [client.cancel(client.submit("talk.wav")).model_dump(mode="json") for _ in range(2)]
    cursor = embedded.client.get("/v1/separations?limit=1").json()["next_cursor"]
    gateway.faults += [(200, {}, json.dumps({"items": jobs[1:], "next_cursor": cursor}).encode())]
    listed = [job.id for job in client.jobs()]
    assert (listed[:2], set(listed)) == ([jobs[1]["id"], jobs[0]["id"]], ids(embedded))
    assert {job.status for job in client.jobs("queued")} <= {"queued"}


def test_each_goes_on_past_a_refused_and_a_failed_job(embedded, url):
    before = ids(embedded)
    Path("a.wav").write_text("no audio")
    Path("b.wav").write_bytes(wav([[0.0, 0.0]] * 8000))
    words = "separate", ".", "--each", "--sources", "2", "--out", "out", "--server", url, "--json"
    result = run(*words)
    codes = [entry.get("error", {}).get("code") for entry in json.loads(result.out)]
    assert (result.status, codes) == (6, ["undecodable_audio", "silent_input", None])
    assert ids(embedded) == before


def test_ctrl_c_erases_the_job(embedded, gateway):
    before = ids(embedded)
    Path("long.wav").write_bytes(speech(120))
    words = "separate", "long.wav", "--sources", "3", "--out", "out", "--server", gateway.url
    with start(*words) as process:
        until(lambda: len(gateway.seen) > 1 or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == -signal.SIGINT
    assert ids(embedded) == before
    assert not Path("out").exists()


def test_a_service_that_is_not_there_ends_a_batch():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        result = run("separate", ".", "--each", "--sources", "2", "--out", "out", "--server", url)
    assert result.status == 5
    assert [line.endswith("(unreachable)") for line in result.err.splitlines()] == [True]


@pytest.mark.parametrize("flags", [[], ["--each"]])
def test_a_job_stays_if_its_results_cannot_be_put_in_place(embedded, url, monkeypatch, flags):
    folder, download = Path("out/talk" if flags else "out"), unmingle.Client.download

    def download_and_obstruct(*args, **keywords):
        (folder / "source_1.wav").write_text("mine")
        return download(*args, **keywords)

    monkeypatch.setattr(unmingle.Client, "download", download_and_obstruct)
    before = ids(embedded)
    result = run("separate", "talk.wav", *flags, "--sources", "2", "--out", "out", "--server", url)
    (job_id,) = ids(embedded) - before
    assert f"Job {job_id} is still on the service" in result.err
    assert "results_exist" in result.err
    assert contents(folder) == {"source_1.wav": b"mine"}
    assert embedded.client.get(f"/v1/separations/{job_id}/archive").is_success


def test_a_download_does_not_replace_what_was_sent(client):
    client.download(client.wait(client.submit("talk.wav", sources=2)), "out")
    before = contents("out")
    job = client.submit("talk.wav", sources=2, references=["out/source_1.wav"])
    with pytest.raises(unmingle.UnmingleError, match="the input"):
        client.download(client.wait(job), "out", overwrite=True)
    assert contents("out") == before


def test_a_lost_reply_makes_no_second_job(embedded, gateway, client):
    before = ids(embedded)
    gateway.faults += ["lost", (502, {}, b"Bad Gateway"), "cut"]
    job = client.submit("talk.wav", sources=2)
    assert len(gateway.seen) == 4
    assert ids(embedded) - before == {job.id}


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(form, gateway, client):
    later = "1" if form == "seconds" else formatdate(time.time() + 2, usegmt=True)
    began = time.monotonic()
    gateway.faults += [(429, {"Retry-After": later}, b"")]
    client.delete("0" * 32)
    assert gateway.seen[1].time - began > 0.9


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        ((503, {}, b""), 6),
        ((503, {"Retry-After": "86400"}, b""), 1),
        ((500, {}, b""), 1),
        ((307, {"Location": "/elsewhere"}, b""), 1),
        ((200, {}, b"<html>"), 1),
    ],
)
def test_it_gives_up(reply, requests, gateway, client):
    gateway.faults += [reply] * 9
    with pytest.raises(unmingle.ServiceError):
        client.get("0" * 32)
    assert len(gateway.seen) == requests


def test_a_download_is_whole_or_absent_and_stays_in_its_folder(embedded, gateway, client, tmp_path):
    job = client.wait(client.submit("talk.wav", sources=2))
    gateway.faults += ["cut"]
    assert len(client.download(job, "out").sources) == 2
    whole = contents("out")
    assert (
        whole["source_2.wav"] == embedded.client.get(f"/v1/separations/{job.id}/sources/2").content
    )
    with pytest.raises(unmingle.UnmingleError, match="exists"):
        client.download(job, "out")

    def serve(files):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        gateway.faults.append((200, {}, stream.getvalue()))

    strays = ["../source_3.wav", "../../stray", f"{tmp_path}/stray", "a/source_4.wav", ".profile"]
    serve(whole | dict.fromkeys(strays, b"stray"))
    client.download(job, "deep/er")
    assert contents("deep/er") == whole
    assert [*tmp_path.rglob("stray"), *tmp_path.rglob("source_[34].wav")] == []

    serve({"metrics.json": whole["metrics.json"]})
    with pytest.raises(unmingle.ServiceError):
        client.download(job, "out", overwrite=True)
    assert contents("out") == whole


def test_an_upload_is_streamed_and_its_job_can_be_canceled(url):
    size = Path("long.wav").write_bytes(speech(120))
    fractions = []
    with unmingle.Client(url) as client:
        tracemalloc.start()
        job = client.submit("long.wav", 3, progress=lambda _, fraction: fractions.append(fraction))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        with pytest.raises(TimeoutError):
            client.wait(job, timeout=0)
        assert client.cancel(job).status == "canceled"
        with pytest.raises(unmingle.ServiceError, match="canceled"):
            client.wait(job.id)
        client.delete(job)
        with pytest.raises(unmingle.ServiceError, match="no job"):
            client.get(job)
    assert peak < size / 4
    assert (fractions[0], fractions[-1]) == (0, 1)
