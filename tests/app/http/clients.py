"""What the tests of the API ask with, down to a bare socket for clients that misbehave."""

import socket


def problem(reply):
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == reply.status_code
    assert reply.json()["detail"]
    return reply.status_code, reply.json()["code"]


def connect(client, first_bytes=b""):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 20)
    connection.sendall(first_bytes)
    return connection


def head(request, *headers):
    return "\r\n".join([f"{request} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def upload_head(length, *headers):
    form = "Content-Type: multipart/form-data; boundary=b"
    return head("POST /v1/separations", form, f"Content-Length: {length}", *headers)


def status_of(connection):
    return int(connection.recv(4096).split()[1])
