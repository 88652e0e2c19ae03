"""Delivery through Apprise. A recipient is shown by its number and its service, never by its URL."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from scoretally.errors import InputError
from scoretally.outputs.notify.message import Message
from scoretally.settings.secrets import from_environment

# Chat services turn these into calls to everyone, even in plain text.
_MENTION = re.compile(r"(?<![\w/])@(?=[\w!&])|@(?=everyone|here)")


@contextmanager
def _unlogged() -> Iterator[None]:
    """Apprise and its HTTP client log pieces of URLs, which would reach the handlers of a notebook or a scheduler."""
    loggers = {log: log.propagate for log in map(logging.getLogger, ("apprise", "urllib3"))}
    for log in loggers:
        log.propagate = False
    try:
        yield
    finally:
        for log, propagates in loggers.items():
            log.propagate = propagates


class Recipient:
    def __init__(self, number: int, url: str) -> None:
        from apprise import Apprise

        setting = f"notify.{number}"
        with _unlogged():
            service = Apprise.instantiate(from_environment(url, setting).strip())
        if service is None:
            raise InputError(f"{setting}: Apprise cannot use this URL; check its scheme, and percent-encode passwords")
        self.name, self._apprise = f"{setting} ({service.service_name})", Apprise(service)

    def send(self, message: Message) -> bool:
        """Whether it was delivered. Declaring it as text makes Apprise escape it for services that take markup."""
        body = _MENTION.sub("@\N{ZERO WIDTH SPACE}", message.body)
        with _unlogged():
            return bool(self._apprise.notify(body, message.title, notify_type=message.kind, body_format="text"))
