"""API keys, and the session tokens that stand for them in a browser.

Only a key's SHA-256 is kept. Keys are long and random, so a slow hash would add nothing.
"""

import hmac
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Self

from pydantic import SecretStr

from unmingle.base.errors import UnmingleError
from unmingle.jobs.record import OWNER_PATTERN

MIN_LENGTH = 32
MIN_DISTINCT = 8
SESSION_SECONDS = 12 * 3600

HOW_TO_MAKE = "Make a key with `unmingle key OWNER`, and put what it prints in UNMINGLE_API_KEYS."


def new_key(owner: str, secret: str | None = None) -> str:
    """An entry for UNMINGLE_API_KEYS, with 256 random bits. Or one with another `secret`."""
    if not re.fullmatch(OWNER_PATTERN, owner):
        raise UnmingleError("invalid_option", "An owner is 1 to 64 letters, digits or _.@-")
    return f"{owner}:{secret or secrets.token_hex(32)}"


@dataclass(frozen=True)
class Key:
    owner: str
    digest: bytes = field(repr=False)

    def new_token(self) -> str:
        """A session's token. Any process with this key can check it, and it reveals no key."""
        return self.signed(secrets.token_hex(16))

    def signed(self, nonce: str) -> str:
        mac = hmac.digest(self.digest, f"session:{self.owner}:{nonce}".encode(), "sha256")
        return f"{nonce}.{mac.hex()}"


@dataclass(frozen=True)
class Keyring:
    """The keys of a service. It is false when there are none."""

    keys: tuple[Key, ...]

    @classmethod
    def parse(cls, setting: SecretStr | None) -> Self:
        """Read `owner:secret` pairs. A refusal gives an entry's position, and none of its text."""
        keys: list[Key] = []
        entries = [] if setting is None else setting.get_secret_value().split(",")
        for position, entry in enumerate(entries, 1):
            # A secret has the characters that RFC 6750 allows in a bearer token.
            pair = re.fullmatch(rf"({OWNER_PATTERN}):([A-Za-z0-9._~+/-]+=*)", entry.strip())
            if pair is None:
                raise _refusal(position, "is not of the form owner:secret")
            owner, secret = pair.groups()
            if len(secret) < MIN_LENGTH or len(set(secret)) < MIN_DISTINCT:
                raise _refusal(position, f"is weak: a secret needs {MIN_LENGTH} random characters")
            if any(key.digest == _digest(secret) for key in keys):
                raise _refusal(position, "repeats an earlier secret")
            keys.append(Key(owner, _digest(secret)))
        return cls(tuple(keys))

    def __bool__(self) -> bool:
        return bool(self.keys)

    def by_secret(self, secret: str) -> Key | None:
        return self._matching(_digest(secret), lambda key: key.digest)

    def by_token(self, token: str) -> Key | None:
        """The key that signed a token, unless it is withdrawn. The session may have ended."""
        nonce = token.partition(".")[0]
        return self._matching(token.encode(), lambda key: key.signed(nonce).encode())

    def _matching(self, given: bytes, expected: Callable[[Key], bytes]) -> Key | None:
        """Compares with every key, each in constant time, so that timing tells nothing."""
        matches = [key for key in self.keys if hmac.compare_digest(given, expected(key))]
        return matches[0] if matches else None


def _digest(secret: str) -> bytes:
    return sha256(secret.encode()).digest()


def _refusal(position: int, fault: str) -> UnmingleError:
    return UnmingleError(
        "invalid_setting", f"Entry {position} of UNMINGLE_API_KEYS {fault}. {HOW_TO_MAKE}"
    )
