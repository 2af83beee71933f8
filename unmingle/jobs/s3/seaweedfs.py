"""Telling a full SeaweedFS from one that is partly down. Both answer a write with a plain 500."""

import errno
import re
from contextlib import closing
from http import HTTPStatus
from typing import Any

from unmingle.jobs.s3.errors import as_os_errors

_CAPACITY_KEY = ".system-d26a9498-cb7c-4a87-a44a-8ae204f5ba6c/capacity.xml"
"""A virtual object of the Smart Object Storage API. Its `Available` ignores the disks' room."""


def detect_full_volumes(client: Any, bucket: str) -> None:
    """Make a write raise ENOSPC if it gets a 500 though the servers were up before and after."""

    def after_try(response: Any, request_dict: dict[str, Any], **_: Any) -> None:
        tries = request_dict["context"]
        was_up = tries.get("seaweedfs_up")
        tries["seaweedfs_up"] = response and _is_fault(response[0]) and _is_up(client, bucket)
        if was_up and tries["seaweedfs_up"]:
            raise OSError(errno.ENOSPC, "SeaweedFS is up, but has no volume that takes the data.")

    for operation in ("PutObject", "UploadPart"):
        client.meta.events.register(f"needs-retry.s3.{operation}", after_try)


def _is_fault(response: Any) -> bool:
    server: str = response.headers.get("server", "")
    return "SeaweedFS" in server and response.status_code == HTTPStatus.INTERNAL_SERVER_ERROR


def _is_up(client: Any, bucket: str) -> bool:
    """The capacity is 0 unless the master answers, and knows a volume server."""
    try:
        with as_os_errors():
            response = client.get_object(Bucket=bucket, Key=_CAPACITY_KEY)
            with closing(response["Body"]) as body:
                return re.search(rb"<Capacity>[1-9]", body.read()) is not None
    except OSError:
        return False
