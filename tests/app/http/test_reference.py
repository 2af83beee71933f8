"""The API's description: OpenAPI, its viewer, and the examples in the manual."""

import json
import re
import subprocess
import threading
from pathlib import Path

import jsonschema_rs
from pydantic import SecretStr

from tests.jobs.samples import post, speech, with_settings
from unmingle.jobs.periodic import run_periodically
from unmingle_app.http.keys import new_key
from unmingle_worker.attempt import run_next

MANUAL = Path(__file__).parents[3] / "docs" / "http.md"


def test_everything_is_described_and_every_field_has_a_valid_example(client):
    document = client.get("/openapi.json").json()
    for operations in document["paths"].values():
        for operation in operations.values():
            assert operation["description"]
            assert all(each["description"] for each in operation.get("parameters", []))
            assert "Successful Response" not in json.dumps(operation["responses"])

    components = document["components"]
    form = document["paths"]["/v1/separations"]["post"]["requestBody"]["content"]
    for schema in [*components["schemas"].values(), form["multipart/form-data"]["schema"]]:
        fields = list(schema.get("properties", {}).values())
        for each in [schema, *fields]:
            assert each.get("description"), each
            for example in each.get("examples", []):
                jsonschema_rs.validate({**each, "components": components}, example)
        assert all(field.get("examples") for field in fields), schema["title"]


def test_the_form_is_accepted_as_a_viewer_fills_it_in(client):
    body = client.get("/openapi.json").json()["paths"]["/v1/separations"]["post"]["requestBody"]
    fields = body["content"]["multipart/form-data"]["schema"]["properties"]
    examples = {name: field["examples"][0] for name, field in fields.items() if name != "audio"}
    assert examples["window_ms"] == ""
    assert post(client, **examples).status_code == 202


def test_the_viewer_needs_no_key_and_no_other_host(backend, serve):
    client = serve(with_settings(backend, api_keys=SecretStr(new_key("ann"))))
    page = client.get("/docs")
    assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]
    paths = re.findall(r'(?:src|href)="(?!data:)(.*?)"', page.text)
    assert len(paths) == 3
    for path in paths:
        assert path.startswith("/docs/")
        assert client.get(path).status_code == 200


def test_the_examples_in_the_manual_run(backend, client, tmp_path):
    text = MANUAL.read_text().replace("http://127.0.0.1:8000", str(client.base_url).rstrip("/"))
    strict = 'set -eo pipefail; curl() { command curl --fail --noproxy "*" "$@"; }\n'
    script = strict + "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    (tmp_path / "meeting.wav").write_bytes(speech())
    with run_periodically("run jobs", lambda: run_next(backend, threading.Event()), 0.05):
        run = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r'data: .*"status":"succeeded"', run.stdout)
    assert (tmp_path / "meeting-source_1.wav").read_bytes().startswith(b"RIFF")
    assert (tmp_path / "meeting-preview_mixture.mp3").stat().st_size > 8000
    assert client.get("/v1/separations").json()["items"] == []

    *_, refusal = re.findall(r"```json\n(.*?)```", text, re.DOTALL)
    assert client.get(f"/v1/separations/{'0' * 32}").json() == json.loads(refusal)
