"""What the command line shows, says and leaves behind, whatever it is asked to do."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import soundfile

from tests.acceptance.processes import until
from tests.app.commands import run, start
from tests.audio.scenes import RATE, true_images
from unmingle.dsp.kernels.first_run import NOTICE

SEPARATE = "separate", "--out", "out", "--sources", "2"


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("mix.wav", true_images(8000).sum(axis=0), RATE)
    Path("text.wav").write_text("no audio")
    Path("done").mkdir()
    Path("done/source_1.wav").touch()


@pytest.mark.parametrize(
    ("words", "status", "code"),
    [
        (["mix.wav", "--colour"], 2, "usage"),
        (["mix.wav", "--each", "--reference", "mix.wav"], 2, "usage"),
        (["mix.wav", "--seed", "-1"], 2, "invalid_option"),
        (["mix.wav", "--server", "localhost:8000"], 2, "invalid_setting"),
        (["text.wav"], 3, "undecodable_audio"),
        (["two\nlines\x1b[2J.wav"], 3, "unreadable_file"),
        (["done"], 3, "unreadable_file"),
        (["mix.wav", "--out", "done"], 4, "results_exist"),
        (["mix.wav", "--out", "text.wav"], 4, "unwritable_folder"),
    ],
)
def test_a_failure_is_one_line_and_a_status(words, status, code):
    result = run(*SEPARATE, *words)
    assert (result.status, result.out) == (status, "")
    (line,) = result.err.splitlines()
    assert line.endswith(f"({code})")
    assert line.isprintable()
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("cause", "ending"),
    [(OSError(28, "No space left"), "No space left. (system_error)"), (KeyError(1), "_error)")],
)
def test_a_fault_has_a_traceback_only_on_request(cause, ending, monkeypatch):
    def fail(*_, **__):
        raise cause

    monkeypatch.setattr("unmingle.pipeline.files.separate_files", fail)
    result = run(*SEPARATE, "mix.wav")
    assert result.status == 1
    assert [line.endswith(ending) for line in result.err.splitlines()] == [True]
    monkeypatch.setenv("UNMINGLE_TRACEBACK", "1")
    with pytest.raises(type(cause)):
        run(*SEPARATE, "mix.wav")


def test_json_is_all_that_is_printed():
    result = run(*SEPARATE, "mix.wav", "--json")
    assert json.loads(result.out) == {
        "folder": "out",
        "files": ["out/source_1.wav", "out/source_2.wav"],
        "background": "out/background.wav",
        "metrics": json.loads(Path("out/metrics.json").read_text()),
    }


def test_a_pipe_gets_a_row_a_source_and_no_bar(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    out = "[bold]:smile:" + "long" * 30
    result = run(*SEPARATE, "mix.wav", "--out", out)
    rows = result.out.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [
        f"{out}/{each}.wav" for each in ("source_1", "source_2", "background")
    ]
    assert all(line.startswith(("warning: ", NOTICE)) for line in result.err.splitlines())


def test_a_terminal_gets_a_bar_with_the_name_as_it_is():
    Path("mix.wav").rename("[red]a.wav")
    screen, terminal = pty.openpty()
    with start(*SEPARATE, "[red]a.wav", stderr=terminal, env={"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):
            while chunk := stream.read(4096):
                shown += chunk
        assert "out/source_2.wav" in process.stdout.read()
    assert process.returncode == 0
    assert b"[red]a.wav" in shown
    assert b"%" in shown


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing(number):
    soundfile.write("long.wav", true_images(600 * RATE).sum(axis=0), RATE)
    with start(*SEPARATE, "long.wav") as process:
        until(lambda: list(Path().glob("out/.unmingle-*")) or process.poll() is not None)
        process.send_signal(number)
        out, err = process.communicate()
    assert (process.returncode, out) == (-number, "")
    assert err.replace(NOTICE + "\n", "") == "unmingle: Stopped. (interrupted)\n"
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("command", "needed"),
    [([], set()), (["separate"], {"unmingle.schema.options"})],
    ids=["top", "flags"],
)
def test_help_imports_nothing_slow(command, needed):
    with start(*command, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"}) as process:
        out, err = process.communicate()
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "separate" in out
    assert "typer" in imported
    slow = {"av", "celery", "fastapi", "httpx", "numba", "numpy", "scipy", "sqlalchemy"}
    assert imported & {*slow, "rich.console", "unmingle.schema.options"} == needed


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    Path("program.py").write_text(
        "from unmingle.dsp.kernels.first_run import announcing_compilation\n"
        "from unmingle.dsp.kernels.compiling import kernel\n"
        "@kernel\n"
        "def double(x): return 2 * x\n"
        "with announcing_compilation(print): double(1), double(1.0)\n"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "program.py"]
    said = [subprocess.check_output(command, env=env, text=True) for _ in range(2)]
    assert said == [NOTICE + "\n", ""]


def test_ctrl_c_inside_a_callback_from_c_prints_no_traceback():
    script = """
import io, signal, soundfile
from unmingle_app.cli.interrupts import stopping_cleanly

class Interrupted(io.BytesIO):
    def readinto(self, buffer):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
with stopping_cleanly():
    soundfile.info(Interrupted(bytes(100)))
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stderr == "unmingle: Stopped. (interrupted)\n"
    assert ended.returncode == -signal.SIGINT
