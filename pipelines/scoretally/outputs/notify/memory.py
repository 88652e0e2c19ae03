"""What each recipient has been told, as a document in the store."""

import hashlib
import secrets
from datetime import date
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from scoretally.outputs.verdicts import Verdict, is_allowed
from scoretally.store.store import Store

DOCUMENT = "notified.json"


class Told(BaseModel):
    verdict: str = "pass"  # until a recipient hears otherwise
    passed: bool = True
    period: str | None = None

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        return cls(verdict=verdict.row.verdict, passed=verdict.row.passed, period=verdict.period)

    def is_outdated_by(self, verdict: Verdict) -> bool:
        """Doubt that a gate allows is no news to those who believe that it passes."""
        if is_allowed(verdict.row) and self.passed:
            return False
        return (self.verdict, self.passed) != (verdict.row.verdict, verdict.row.passed)


class Memory(BaseModel):
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    as_of: date | None = None  # the latest night that was named
    told: dict[str, dict[str, Told]] = {}  # by recipient, then by gate

    @classmethod
    def read(cls, store: Store) -> Self:
        try:
            return cls.model_validate(store.read_document(DOCUMENT) or {})
        except ValidationError:
            raise store.damaged(DOCUMENT) from None

    def write(self, store: Store) -> None:
        store.write_document(DOCUMENT, self.model_dump(mode="json"))

    def key_of(self, url: str) -> str:
        """A URL may hold a password, so it is hashed as one."""
        return hashlib.pbkdf2_hmac("sha256", url.encode(), self.salt.encode(), 100_000).hex()[:16]
