"""Schemathesis: requests made from the OpenAPI schema, valid and not, against the real server."""

import subprocess
import sys
import threading
from pathlib import Path

from pydantic import SecretStr

from tests.jobs.samples import CountingQueue, post, with_settings
from unmingle_app.http.keys import new_key
from unmingle_worker.attempt import run_next

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]

# Random ids would meet nothing but 404. DELETE has a job of its own to erase.
CONFIG = """
[parameters]
id = "{finished}"
prefer = "wait=0"

[[operations]]
include-method = "DELETE"
parameters = {{ id = "{spare}" }}
"""


def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(
    backend, serve, tmp_path, monkeypatch
):
    monkeypatch.setattr(CountingQueue, "check", lambda _: None)
    key = new_key("ann")
    client = serve(with_settings(backend, api_keys=SecretStr(key)))
    client.headers["authorization"] = authorization = f"Bearer {key.partition(':')[2]}"
    finished = post(client).json()["id"]
    run_next(backend, threading.Event())
    spare = post(client).json()["id"]
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(finished=finished, spare=spare))

    command = [Path(sys.executable).with_name("schemathesis"), "run"]
    command += [f"{client.base_url}/openapi.json", "--header", f"Authorization: {authorization}"]
    command += ["--checks", ",".join(CHECKS), "--phases", "coverage,fuzzing"]
    command += ["--seed", "0", "--max-examples", "10", "--generation-database", "none"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert client.get(f"/v1/separations/{spare}").status_code == 404
