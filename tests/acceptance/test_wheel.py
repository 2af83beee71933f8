"""The wheel, installed outside the checkout with nothing but the dependencies that it declares.

Those, and the compiled kernels, are borrowed from this environment to save minutes.
"""

import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

import httpx
import pytest
from hatchling.builders.wheel import WheelBuilder
from numba.core.caching import InTreeCacheLocator
from packaging.requirements import Requirement

from tests.acceptance.processes import Process, environment
from unmingle.dsp.kernels.compiling import _CACHE_FOLDER

CHECKOUT = Path(__file__).parents[2]
PACKAGES = ["unmingle", "app/unmingle_app", "worker/unmingle_worker"]


def files_in(root):
    paths = (path for package in PACKAGES for path in (root / package).rglob("*"))
    return {p.relative_to(root) for p in paths if p.is_file() and "__pycache__" not in p.parts}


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


def test_every_file_of_the_packages_ships(installed):
    shipped = files_in(installed[1])
    assert shipped == files_in(CHECKOUT)
    assert Path("unmingle/py.typed") in shipped


def test_it_shows_the_page_and_separates_the_example(installed, monkeypatch):
    home, site = installed
    monkeypatch.chdir(home)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(home / "kernels"))
    settings = environment(data_dir=home / "data", worker_niceness=0)
    service = Process([home / "bin" / "unmingle", "serve", "--port", "0"], home / "log", settings)
    try:
        [url] = service.said(r"is at (http://[\d.:]+)")
        assert service.said(r"audio=@(\S+)")[0].startswith(str(site))
        with httpx.Client(base_url=url, timeout=90, trust_env=False) as client:
            for page in ["/", "/docs"]:
                assert client.get(page).headers["content-type"].startswith("text/html")
            service.said('"message": "Ready"')
            job = client.post(
                "/v1/separations",
                files={"audio": client.get("/v1/example").content},
                data={"sources": "auto"},
                headers={"prefer": "wait=60"},
            ).json()
            assert (job["status"], len(job["sources"])) == ("succeeded", 3)
    finally:
        service.stop()
