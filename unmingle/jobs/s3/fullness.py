"""Noticing a full server that doesn't say so.

SeaweedFS answers a write with a plain 500, just as when one of its parts is down. MinIO, if its
disk fills within an object's last block, blames the request with `IncompleteBody`.
"""

import errno
import re
from contextlib import closing
from typing import Any

from unmingle.jobs.s3.errors import as_os_errors

_PAUSE_SECONDS = 0.5
_CAPACITY_KEY = ".system-d26a9498-cb7c-4a87-a44a-8ae204f5ba6c/capacity.xml"
"""A virtual object of the Smart Object Storage API. Its `Available` ignores the disks' room."""


def detect_full_server(client: Any, bucket: str) -> None:
    """Make a write raise ENOSPC if two tries in a row look so. One alone may be a restart's end."""

    def after_try(response: Any, request_dict: dict[str, Any], **_: Any) -> float | None:
        """The pause before a further try, or None to leave that to botocore."""
        context = request_dict["context"]
        looked_full = context.get("looks_full")
        context["looks_full"] = response and _looks_full(client, bucket, *response)
        if not context["looks_full"]:
            return None
        if looked_full:
            raise OSError(errno.ENOSPC, "The S3 server is up, but can't store the data.")
        return _PAUSE_SECONDS

    for operation in ("PutObject", "UploadPart"):
        client.meta.events.register(f"needs-retry.s3.{operation}", after_try)


def _looks_full(client: Any, bucket: str, response: Any, parsed: dict[str, Any]) -> bool:
    server, code = response.headers.get("server", ""), parsed.get("Error", {}).get("Code")
    if "SeaweedFS" in server:
        return code == "InternalError" and _seaweedfs_is_up(client, bucket)
    return "MinIO" in server and code == "IncompleteBody"


def _seaweedfs_is_up(client: Any, bucket: str) -> bool:
    """The capacity is 0 unless the master answers, and knows a volume server."""
    try:
        with as_os_errors():
            response = client.get_object(Bucket=bucket, Key=_CAPACITY_KEY)
            with closing(response["Body"]) as body:
                return re.search(rb"<Capacity>[1-9]", body.read()) is not None
    except OSError:
        return False
