"""Separates overlapping voices in recordings made with two or more microphones.

The names listed in `__init__.pyi` load on first use, so importing the package loads no numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
