"""A loopback proxy before a real S3 server, to record requests and to spoil some of them."""

import ssl
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers import HOST


@dataclass(frozen=True)
class Refusal:
    status: int = 403
    code: str = "AccessDenied"
    server: str = "proxy"
    message: str = ""


@dataclass(frozen=True)
class Cut:
    """Hang up after so many bytes of the answer's body."""

    after: int


class Proxy(ThreadingHTTPServer):
    """`rule` gets each request, and gives a Refusal, a Cut, or a false value to let it through."""

    def __init__(self, server):
        super().__init__((HOST, 0), _Request)
        self.behind = server
        self.requests = []
        self.rule = lambda request: None
        self.endpoint = f"http://{HOST}:{self.server_port}"

    def new_storage(self):
        return self.behind.new_storage().replace(self.behind.endpoint, self.endpoint)

    def sent(self, method, part=""):
        return [each for each in self.requests if each.command == method and part in each.path]


@contextmanager
def proxying(server, certificate=None):
    with Proxy(server) as proxy:
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            certificate.configure_cert(context)
            proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
            proxy.endpoint = proxy.endpoint.replace("http", "https")
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # For `Expect: 100-continue`.

    def relay(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(self)
        verdict = self.server.rule(self)
        if isinstance(verdict, Refusal):
            fields = f"<Code>{verdict.code}</Code><Message>{verdict.message}</Message>"
            body = f"<Error>{fields}</Error>".encode()
            status, headers = (
                verdict.status,
                {"Content-Length": len(body), "Server": verdict.server},
            )
        else:
            with closing(HTTPConnection(HOST, self.server.behind.port)) as connection:
                connection.request(self.command, self.path, self.body, dict(self.headers))
                answer = connection.getresponse()
                status, headers, body = answer.status, dict(answer.headers), answer.read()
        self.send_response_only(status)
        for name, value in (headers | {"Connection": "close"}).items():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        with suppress(OSError):  # A reader may leave early.
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body[: verdict.after] if isinstance(verdict, Cut) else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay
