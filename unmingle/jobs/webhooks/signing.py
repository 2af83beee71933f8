"""The owners' secrets, and the headers that they sign."""

import base64
import re
import secrets
from collections import defaultdict
from datetime import UTC, datetime

from pydantic import SecretStr
from standardwebhooks import Webhook

from unmingle.base.errors import InputError, UnmingleError
from unmingle.jobs.record import OWNER_PATTERN

_HOW_TO_MAKE = "Make one with `unmingle key OWNER --webhook`, for UNMINGLE_WEBHOOK_SECRETS."
_SECRET = r"whsec_(?:[A-Za-z0-9+/]{4}){5,}(?:[A-Za-z0-9+/]{2,3}={0,2})?"


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Signer:
    """An owner may have several secrets while one replaces another. Each then signs."""

    def __init__(self, setting: SecretStr | None) -> None:
        """A refusal gives an entry's position, and none of its text."""
        self._secrets: dict[str, list[Webhook]] = defaultdict(list)
        for position, entry in enumerate(
            setting.get_secret_value().split(",") if setting else [], 1
        ):
            if not (pair := re.fullmatch(rf"({OWNER_PATTERN}):({_SECRET})", entry.strip())):
                raise UnmingleError(
                    "invalid_setting",
                    f"Entry {position} of UNMINGLE_WEBHOOK_SECRETS is not of the form "
                    f"owner:whsec_..., with 20 or more characters of base64. {_HOW_TO_MAKE}",
                )
            self._secrets[pair[1]].append(Webhook(pair[2]))

    def check(self, owner: str) -> None:
        if owner not in self._secrets:
            detail = f"The service has no secret to sign your webhooks with. {_HOW_TO_MAKE}"
            raise InputError("no_webhook_secret", detail)

    def headers(self, owner: str, webhook_id: str, body: str) -> dict[str, str]:
        """Raises InputError if the owner has no secret."""
        self.check(owner)
        now = datetime.now(UTC)
        signatures = (each.sign(webhook_id, now, body) for each in self._secrets[owner])
        return {
            "Content-Type": "application/json",
            "webhook-id": webhook_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
        }
