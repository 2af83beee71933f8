import json
import os
import subprocess

from tests.acceptance.processes import UNMINGLE, Installation
from tests.jobs.samples import post, speech


def test_a_service_with_a_made_key_logs_json_and_keeps_the_key_nowhere(tmp_path):
    entry = subprocess.check_output([UNMINGLE, "key", "ann"], text=True).strip()
    secret = entry.removeprefix("ann:")
    with Installation(tmp_path, api_keys=entry, worker_niceness=1) as service:
        client = service.start("embedded").client
        assert post(client).status_code == 401
        headers = {"authorization": f"Bearer {secret}", "prefer": "wait=60"}
        job = post(client, speech(0.5), headers=headers).json()
        assert job["status"] == "succeeded"
        (worker,) = (line["pid"] for line in service.api.logged("worker_ready"))
        assert os.getpriority(os.PRIO_PROCESS, worker) == min(os.nice(0) + 1, 19)

    lines = [json.loads(line) for line in service.api.log.read_text().splitlines()]
    speakers = {line["pid"] for line in lines if line.get("job_id") == job["id"]}
    assert speakers == {service.api.popen.pid, worker}
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert not any(secret.encode() in path.read_bytes() for path in files)
