"""The bucket that a URL names, and a client for it. What the URL says beats any AWS setting."""

import re
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError
from botocore.session import Session

from unmingle.base.errors import UnmingleError

_DEFAULT_REGION = "us-east-1"

_CONFIG = Config(
    connect_timeout=5,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=128,
    signature_version="s3v4",
    s3={"addressing_style": "path"},
    defaults_mode="legacy",  # `auto` would ask the cloud's metadata service for the region.
    # Many servers other than Amazon's refuse or garble the newer checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_EXACT_ENDPOINT = Config(
    use_fips_endpoint=False,
    use_dualstack_endpoint=False,
    s3={
        "addressing_style": "path",
        "use_accelerate_endpoint": False,
        "use_dualstack_endpoint": False,
    },
)


@dataclass(frozen=True)
class Bucket:
    """What `s3://KEY:SECRET@BUCKET/PREFIX?endpoint=URL&region=NAME&ca_bundle=FILE` says."""

    name: str
    prefix: str = ""
    endpoint: str | None = None
    region: str | None = None
    ca_bundle: str | None = None
    access_key: str | None = None
    secret_key: str | None = field(default=None, repr=False)

    @classmethod
    def from_url(cls, url: str) -> Self:
        with suppress(ValueError):
            parts = urlsplit(url)
            query = dict(parse_qsl(parts.query))
            endpoint = query.pop("endpoint", None)
            region, ca_bundle = query.pop("region", None), query.pop("ca_bundle", None)
            plausible = endpoint is None or re.fullmatch(r"https?://[^\s@]+", endpoint)
            if parts.hostname and plausible and not query:
                where = parts.hostname, unquote(parts.path).strip("/"), endpoint, region, ca_bundle
                if parts.username and parts.password:
                    return cls(*where, unquote(parts.username), unquote(parts.password))
                if "@" not in url and ":" not in parts.netloc:  # Or else they are garbled keys.
                    return cls(*where)
        raise UnmingleError(
            "invalid_setting",
            "UNMINGLE_STORAGE_URL must be s3://BUCKET/PREFIX, or s3://KEY:SECRET@BUCKET/PREFIX "
            "with the secret percent-encoded, and may add "
            "?endpoint=https://HOST:PORT&region=NAME&ca_bundle=FILE.",
        )

    def client(self) -> Any:
        """A boto3 client. Without keys in the URL, it has those of AWS's credential chain."""
        try:
            session = _session_without_settings() if self.access_key else Session()
            region = self.region or session.get_config_variable("region") or _DEFAULT_REGION
            ca_bundle = self.ca_bundle or session.get_config_variable("ca_bundle")
            return boto3.Session(botocore_session=session).client(
                "s3",
                endpoint_url=self.endpoint,
                region_name=region,
                aws_access_key_id=self.access_key,
                aws_secret_access_key=self.secret_key,
                # botocore's default is a list of its own, without the CAs that this host trusts.
                verify=ca_bundle or ssl.get_default_verify_paths().cafile,
                config=_CONFIG.merge(_EXACT_ENDPOINT) if self.endpoint else _CONFIG,
            )
        except (BotoCoreError, ValueError) as error:
            detail = f"UNMINGLE_STORAGE_URL can't be used: {error}"
            raise UnmingleError("invalid_setting", detail) from error


def _session_without_settings() -> Session:
    """A session that reads no profile and no file of AWS's, which may be meant for other keys."""
    unread = {
        name: (None, None, default, convert)
        for name, (_, _, default, convert) in Session.SESSION_VARIABLES.items()
        if name not in ("ca_bundle", "ignore_configured_endpoint_urls")
    }
    absent = dict.fromkeys(["config_file", "credentials_file"], (None, None, "", None))
    return Session(unread | absent)
