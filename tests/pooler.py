"""A real PgBouncer on loopback, which lends a connection for one transaction at a time."""

import os
import shutil

import psycopg

from tests.servers import HOST, Server


class PgBouncer(Server):
    """It has two connections to each database, and uses them in turn."""

    name = "pgbouncer"

    def __init__(self, postgres):
        super().__init__()
        self._postgres = postgres
        (self.folder / "pgbouncer.ini").write_text(f"""
[databases]
* = host={HOST} port={postgres.port} user=unmingle
[pgbouncer]
listen_addr = {HOST}
listen_port = {self.port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
""")
        if os.geteuid() == 0:  # PgBouncer refuses to run as root.
            for path in (self.folder, self.folder / "pgbouncer.ini"):
                shutil.chown(path, "nobody")
            self._options = {"user": "nobody", "group": 65534, "extra_groups": []}

    @property
    def url(self):
        return self._through(self._postgres.url)

    def new_database(self):
        return self._through(self._postgres.new_database())

    def _through(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def _command(self):
        return [self.program, "pgbouncer.ini"]

    def _probe(self):
        psycopg.connect(self.url, connect_timeout=5).close()
