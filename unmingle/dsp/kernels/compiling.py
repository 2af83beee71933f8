"""How kernels are compiled, and where the machine code is kept between runs."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the GIL, kernels run side by side in a thread pool and a lease is renewed meanwhile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"arcp", "contract", "reassoc"}}


def _cache_folder() -> str:
    """numba notices a change to a kernel's own file only, so this package names the folder."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("unmingle")
    return str(Path(root, f"kernels-{hashlib.sha256(sources).hexdigest()[:12]}"))


_CACHE_FOLDER = _cache_folder()


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, and keep the result if there is anywhere to write."""
    compiled = numba.njit(**_OPTIONS)(function)
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        compiled.enable_caching()
    except RuntimeError:
        pass  # Every folder is read-only, so each process compiles for itself.
    finally:
        numba.config.CACHE_DIR = others
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A piece of a kernel, compiled into each kernel that calls it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**_OPTIONS, **options)(function))
