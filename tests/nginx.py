"""A real nginx on loopback, with the configuration that the manual gives."""

import socket
import subprocess

from tests.manual import ROOT, examples
from tests.servers import HOST, Server, program

# One process, which writes only in its own folder. Debian's nginx.conf turns gzip on too.
_FRAME = """
daemon off;
master_process off;
pid pid;
events {}
http {
    access_log off;
    gzip on;
    client_body_temp_path spool;
    proxy_temp_path spool;
    fastcgi_temp_path spool;
    scgi_temp_path spool;
    uwsgi_temp_path spool;
    include site.conf;
}
"""


class Nginx(Server):
    """In front of the API at `api_port`, with a self-signed certificate."""

    name = "nginx"

    def __init__(self, api_port):
        super().__init__()
        self.origin = f"https://{HOST}:{self.port}"
        self.certificate = self.folder / "unmingle.crt"
        request = "req -x509 -newkey rsa:2048 -nodes -keyout unmingle.key -out unmingle.crt"
        names = ["-subj", "/CN=unmingle", "-addext", f"subjectAltName=IP:{HOST}"]
        openssl = [program("openssl"), *request.split(), *names]
        subprocess.run(openssl, cwd=self.folder, check=True, capture_output=True)

        (site,) = examples(ROOT / "docs/access.md", "nginx")
        for documented, ours in {
            "127.0.0.1:8000": f"{HOST}:{api_port}",
            "listen 443": f"listen {HOST}:{self.port}",
            "/etc/nginx/tls": str(self.folder),
        }.items():
            assert documented in site
            site = site.replace(documented, ours)
        (self.folder / "site.conf").write_text(site)
        (self.folder / "nginx.conf").write_text(_FRAME)

    def _command(self):
        return [self.program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def _probe(self):
        socket.create_connection((HOST, self.port)).close()
