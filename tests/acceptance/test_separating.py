import json
import shlex
import shutil
import subprocess
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import soundfile

import unmingle
from tests import crowd
from tests.acceptance.processes import UNMINGLE, environment, until
from tests.jobs.samples import post, wav
from unmingle.separation.registry import METHODS

WAIT = {"prefer": "wait=60"}


def test_the_example_comes_back_as_images_and_scores(service):
    client = service.client
    assert until(lambda: client.get("/readyz").is_success)
    references = [
        ("references", (crowd.FOLDER / f"source_{n}.flac").read_bytes()) for n in (1, 2, 3)
    ]
    files = [("audio", (crowd.MIXTURE).read_bytes()), *references]
    reply = client.post("/v1/separations", files=files, data={"sources": 3})
    assert reply.status_code == 202
    url = reply.headers["location"]
    job = client.get(url, headers=WAIT).json()
    assert (job["status"], job["progress"]["fraction"]) == ("succeeded", 1)

    wavs = [client.get(source["url"]).content for source in job["sources"]]
    images = [soundfile.read(BytesIO(each), dtype="float32")[0] for each in wavs]
    mixture, rate = soundfile.read(crowd.MIXTURE, dtype="float32")
    np.testing.assert_array_equal(images, unmingle.separate(mixture, rate, sources=3).images)

    metrics = client.get(f"{url}/metrics").json()
    assert sorted(score["reference"] for score in metrics["scores"]) == [1, 2, 3]
    with ZipFile(BytesIO(client.get(f"{url}/archive").content)) as archive:
        assert [archive.read(f"source_{n}.wav") for n in (1, 2, 3)] == wavs
        assert json.loads(archive.read("metrics.json")) == metrics
        assert "mixing.npz" in archive.namelist()

    assert client.delete(url).status_code == 204
    assert client.get(url).status_code == 404
    assert list(service.data_dir.glob(f"storage/jobs/{job['id']}")) == []


def test_what_only_decoding_shows_fails_the_job_at_once(service):
    broken = np.random.default_rng(0).normal(size=(16000, 2))
    broken[5000, 1] = np.nan
    for samples, code in [(np.zeros((16000, 2)), "silent_input"), (broken, "invalid_samples")]:
        job = post(service.client, wav(samples), headers=WAIT).json()
        error = job["error"]
        assert (job["status"], error["code"], error["status"]) == ("failed", code, 422)
        assert len(service.runner.logged("attempt_started", job_id=job["id"])) == 1
    assert post(service.client, headers=WAIT).json()["status"] == "succeeded"


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_printed_curl_line_works(embedded):
    command = shlex.split(embedded.api.logged("api_listening")[0]["example"])
    reply = subprocess.run([*command, "--noproxy", "*"], capture_output=True, check=True)
    assert len(json.loads(reply.stdout)["sources"]) == 3


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")
def test_only_the_worker_loads_numba(service):
    def loaded(pid):
        maps = Path(f"/proc/{pid}/maps").read_text()
        return {package for package in ("numba", "llvmlite") if f"/{package}/" in maps}

    for fields in [*({"method": method} for method in METHODS), {"sources": "auto"}]:
        admitted = post(service.client, **fields)
        assert admitted.status_code == 202
        service.client.delete(admitted.headers["location"])
    assert post(service.client, headers=WAIT).json()["status"] == "succeeded"
    assert loaded(service.runner.logged("worker_ready")[-1]["pid"]) == {"numba", "llvmlite"}
    assert loaded(service.api.popen.pid) == set()


def refusal(folder, *arguments, status=1):
    env = environment(data_dir=folder)
    run = subprocess.run(
        [UNMINGLE, *arguments], env=env, capture_output=True, text=True, timeout=60
    )
    assert run.returncode == status
    (line,) = run.stderr.splitlines()
    return line


def test_a_command_that_cannot_start_says_why_in_one_line(embedded, tmp_path):
    taken = str(embedded.client.base_url.port)
    assert "address_unavailable" in refusal(tmp_path, "serve", "--port", taken)
    assert "address_not_allowed" in refusal(tmp_path, "serve", "--host", "0.0.0.0", "--port", taken)
    assert "UNMINGLE_BROKER_URL" in refusal(tmp_path, "worker", status=2)
