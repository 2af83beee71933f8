"""The examples of the README and of the Python page, as they are written."""

from pathlib import Path

import pytest
import soundfile

import unmingle
from tests.acceptance.processes import UNMINGLE
from tests.manual import README, ROOT, examples, shell
from unmingle import example

MAKE, CURL, COMMAND = examples(README, "sh")
(PYTHON,) = examples(README, "python")
LIBRARY, CLIENT = examples(ROOT / "docs/python.md", "python")


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    """As much of one as the examples name."""
    monkeypatch.chdir(tmp_path)
    Path("unmingle").mkdir()
    Path("unmingle/example").symlink_to(example.MIXTURE.parent)
    Path(".venv").mkdir()
    Path(".venv/bin").symlink_to(Path(UNMINGLE).parent)


def aimed(text, service):
    assert "http://127.0.0.1:8000" in text
    return text.replace("http://127.0.0.1:8000", str(service.client.base_url).rstrip("/"))


def saved(pattern):
    return [soundfile.read(path)[0] for path in Path().glob(pattern)]


def assert_voices(images):
    assert len(images) == 3
    references = [soundfile.read(path)[0] for path in example.SOURCES]
    assert unmingle.evaluate(references, images).sdr.min() > 12


def test_make_has_the_two_targets():
    planned = shell(f'make() {{ command make --dry-run -C "{ROOT}" "$@"; }}\n{MAKE}')
    assert ".venv/bin/unmingle serve" in planned
    assert ".venv/bin/pytest" in planned


def test_the_curl_session(embedded):
    assert '"timings"' in shell(aimed(CURL, embedded))
    assert_voices(saved("source_*.wav"))


def test_the_command():
    shell(COMMAND)
    assert_voices(saved("voices/source_*.wav"))


def test_the_python_call():
    exec(PYTHON, names := {})
    assert_voices(names["images"])


def test_the_python_page(embedded):
    exec(LIBRARY, {})
    assert_voices(saved("source_*.wav"))
    exec(aimed(CLIENT, embedded), {})
    assert_voices(saved("results/source_*.flac"))
