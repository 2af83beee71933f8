"""Failing as files do, so that callers needn't know which storage they have."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from urllib3.exceptions import HTTPError

_BY_CODE = {
    "NoSuchKey": errno.ENOENT,
    "404": errno.ENOENT,  # The answer to a HEAD has no body, and so no code.
    "PreconditionFailed": errno.EEXIST,
    "ConditionalRequestConflict": errno.EEXIST,  # Amazon's, when a rival's write overlaps.
    "QuotaExceeded": errno.EDQUOT,  # Ceph's
    "XMinioAdminBucketQuotaExceeded": errno.EDQUOT,
    "IncompleteBody": errno.EIO,
    "NoSuchUpload": errno.EIO,
    "RequestTimeout": errno.EIO,
}
_BY_STATUS: dict[int, int] = {
    HTTPStatus.REQUEST_TIMEOUT: errno.EIO,
    HTTPStatus.CONFLICT: errno.EIO,
    HTTPStatus.TOO_MANY_REQUESTS: errno.EIO,
    HTTPStatus.NOT_IMPLEMENTED: errno.EACCES,
    HTTPStatus.INSUFFICIENT_STORAGE: errno.ENOSPC,
}


@contextmanager
def as_os_errors() -> Iterator[None]:
    """A request that the server won't serve is a PermissionError. One that it can't now is EIO."""
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        by_class = errno.EACCES if 300 <= status < 500 else errno.EIO
        number = _BY_CODE.get(code) or _BY_STATUS.get(status, by_class)
        if "no space left on device" in str(error):  # MinIO's InternalError gives its cause.
            number = errno.ENOSPC
        raise OSError(number, str(error)) from error
    except NoCredentialsError as error:
        detail = "No S3 keys were found in UNMINGLE_STORAGE_URL, AWS's settings or a role."
        raise OSError(errno.EACCES, detail) from error
    except (BotoCoreError, HTTPError) as error:
        raise OSError(errno.EIO, str(error)) from error
