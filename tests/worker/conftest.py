from tests.jobs.conftest import backend

__all__ = ["backend"]
