"""The wheel, installed outside the checkout with nothing but the dependencies that it declares.

Those, and the compiled kernels, are borrowed from this environment to save minutes.
"""

import io
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

import httpx
import numpy as np
import pytest
import soundfile
from hatchling.builders.wheel import WheelBuilder
from numba.core.caching import InTreeCacheLocator
from packaging.requirements import Requirement

from tests.acceptance.processes import Process, environment
from unmingle.dsp.kernels.compiling import _CACHE_FOLDER

CHECKOUT = Path(__file__).parents[2]
PACKAGES = ["unmingle", "app/unmingle_app", "worker/unmingle_worker"]

NEW_METHOD = """
import numpy as np
from pydantic import Field

from unmingle.separation.method import BlockResult, Model
from unmingle.separation.spec import MethodSpec


class SplitSpec(MethodSpec):
    split_hz: float = Field(1000, gt=0, description="Where the second source begins.")
    beta: float = Field(0, ge=0, le=0.05)  # Another method has this name, with other bounds.
    later: bool = False

    def build(self):
        return Split(self.split_hz)


class Split(Model):
    columns = None

    def __init__(self, hz):
        self.hz = hz

    def fit(self, excerpts, talkers, **_):
        (bins, channels, _), frequencies = excerpts.spectra.shape, excerpts.frequencies
        self.columns = np.full((bins, channels, 2), channels**-0.5, complex)
        self.masks = np.stack([frequencies < self.hz, frequencies >= self.hz], axis=1)
        return self

    def apply(self, block, times, state, *, progress):
        return BlockResult(block[:, None] * self.masks[..., None, None])
"""


def files_in(*packages):
    paths = ((each.parent, path) for each in packages for path in each.rglob("*"))
    return {p.relative_to(top) for top, p in paths if p.is_file() and "__pycache__" not in p.parts}


def lend_dependencies(needer, extras, site):
    for need in map(Requirement, needer.requires or []):
        if not need.marker or any(need.marker.evaluate({"extra": e}) for e in {"", *extras}):
            lent = distribution(need.name)
            for name in {file.parts[0] for file in lent.files} - {"..", "__pycache__"}:
                if not (site / name).exists():
                    (site / name).symlink_to(lent.locate_file(name))
            lend_dependencies(lent, need.extras, site)


def lend_kernels(site, cache):
    """numba files machine code under its source's folder, and checks it by the source's hash."""
    place, ours = InTreeCacheLocator.get_suitable_cache_subpath, Path(_CACHE_FOLDER)
    for package in CHECKOUT.glob("unmingle/**/__init__.py"):
        if (compiled := ours / place(package)).exists():
            shutil.copytree(
                compiled, cache / ours.name / place(site / package.relative_to(CHECKOUT))
            )


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A new environment, and its site-packages."""
    home = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(home), versions=["standard"])
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python", "install", "--quiet"]
    subprocess.run([*pip, "--no-index", "--no-deps", "--no-compile", wheel], check=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    [record] = site.glob("unmingle-*.dist-info")
    lend_dependencies(Distribution.at(record), [], site)
    lend_kernels(site, home / "kernels")
    return home, site


def test_every_file_ships_and_each_name_at_the_top_begins_with_unmingle(installed):
    site = installed[1]
    [record] = site.glob("unmingle-*.dist-info")
    tops = {file.parts[0] for file in Distribution.at(record).files} - {"..", record.name}
    assert tops == {"unmingle", "unmingle_app", "unmingle_worker"}
    shipped = {Path(file) for file in Distribution.at(record).files if file.parts[0] in tops}
    assert shipped == files_in(*(CHECKOUT / package for package in PACKAGES))
    assert Path("unmingle/py.typed") in shipped


@pytest.fixture(scope="module")
def served(installed):
    """The service, with one more method, and with a user's own `app` and `worker` on its path."""
    home, site = installed
    separation, own = site / "unmingle/separation", home / "own"
    registry = (separation / "registry.py").read_text()
    listed = registry.replace("_SPECS = {\n", '_SPECS = {\n    "split": "split:SplitSpec",\n')
    (separation / "registry.py").write_text(listed)
    (separation / "methods/split.py").write_text(NEW_METHOD)
    (own / "app").mkdir(parents=True)
    for path in ("app/__init__.py", "worker.py"):
        (own / path).write_text("raise SystemExit('This belongs to another project.')")

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(own)
        patch.setenv("PYTHONPATH", str(own))
        patch.setenv("NUMBA_CACHE_DIR", str(home / "kernels"))
        settings = environment(data_dir=home / "data", worker_niceness=0)
        service = Process([home / "bin/unmingle", "serve", "--port", "0"], home / "log", settings)
    try:
        [url] = service.said(r"is at (http://[\d.:]+)")
        assert service.said(r"audio=@(\S+)")[0].startswith(str(site))
        service.said('"message": "Ready"')
        with httpx.Client(base_url=url, timeout=90, trust_env=False) as client:
            yield client
    finally:
        service.stop()


def separate_example(client, **fields):
    audio = {"audio": client.get("/v1/example").content}
    headers = {"prefer": "wait=60"}
    return client.post("/v1/separations", files=audio, data=fields, headers=headers).json()


def test_it_shows_the_page_and_separates_the_example(served):
    for page in ["/", "/docs"]:
        assert served.get(page).headers["content-type"].startswith("text/html")
    job = separate_example(served, sources="auto")
    assert (job["status"], len(job["sources"])) == ("succeeded", 3)


def test_a_method_added_by_one_file_and_one_line_runs_with_its_own_setting(served):
    assert served.get("/v1/capabilities").json()["methods"]["split"]["split_hz"] == 1000
    assert separate_example(served, sources=2, method="split", split_hz=0)["status"] == 422
    assert separate_example(served, sources=2, method="split", beta=1)["status"] == 422
    assert separate_example(served, sources=2, method="ssdc", beta=0.01)["status"] == 422
    job = separate_example(served, sources=2, method="split", split_hz=2000, beta=0.01, later=True)
    assert (job["status"], job["options"]["split_hz"]) == ("succeeded", 2000)
    shares_below = []
    for source in job["sources"]:
        samples, rate = soundfile.read(io.BytesIO(served.get(source["url"]).content))
        powers = np.abs(np.fft.rfft(samples, axis=0)) ** 2
        shares_below.append(powers[: 2000 * len(samples) // rate].sum() / powers.sum())
    assert shares_below == pytest.approx([1, 0], abs=0.01)
