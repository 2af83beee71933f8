"""Running the command line: in this process where that will do, and else as a program."""

import io
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from tests.acceptance.processes import UNMINGLE, environment
from unmingle_app.cli.main import main


def run(*words):
    out, err = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["unmingle", *map(str, words)]),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    return SimpleNamespace(status=ending.value.code or 0, out=out.getvalue(), err=err.getvalue())


def start(*words, env=None, **streams):
    """Start the program as a shell's foreground job, which heeds Ctrl-C."""
    return subprocess.Popen(
        [UNMINGLE, *map(str, words)],
        env=environment() | (env or {}),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
    )
