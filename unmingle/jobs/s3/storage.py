"""The Storage protocol on a bucket.

The parts of a killed writer's multipart upload keep its audio in the bucket unseen. MinIO finds
such an upload only by its exact key, so an empty object, `KEY.partial`, marks each one meanwhile.
"""

import io
import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

from boto3.s3.transfer import TransferConfig

from unmingle.jobs.logs import event
from unmingle.jobs.probe import probe
from unmingle.jobs.s3.bucket import Bucket
from unmingle.jobs.s3.errors import as_os_errors
from unmingle.jobs.s3.fullness import detect_full_server
from unmingle.jobs.s3.reader import ObjectReader
from unmingle.jobs.storage import chunks_of

logger = logging.getLogger(__name__)

PART_BYTES = 8 * 2**20

_MARKER = ".partial"
_DELETES_AT_ONCE = 8

_TRANSFER = TransferConfig(
    multipart_threshold=PART_BYTES,
    multipart_chunksize=PART_BYTES,
    max_concurrency=2,
    preferred_transfer_client="classic",  # The other would bring a second client.
)
_TRANSFER.max_in_memory_upload_chunks = 2


class S3Storage:
    def __init__(self, bucket: Bucket) -> None:
        """Raises OSError unless the bucket can be written to, listed and deleted from."""
        self._bucket = bucket.name
        self._root = f"{bucket.prefix}/".lstrip("/")
        self._client = bucket.client()
        self._warned_of_uploads = False
        detect_full_server(self._client, bucket.name)
        probe(self, b"")  # SeaweedFS takes an empty object at once, even when it is full.

    def write(self, key: str, stream: BinaryIO) -> None:
        start = stream.tell()
        size = stream.seek(0, os.SEEK_END) - start
        stream.seek(start)
        if size < PART_BYTES:
            self._request("put_object", key, Body=stream.read(size))
        else:
            self._write_parts(key, stream)

    def create(self, key: str, content: bytes) -> None:
        with suppress(FileExistsError):
            self._request("put_object", key, Body=content, IfNoneMatch="*")

    def open(self, key: str) -> BinaryIO:
        return self._open(key, self.size(key))

    def read(self, key: str, span: range) -> Iterator[bytes]:
        with self._open(key, span.stop) as stream:
            yield from chunks_of(stream, span)

    def _open(self, key: str, stop: int) -> BinaryIO:
        return io.BufferedReader(ObjectReader(partial(self._request, "get_object", key), stop))

    def size(self, key: str) -> int:
        return int(self._request("head_object", key)["ContentLength"])

    def children(self, prefix: str) -> list[str]:
        start, names = self._below(prefix), set()
        for page in self._pages("list_objects_v2", Prefix=start, Delimiter="/"):
            names |= {each["Prefix"] for each in page.get("CommonPrefixes", [])}
            names |= {each["Key"] for each in page.get("Contents", [])}
        return sorted({name.removeprefix(start).rstrip("/") for name in names - {start}})

    def keys(self, prefix: str) -> list[str]:
        pages = self._pages("list_objects_v2", Prefix=self._below(prefix))
        keys = (each["Key"] for page in pages for each in page.get("Contents", []))
        # A key that ends in a slash is some tool's stand-in for a folder.
        return sorted(key.removeprefix(self._root) for key in keys if not key.endswith("/"))

    def remove(self, prefix: str) -> None:
        """Objects go first, so that no trouble with uploads keeps them. Markers go last."""
        keys = self.keys(prefix)
        markers = [key for key in keys if key.endswith(_MARKER)]
        self._delete([key for key in keys if not key.endswith(_MARKER)])
        for name in [f"{prefix}/", *(marker.removesuffix(_MARKER) for marker in markers)]:
            self._abort_uploads(name)
        self._delete(markers)

    def unfinished_uploads(self, start: str = "") -> list[dict[str, str]]:
        """The multipart uploads, neither completed nor aborted, whose keys start so."""
        start = self._root + start
        pages = list(self._pages("list_multipart_uploads", Prefix=start))
        if "MinIO" in pages[0]["ResponseMetadata"]["HTTPHeaders"].get("server", ""):
            # Given no prefix, it lists those that began since it started, marked or not.
            pages += self._pages("list_multipart_uploads")
        keys = {each["UploadId"]: each["Key"] for page in pages for each in page.get("Uploads", [])}
        return [{"Key": key, "UploadId": id_} for id_, key in keys.items() if key.startswith(start)]

    def _write_parts(self, key: str, stream: BinaryIO) -> None:
        self._abort_uploads(key)  # An earlier try that an outage broke off couldn't.
        self._request("put_object", key + _MARKER)
        try:
            with as_os_errors():
                self._client.upload_fileobj(
                    stream, self._bucket, self._root + key, Config=_TRANSFER
                )
        except BaseException:
            with suppress(OSError):  # Then `remove` will.
                self._abort_uploads(key)
                self._delete([key + _MARKER])
            raise
        self._delete([key + _MARKER])

    def _abort_uploads(self, name: str) -> None:
        """Abort the uploads to a key, or all those below a name that ends in a slash."""
        try:
            for upload in self.unfinished_uploads(name):
                if name.endswith("/") or upload["Key"] == self._root + name:
                    with as_os_errors(), suppress(self._client.exceptions.NoSuchUpload):
                        self._client.abort_multipart_upload(Bucket=self._bucket, **upload)
        except PermissionError as error:
            if not self._warned_of_uploads:
                self._warned_of_uploads = True
                logger.warning(
                    "Parts of broken uploads will stay in the bucket. Allow listing and aborting "
                    "multipart uploads, or add a lifecycle rule that aborts them: %s",
                    error,
                    extra=event("multipart_abort_denied"),
                )

    def _delete(self, keys: Sequence[str]) -> None:
        """One request a key, as some servers have no bulk delete. A failure spares no other key."""
        with ThreadPoolExecutor(_DELETES_AT_ONCE) as pool:
            requests = [pool.submit(self._request, "delete_object", key) for key in keys]
        for request in requests:
            with suppress(FileNotFoundError):  # Google's answer if another process was quicker.
                request.result()

    def _below(self, prefix: str) -> str:
        return self._root + f"{prefix}/".lstrip("/")

    def _request(self, operation: str, key: str, **parameters: Any) -> Any:
        with as_os_errors():
            send = getattr(self._client, operation)
            return send(Bucket=self._bucket, Key=self._root + key, **parameters)

    def _pages(self, operation: str, **parameters: str) -> Iterator[Any]:
        with as_os_errors():
            paginator = self._client.get_paginator(operation)
            yield from paginator.paginate(Bucket=self._bucket, **parameters)
