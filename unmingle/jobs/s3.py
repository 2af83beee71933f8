"""Storage in an S3 bucket.

obstore moves the bytes. It can neither list nor abort multipart uploads, whose parts would keep a
killed writer's audio in the bucket unseen, so botocore does that.
"""

import errno
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO, Self
from urllib.parse import parse_qsl, unquote, urlsplit

import obstore
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from unmingle.errors import UnmingleError

if TYPE_CHECKING:
    from obstore.store import S3Config

PART_BYTES = 8 * 2**20
"""S3 takes 10,000 parts, so an object may have 78 GiB."""

READ_BYTES = 2**20

CONNECT_SECONDS = 2
REQUEST_SECONDS = 30
RETRIES = 3

# S3 has no one answer for it: RFC 4918's status, which MinIO sends, or Ceph's code.
_FULL = re.compile("507 Insufficient Storage|QuotaExceeded")


@dataclass(frozen=True)
class Bucket:
    """What `s3://KEY:SECRET@BUCKET/PREFIX?endpoint=URL&region=NAME` says."""

    name: str
    prefix: str
    endpoint: str | None
    region: str
    access_key: str
    secret_key: str = field(repr=False)

    @classmethod
    def from_url(cls, url: str) -> Self:
        with suppress(ValueError):
            parts = urlsplit(url)
            query = dict(parse_qsl(parts.query))
            endpoint, region = query.pop("endpoint", None), query.pop("region", "us-east-1")
            plausible = endpoint is None or re.fullmatch(r"https?://[^\s@]+", endpoint)
            if parts.hostname and parts.username and parts.password and plausible and not query:
                keys = unquote(parts.username), unquote(parts.password)
                return cls(parts.hostname, unquote(parts.path).strip("/"), endpoint, region, *keys)
        raise UnmingleError(
            "invalid_setting",
            "UNMINGLE_STORAGE_URL must be s3://KEY:SECRET@BUCKET/PREFIX, with the secret "
            "percent-encoded, and may add ?endpoint=https://HOST:PORT&region=NAME.",
        )


class S3Storage:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket
        # With keys given, neither library looks for a cloud's metadata service.
        config: S3Config = {
            "access_key_id": bucket.access_key,
            "secret_access_key": bucket.secret_key,
            "region": bucket.region,
        }
        if bucket.endpoint:
            config["endpoint"] = bucket.endpoint
        self._store = S3Store(
            bucket.name,
            prefix=bucket.prefix or None,
            config=config,
            client_options={
                "allow_http": True,
                "connect_timeout": timedelta(seconds=CONNECT_SECONDS),
                "timeout": timedelta(seconds=REQUEST_SECONDS),
            },
            retry_config={
                "max_retries": RETRIES,
                "retry_timeout": timedelta(seconds=REQUEST_SECONDS),
                "backoff": {
                    "init_backoff": timedelta(seconds=0.1),
                    "max_backoff": timedelta(seconds=1),
                    "base": 2,
                },
            },
        )

    def write(self, key: str, stream: BinaryIO) -> None:
        # No `with`: closing the writer publishes the object, so only success may close it.
        writer = obstore.open_writer(self._store, key, buffer_size=PART_BYTES, max_concurrency=2)
        try:
            with _as_os_errors():
                shutil.copyfileobj(stream, writer, READ_BYTES)
                writer.close()
        except BaseException:
            del writer
            with suppress(OSError):  # Then `remove` will.
                self._abort_uploads(key)
            raise

    def create(self, key: str, content: bytes) -> None:
        with _as_os_errors(), suppress(AlreadyExistsError):
            self._store.put(key, content, mode="create")

    def open(self, key: str) -> BinaryIO:
        return io.BufferedReader(_Ranges(self._store, key, self.size(key)), READ_BYTES)

    def size(self, key: str) -> int:
        with _as_os_errors():
            return self._store.head(key)["size"]

    def children(self, prefix: str) -> list[str]:
        with _as_os_errors():
            listing = self._store.list_with_delimiter(prefix or None)
        keys = [*listing["common_prefixes"], *(each["path"] for each in listing["objects"])]
        return sorted(key.rpartition("/")[2] for key in keys)

    def keys(self, prefix: str) -> list[str]:
        with _as_os_errors():
            return sorted(each["path"] for page in self._store.list(prefix) for each in page)

    def remove(self, prefix: str) -> None:
        self._abort_uploads(f"{prefix}/")
        if keys := self.keys(prefix):
            with _as_os_errors():
                self._store.delete(keys)

    def unfinished_uploads(self, start: str = "") -> list[dict[str, str]]:
        """The multipart uploads, neither completed nor aborted, whose keys start so."""
        start = f"{self._bucket.prefix}/{start}".lstrip("/")
        listing = self._client.get_paginator("list_multipart_uploads")
        with _as_os_errors():
            return [
                {"Key": upload["Key"], "UploadId": upload["UploadId"]}
                for page in listing.paginate(Bucket=self._bucket.name, Prefix=start)
                for upload in page.get("Uploads", [])
            ]

    def _abort_uploads(self, start: str) -> None:
        for upload in self.unfinished_uploads(start):
            with _as_os_errors(), suppress(self._client.exceptions.NoSuchUpload):
                self._client.abort_multipart_upload(Bucket=self._bucket.name, **upload)

    @cached_property
    def _client(self) -> Any:
        return Session().create_client(
            "s3",
            region_name=self._bucket.region,
            endpoint_url=self._bucket.endpoint,
            aws_access_key_id=self._bucket.access_key,
            aws_secret_access_key=self._bucket.secret_key,
            config=Config(
                connect_timeout=CONNECT_SECONDS,
                read_timeout=REQUEST_SECONDS,
                retries={"total_max_attempts": 1},
                s3={"addressing_style": "path"},
            ),
        )


class _Ranges(io.RawIOBase):
    """An object as a file. Each read is one ranged request."""

    def __init__(self, store: S3Store, key: str, size: int) -> None:
        self._store, self._key, self._size = store, key, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        length = min(len(buffer), self._size - self._position, PART_BYTES)
        if length <= 0:
            return 0
        with _as_os_errors():
            content = self._store.get_range(self._key, start=self._position, length=length)
        buffer[:length] = memoryview(content)
        self._position += length
        return length

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(READ_BYTES), b""))


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Fail as files do, so that callers needn't know which storage they have."""
    try:
        yield
    except (BaseError, BotoCoreError, ClientError, OSError) as error:
        if isinstance(error, FileNotFoundError) or getattr(error, "errno", None):
            raise
        code = errno.ENOSPC if _FULL.search(str(error)) else errno.EIO
        raise OSError(code, str(error).partition("\n\nDebug source")[0]) from error
