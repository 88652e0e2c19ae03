"""Every trick for the JVM, each behind the name of the plain thing that it does. Only this file knows the engine.

A docstring's percentage is how much longer a benchmark takes with the plain form; benchmarks/tricks.py measures it.
"""

import json
import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import pandas as pd
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from scoretally.periods import EPOCH, PeriodKind, days_of, label_of

_MICROS_A_DAY = 86_400_000_000
_LEAP_CYCLE = 4 * 365 + 1
QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`"""  # text or a name, in SQL
_SCATTER = 1_000_003  # a prime, above the number of slots in Spark's fast hash table


_FOR_THE_JVM: set[str] = set()
switched_off: set[str] = set()

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")


def is_sail(spark: SparkSession) -> bool:
    return getattr(spark, "is_sail", False)


def tune_for(spark: SparkSession) -> None:
    """Sail works a column at a time, and is several times faster with the plain forms. Either gives the same rows."""
    switched_off.clear()
    switched_off.update(_FOR_THE_JVM if is_sail(spark) else ())


def _in_place_of(
    plain: Callable[..., Any], on_sail_too: bool = False
) -> Callable[[Callable[Arguments, Outcome]], Callable[Arguments, Outcome]]:
    def register(trick: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
        @wraps(trick)
        def either(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Outcome:
            return (plain if trick.__name__ in switched_off else trick)(*args, **kwargs)

        if not on_sail_too:
            _FOR_THE_JVM.add(trick.__name__)
        return either

    return register


@_in_place_of(lambda values, kind="double": F.lit(list(values)).cast(f"array<{kind}>"))
def constants(values: Sequence[float | str], kind: str = "double") -> Column:
    """An array. As JSON, a long one reaches Spark in one call. 14%."""
    return F.from_json(F.lit(json.dumps(values, separators=(",", ":"))), f"array<{kind}>")


@_in_place_of(lambda frame: frame)
def in_new_method(frame: DataFrame) -> DataFrame:
    """The same rows. What follows goes in a new Java method, since the JVM only interprets one of over 8,000 bytes.

    82% for a job with every costly setting, and nothing for those that stay under that size.
    """
    return frame.withColumn("scoretally copy", F.explode(F.lit([0]))).drop("scoretally copy")


@_in_place_of(lambda frame: frame)
def on_executors(frame: DataFrame) -> DataFrame:
    """The same rows. For a table held on the driver, the optimiser would interpret all that follows. 1,600%."""
    # A comparison, because a bare `true` is pushed down to the files, and Spark's JSON reader throws on that.
    return frame.filter(F.expr("(SELECT id FROM range(0, 1, 1, 1)) = 0"))


@_in_place_of(lambda value, test: test(value))
def tested_once(value: Column, test: Callable[[Column], Column]) -> Column:
    """`test(value)`. A filter would parse text again at each mention, but a lambda's argument is worked out once.

    62% on Spark 3.5. On Spark 4.3 the plain form is a fifth quicker.
    """
    return F.exists(F.array(value), test)


@_in_place_of(lambda index, choices: F.get(F.array(*choices), index), on_sail_too=True)
def pick(index: Column, choices: Sequence[Column]) -> Column:
    """`choices[index]`, without building an array for every row. 14%."""
    if len(choices) == 1:
        return choices[0]
    picked = F.when(index == 0, choices[0])
    for position, choice in enumerate(choices[1:-1], start=1):
        picked = picked.when(index == position, choice)
    return picked.otherwise(choices[-1])


@_in_place_of(
    lambda micros: F.date_from_unix_date(((micros - F.pmod(micros, F.lit(_MICROS_A_DAY))) / _MICROS_A_DAY).cast("int")),
    on_sail_too=True,
)
def utc_day(micros: Column) -> Column:
    """The date of an instant in UTC. 3%."""
    # Whole numbers divide fastest, but toward zero. Dropping a day's factor of 2^13 leaves room to lift them above it.
    odd_part, lift = _MICROS_A_DAY >> 13, 2**27
    day = F.call_function("div", F.shiftright(micros, 13) + lift * odd_part, F.lit(odd_part)) - lift
    return F.date_from_unix_date(day.cast("int"))


@cache
def _days_into_period(kind: PeriodKind) -> list[int]:
    """For each day of a four-year cycle from 1970, how far it is into its period."""
    days = (EPOCH + timedelta(offset) for offset in range(_LEAP_CYCLE))
    return [(day - days_of(label_of(day, kind))[0]).days for day in days]


def _with_doubles(sql: str) -> Column:
    """Against a number such as 0.7, Sail would turn a floating-point column into a decimal, where Spark does not."""
    return F.expr(
        re.sub(rf"{QUOTED}|(?<![\w.])(\d+\.\d*|\.\d+)(?![\w.])", lambda at: at[0] + ("D" if at[1] else ""), sql)
    )


@_in_place_of(_with_doubles)
def expression(sql: str) -> Column:
    """A user's SQL."""
    return F.expr(sql)


def _counted_back(day: Column, kind: PeriodKind) -> Column:
    """Sail's own `trunc` goes through nanoseconds, which end in 2262, and its `weekday` is wrong on Sundays."""
    if kind == "quarter":
        return F.add_months(_counted_back(day, "month"), -((F.month(day) - 1) % 3))
    into = {
        "day": F.lit(0),
        "week": F.pmod(F.unix_date(day) + 3, F.lit(7)),
        "month": F.dayofmonth(day) - 1,
        "year": F.dayofyear(day) - 1,
    }
    return F.date_from_unix_date(F.unix_date(day) - into[kind])


@_in_place_of(_counted_back)
def period_start(day: Column, kind: PeriodKind) -> Column:
    """`trunc`, by a look-up: until 2100 the calendar repeats every four years. 5%."""
    if kind in ("day", "week"):
        return day if kind == "day" else F.trunc(day, kind)
    number = F.unix_date(day)
    start = F.date_from_unix_date(number - F.get(constants(_days_into_period(kind), "int"), number % _LEAP_CYCLE))
    return F.when(number.between(0, (date(2099, 12, 31) - EPOCH).days), start).otherwise(F.trunc(day, kind))


def with_octave(frame: DataFrame, name: str, number: Column) -> DataFrame:
    """Add the largest power of two that is not above `number`, by Rump's "unit in the first place" and no logarithm."""
    scaled, headroom = F.col(name), 2.0**60  # so that the largest doubles do not overflow
    frame = frame.withColumn(name, number * ((2.0**52 + 1) / headroom))
    return frame.withColumn(name, (scaled - scaled * (1 - 2.0**-53)) * headroom)


def identifier(value: Column | str) -> Column:
    """A whole number to group by in place of a double or of text. Two doubles never share one."""
    return F.xxhash64(value)


class GroupBy:
    """`groupBy`, as Spark's fast hash table takes it: few keys, never null, that differ in their low bits. 12%."""

    def __init__(self, bits: dict[str, int]) -> None:
        """`bits` has the size of each small key. Only the last may be negative."""
        self._places: dict[str, tuple[str, int, int]] = {}  # each key's word, shift and bits
        word = shift = 0
        for name, size in bits.items():
            word, shift = (word, shift) if shift + size <= 64 else (word + 1, 0)
            self._places[name] = f"word{word}", shift, size
            shift += size

    @_in_place_of(
        lambda _, frame, keys, sums: frame.groupBy(*(key.alias(name) for name, key in keys.items())).agg(*sums),
        on_sail_too=True,
    )
    def agg(self, frame: DataFrame, keys: dict[str, Column], aggregates: Sequence[Column]) -> DataFrame:
        """`keys` are those of `bits`, and then whole numbers of any size, of which `cell` is one."""
        words: dict[str, Column] = {}
        for name, key in keys.items():
            word, shift, _ = self._places.get(name, (name, 0, 64))
            shifted = F.shiftleft(key.cast("long"), shift)
            words[word] = words[word].bitwiseOR(shifted) if word in words else shifted
        scattered = {"cell": F.col("cell").bitwiseXOR(F.col("word0") % _SCATTER)}  # its own inverse
        return frame.withColumns(words).withColumns(scattered).groupBy(*words).agg(*aggregates).withColumns(scattered)

    def with_keys(self, found: pd.DataFrame) -> pd.DataFrame:
        """What `agg` gave, on the driver, with a column for each key."""
        if "word0" not in found:  # the plain form gave them so
            small = dict.fromkeys(self._places, "int32")
            return found.assign(**{name: found.get(name, 0) for name in small}).astype(small)
        words = {word: found.pop(word).to_numpy() for word in {word for word, _, _ in self._places.values()}}
        keys = {
            name: ((words[word] >> shift) & (2**bits - 1)).astype("int32")
            for name, (word, shift, bits) in self._places.items()
        }
        return pd.DataFrame(keys | dict(found.items()), copy=False)
