"""Tell people when a stored result's verdicts change. Nothing here needs Spark."""

from collections.abc import Iterable
from datetime import date
from os import PathLike, fspath

from scoretally.errors import InputError, refuse
from scoretally.outputs.notify.memory import Memory, Told
from scoretally.outputs.notify.message import Message, compose
from scoretally.outputs.notify.recipients import Recipient
from scoretally.outputs.verdicts import verdicts_of
from scoretally.result import Gates, Result, load
from scoretally.settings import validated
from scoretally.settings.groups import Delivered
from scoretally.settings.secrets import without_login
from scoretally.store.store import Store

_REPORT = "report.html"


class DeliveryError(RuntimeError):
    """Some recipients were not reached. The next call sends to them, and not again to the others."""


def _report_of(store: Store, uri: str) -> str:
    place = without_login(uri).rstrip("/") if "://" in uri else store.folder.path
    return f"{place}/{_REPORT}" if _REPORT in store.folder.list() else f"`scoretally report {place}` writes it"


def notify(
    store: str | PathLike[str],
    urls: str | Iterable[str],
    gates: Gates = None,
    as_of: date | None = None,
    report_url: str | None = None,
) -> dict[str, Message]:
    """Send each Apprise URL the verdicts that have changed since it was last told, and return what went to whom.

    `gates` and `as_of` are as in `check`. `report_url` is where readers find the report, if not in the store.
    """
    delivered = validated(Delivered, {"notify": urls, "report_url": report_url})
    if not delivered.notify:
        raise InputError("notify: there is nobody to tell; give a config with `notify`, or set SCORETALLY_NOTIFY")
    opened, result = Store.at(fspath(store)), load(store)
    memory = Memory.read(opened)
    # A backfilled night reads today's store, so by its own date a stale feed would seem to have recovered.
    night = as_of and max(as_of, memory.as_of or as_of)
    if not isinstance(result, Result) or not (verdicts := verdicts_of(result, gates, night, result.explanations)):
        raise InputError("there are no gates to tell of: give an evaluation's store, and `gates` in the settings")
    if night:
        memory.as_of = min(night, result.settings.today())
    memory.write(opened)  # what could not be remembered would be sent again on every retry

    report = delivered.report_url or _report_of(opened, fspath(store))
    sent, missed, problems = {}, [], []
    for number, url in enumerate(delivered.notify, start=1):
        try:
            recipient = Recipient(number, url)
        except InputError as error:  # one bad URL must not silence the others
            problems += error.problems
            continue
        key = memory.key_of(url)
        told = {verdict.name: memory.told.get(key, {}).get(verdict.name, Told()) for verdict in verdicts}
        if news := [verdict for verdict in verdicts if told[verdict.name].is_outdated_by(verdict)]:
            message = compose(opened.folder.path.rpartition("/")[2], verdicts, news, told, report)
            if not recipient.send(message):
                missed.append(recipient.name)
                continue
            sent[recipient.name] = message
        memory.told[key] = told | {verdict.name: Told.of(verdict) for verdict in news}
        memory.write(opened)
    if missed:
        failure = f"could not deliver to {', '.join(missed)}; the next `notify` sends it again"
        raise DeliveryError("\n".join([failure, *problems]))
    refuse(problems)
    return sent
