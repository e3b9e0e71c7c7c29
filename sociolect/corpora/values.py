"""Turn cells, as written, into numbers, groups and times."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import product
from unicodedata import normalize

import numpy as np

from sociolect.arrays import Ints
from sociolect.errors import SociolectError

# How R, pandas, Excel and people write that a cell has no value. Letter case counts, since "na",
# "Nan" and "null" may be a code, a name or a word.
MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NaT"}
    | {"#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
)
LONGEST_CODE = 2  # characters; a longer value is more likely a word, whose letter case is chance
NUMBERING = re.compile(r"\d{1,15}(?:[.,]\d{1,9})?")  # of rows; one that is put in may be 2.5

# A number with each decimal mark. The other mark, a space or an apostrophe may part its thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[-+−]?(?:\d{{1,15}}|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}}){{1,4}}|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d+)?(?:[eE][-+]\d\d?)?"
    )
    for mark, other in (".,", ",.")
}
# Words of an attribute's name that settle it. Otherwise, a few whole numbers are codes.
_CODES = {
    *("gender", "sex", "género", "sexo", "id", "code", "zip", "postcode", "area", "region"),
    *("dialect", "ethnicity", "race", "country", "topic", "category"),
}
_QUANTITIES = {"age", "edad", "year", "years", "months", "born", "birth", "yob", "income", "score"}
_MOST_CODES = 10
CLOCK = r"(?:\d{1,3}:)?\d{1,4}:\d{2}(?:[.,]\d{1,9})?"
_TIME = re.compile(rf"{CLOCK}|-?\d{{1,15}}(?:[.,]\d{{1,20}})?(?:[eE][-+]?\d\d?)?")
_SPELT_DATE = re.compile(r"\d\d?[. ]\w+[. ]\d{4}|[A-Za-z]+ \d\d?,? \d{4}")
_DAYS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_HOURS = (" %H:%M", " %H:%M:%S", " %I:%M %p", "")


def read_numbers(name: str, column: Iterable[str]) -> dict[str, float]:
    """Read the numbers among a column's cells, with one decimal mark for the whole column.

    Raises:
        SociolectError: If a cell such as 1,200 could be two numbers, and no other cell tells which.
    """
    cells = set(column)
    point, comma = (_read(cells, mark) for mark in ".,")
    either = sorted(cell for cell in point.keys() & comma.keys() if point[cell] != comma[cell])
    if not either:
        return point | comma
    if (point.keys() > comma.keys()) or (comma.keys() > point.keys()):  # as 2,5 beside 1,200
        return max(point, comma, key=len)

    marks = {cell[-4] for cell in either}
    whole = [abs(number) for cell, number in point.items() if cell not in either]
    padded = any(cell.endswith("0") for cell in either)
    if len(marks) == 1 and point.keys() == comma.keys() and max(whole, default=0) < 1000:
        if padded and whole:  # whoever writes 950 without decimals doesn't write 52 as 52,000
            return point if marks == {","} else comma
        if marks == {"."} and not padded and max(whole, default=0) < 100:  # as programs write
            return point
    cell = either[0]
    low, high = sorted((point[cell], comma[cell]), key=abs)
    raise SociolectError(
        f'{name}: "{cell}" could be {high:g} or {low:g}, and no other value of that column tells '
        f"which. Write it as {high:g}, or with a fourth decimal, as {cell}0."
    )


def _read(cells: Iterable[str], mark: str) -> dict[str, float]:
    plain = str.maketrans({**dict.fromkeys(".,' ’"), mark: ".", "−": "-"})
    return {cell: float(cell.translate(plain)) for cell in cells if _NUMBERS[mark].fullmatch(cell)}


def age_in_years(written: str) -> float | None:
    """Read an age that has years and months, as CHAT's `2;06.14`. None if it is in another form."""
    match = re.fullmatch(r"(\d{1,3});(\d{0,2})(?:\.\d*)?", written)
    return round(int(match[1]) + int(match[2] or 0) / 12, 4) if match else None


def is_quantity(name: str, written: Collection[str]) -> bool:
    """Whether an attribute's numbers measure something, and aren't codes such as 1, 2 and 3."""
    if _words_of(name) & _CODES:
        return False
    numbers = read_numbers(name, written)
    if not numbers:
        return False
    if names_a_quantity(name):  # CHAT writes an age as 02;06
        return True
    if has_leading_zeros(numbers):
        return False
    return len(numbers) > _MOST_CODES or not all(map(float.is_integer, numbers.values()))


def names_a_quantity(name: str) -> bool:
    """Whether a column's name says that it measures something, as `age` does."""
    return bool(_words_of(name) & _QUANTITIES)


def _words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name.lower()))


def has_leading_zeros(cells: Iterable[str]) -> bool:
    """Whether a cell is written as 007, which makes it a code."""
    return any(re.match(r"0\d", cell) for cell in cells)


def group_values(
    written: Sequence[str], people: Ints, groups: int, quantities: Mapping[str, float]
) -> tuple[list[str], Ints]:
    """The groups' names, and each written value's group.

    Letter case makes no difference. If more than `groups` values of a quantity are numbers, and
    most people's are, those are cut at quantiles. Any other value is a group by itself.

    Args:
        written: The distinct values.
        people: How many people have each.
        groups: How many quantile groups to aim for; ties can leave fewer.
        quantities: The numbers among the values, unless those are codes.
    """
    numeric = np.array([value in quantities for value in written])
    if numeric.sum() <= groups or people[numeric].sum() <= people[~numeric].sum():
        numeric[:] = False
    names: list[str] = []
    group = np.empty(len(written), np.int64)
    if numeric.any():
        numbers = np.array([quantities[written[i]] for i in np.flatnonzero(numeric).tolist()])
        shares = np.arange(1, groups) / groups
        cuts = np.quantile(numbers, shares, weights=people[numeric], method="inverted_cdf")
        cuts = np.minimum(cuts, numbers[numbers < numbers.max()].max(initial=numbers.min()))
        bins = np.unique(np.searchsorted(cuts, numbers), return_inverse=True)[1]
        names = [_span(numbers[bins == index]) for index in range(bins.max() + 1)]
        group[numeric] = bins
    places: dict[str, int] = {}
    for index in sorted(
        np.flatnonzero(~numeric).tolist(), key=lambda i: (written[i].casefold(), -people[i])
    ):
        group[index] = places.setdefault(written[index].casefold(), len(names))
        if group[index] == len(names):
            names.append(written[index])
    return names, group


def _span(numbers: np.ndarray) -> str:
    return "..".join(dict.fromkeys(f"{number:.15g}" for number in (numbers.min(), numbers.max())))


@lru_cache(2**8)  # the words of an utterance repeat its times
def seconds(written: str) -> float | None:
    """The seconds in `69.5`, `69,5` or `00:01:09.5`; None for what is no time.

    A date, with or without its time, gives the seconds since 1970.
    """
    if _TIME.fullmatch(written := normalize("NFKC", written)):
        parts = reversed(written.replace(",", ".").split(":"))
        return round(float(sum(float(part) * 60**place for place, part in enumerate(parts))), 6)
    moment = _date(written)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None


def _date(written: str) -> datetime | None:
    """A date in a spelling that can't be misread, as 01/03/2024 could."""
    with suppress(ValueError):
        return datetime.fromisoformat(written.replace("/", "-"))
    for day, hour in product(_DAYS, _HOURS) if _SPELT_DATE.match(written) else ():
        with suppress(ValueError):
            return datetime.strptime(written.replace(",", ""), day + hour)
    return None
