"""What a command is doing, on stderr."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from scoretally.cli.session import start_spark
from scoretally.settings.groups import Labelled

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger("scoretally")

_QUIET_SECONDS = 30  # between progress lines when stderr is a log file


class _Progress(logging.Handler):
    """Shows the library's warnings, and what it is doing: live on a terminal, as a few lines in a log."""

    def __init__(self) -> None:
        super().__init__()
        self.console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        self.step = "Reading the schema"
        self.spark: SparkSession | None = None
        self.started, self.done = time.monotonic(), threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.console.print(record.getMessage(), style="yellow")
        else:
            self.step = record.getMessage()

    def _status(self) -> str:
        tasks = ""
        if self.spark is not None and ".connect." not in type(self.spark).__module__:  # Connect has no context
            tracker = self.spark.sparkContext.statusTracker()
            if stages := [info for stage in tracker.getActiveStageIds() if (info := tracker.getStageInfo(stage))]:
                tasks = f", {sum(s.numCompletedTasks for s in stages)} of {sum(s.numTasks for s in stages)} tasks"
        return f"{self.step}{tasks} ({time.monotonic() - self.started:.0f} s)"

    def show(self) -> None:
        if not self.console.is_terminal:
            while not self.done.wait(_QUIET_SECONDS):
                self.console.print(self._status())
            return
        with self.console.status("") as status:
            while not self.done.wait(0.5):
                status.update(Text(self._status()))


@contextmanager
def spark_with_progress(settings: Labelled, verbose: bool) -> Iterator["SparkSession"]:
    progress = _Progress()
    log.addHandler(progress)
    log.setLevel(logging.INFO)
    display = threading.Thread(target=progress.show, daemon=True)
    try:
        if progress.console.is_terminal:
            progress.console.print("Starting...", end="\r")
        spark = progress.spark = start_spark(settings, verbose)
        display.start()
        yield spark
    finally:
        progress.done.set()
        if display.is_alive():
            display.join()
        log.removeHandler(progress)
