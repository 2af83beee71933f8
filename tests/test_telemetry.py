"""onnxruntime's telemetry is off before it loads. A stand-in takes its place, so none can run."""

import os
import subprocess
import sys

import pytest

from tests.manual import ROOT

STAND_IN = """
import os
print("telemetry disabled:", os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
os._exit(0)
"""
EXAMPLE = ROOT / "unmingle/example/mixture.flac"
CALL = f"import soundfile, unmingle; unmingle.separate(*soundfile.read({str(EXAMPLE)!r}))"
COMMAND = "from unmingle_app.cli.main import main; main()"


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", CALL],
        ["-c", COMMAND, "separate", EXAMPLE, "--sources", "3", "--out", "voices"],
        ["-c", "import unmingle_worker.__main__ as worker; worker.warm_up()"],
        ["-c", "import training.refiner.examples"],
    ],
    ids=["python", "command line", "worker", "training"],
)
def test_telemetry_is_disabled_before_onnxruntime_loads(arguments, tmp_path):
    (tmp_path / "onnxruntime.py").write_text(STAND_IN)
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    done = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert "telemetry disabled: 1" in done.stdout, done.stderr
