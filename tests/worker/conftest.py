from tests.jobs.backends import backend, remote_urls, urls

__all__ = ["backend", "remote_urls", "urls"]
