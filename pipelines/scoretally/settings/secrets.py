"""Settings that may hold a secret. What is stored or shown of them is their JSON form, which holds none."""

import hashlib
import os
import re
from typing import Annotated

from pydantic import PlainSerializer

from scoretally.errors import InputError
from scoretally.settings.fields import Name

_FINGERPRINT = re.compile(r"\(SQL [0-9a-f]{12}\)")
_TOKEN = re.compile(r"""'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|`[^`]*`|[\w.]+|\S""")
_LOGIN = re.compile(r"[^/:]*:.*@", re.DOTALL)
_HOST_AND_PORT = re.compile(r"[^/:]*:\d+[/?;]")


def fingerprint(sql: str) -> str:
    """What stands for SQL in a store. Spacing and letter case outside quotes do not change it."""
    if _FINGERPRINT.fullmatch(sql):
        return sql
    tokens = (token if token[0] in "'\"" else token.lower() for token in _TOKEN.findall(sql))
    return f"(SQL {hashlib.sha256(' '.join(tokens).encode()).hexdigest()[:12]})"


def without_login(uri: str) -> str:
    """A URI without its `user:password@`, and without its query or properties, which may hold a token."""
    if uri.lower().startswith("jdbc:"):  # each driver has its own places for a password
        return re.sub(r"(?s)^(\w+:\w*).*", r"\1:...", uri)
    if not (match := re.fullmatch(r"(?s)([A-Za-z][\w+.:-]+:/+)(.*)", uri)):
        return uri
    scheme, rest = match.groups()
    # A password may hold any character, so a login runs to the last @ that is not in an option's value.
    place = re.split(r"[?;][\w.-]+=", rest)[0]
    if not _LOGIN.match(place) and _LOGIN.match(rest) and not _HOST_AND_PORT.match(rest):
        place = rest
    if _LOGIN.match(place) or (scheme.lower().startswith("http") and re.match(r"[^/]*@", place)):
        place = place.rpartition("@")[2]
    return scheme + re.split(r"\?|;[\w.-]+=", place)[0]


def from_environment(text: str, setting: str) -> str:
    """The text of a setting, with each `${NAME}` replaced by that variable."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"{setting}: the environment variable {match[1]} is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", look_up, text)


Sql = Annotated[Name, PlainSerializer(fingerprint, when_used="json")]
Uri = Annotated[Name, PlainSerializer(without_login, when_used="json")]
