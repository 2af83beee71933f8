"""The key that `unmingle.Client` and `--server` send."""

import pytest
from pydantic import SecretStr

import unmingle
from tests.app.commands import run
from tests.jobs.samples import speech, with_settings
from unmingle_app.http.keys import new_key

ENTRY = new_key("ann")
SECRET = ENTRY.removeprefix("ann:")


@pytest.fixture
def url(backend, serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "talk.wav").write_bytes(speech(60))  # More than is sent before a refusal comes.
    return str(serve(with_settings(backend, api_keys=SecretStr(ENTRY))).base_url)


def test_the_key_comes_from_the_argument_or_else_the_environment(url, monkeypatch):
    monkeypatch.setenv("UNMINGLE_API_KEY", "wrong")
    with unmingle.Client(url, SECRET) as client:
        job = client.submit("talk.wav", sources=2)
    monkeypatch.setenv("UNMINGLE_API_KEY", f"{ENTRY}\n")
    with unmingle.Client(url) as client:
        assert client.get(job).status == "queued"


@pytest.mark.parametrize(
    ("key", "in_url", "status"),
    [(f"{SECRET}0", "", 5), (f"{SECRET}\n0", "", 2), ("", f"ann:{SECRET}@", 2)],
    ids=["wrong", "malformed", "in the address"],
)
def test_a_refused_key_is_not_printed(key, in_url, status, url, monkeypatch):
    monkeypatch.setenv("UNMINGLE_API_KEY", key)
    server = url.replace("//", f"//{in_url}")
    result = run("separate", "talk.wav", "--sources", "2", "--out", "out", "--server", server)
    assert result.status == status
    assert "key" in result.err
    assert SECRET not in result.out + result.err
