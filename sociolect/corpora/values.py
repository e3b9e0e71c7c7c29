"""Parse the text of table cells as numbers, ages and times, and group values by quantile."""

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
MAX_CODE_LENGTH = 2  # characters; a longer value is more likely a word, whose letter case is chance
ROW_NUMBER = re.compile(r"\d{1,15}(?:[.,]\d{1,9})?")  # of rows; an inserted one may be 2.5

# By decimal mark. The other mark, a space or an apostrophe may separate the thousands.
_NUMBER_PATTERNS = {
    mark: re.compile(
        rf"[-+−]?(?:\d{{1,15}}|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}}){{1,4}}|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d+)?(?:[eE][-+]\d\d?)?"
    )
    for mark, other in ((".", ","), (",", "."))
}
# A word in a column's name can settle whether its numbers are codes for categories, or a quantity.
# Without one, a few different whole numbers are codes.
_CATEGORY_WORDS = {
    "gender",
    "sex",
    "género",
    "sexo",
    "id",
    "code",
    "zip",
    "postcode",
    "area",
    "region",
    "dialect",
    "ethnicity",
    "race",
    "country",
    "topic",
    "category",
}
_QUANTITY_WORDS = {
    "age",
    "edad",
    "year",
    "years",
    "months",
    "born",
    "birth",
    "yob",
    "income",
    "score",
}
_MAX_NUMERIC_CODES = 10
CLOCK = r"(?:\d{1,3}:)?\d{1,4}:\d{2}(?:[.,]\d{1,9})?"
_TIME = re.compile(rf"{CLOCK}|-?\d{{1,15}}(?:[.,]\d{{1,20}})?(?:[eE][-+]?\d\d?)?")
_SPELT_DATE = re.compile(r"\d\d?[. ]\w+[. ]\d{4}|[A-Za-z]+ \d\d?,? \d{4}")
_DATE_FORMATS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_TIME_FORMATS = (" %H:%M", " %H:%M:%S", " %I:%M %p", "")


def read_numbers(name: str, column: Iterable[str]) -> dict[str, float]:
    """Map each cell of a column that is a number to its value, using one decimal mark throughout.

    Raises:
        SociolectError: If a cell such as 1,200 could be two numbers, and no other cell tells which.
    """
    cells = set(column)
    with_point = _parse_numbers(cells, decimal_mark=".")
    with_comma = _parse_numbers(cells, decimal_mark=",")
    ambiguous = sorted(
        cell
        for cell in with_point.keys() & with_comma.keys()
        if with_point[cell] != with_comma[cell]
    )
    if not ambiguous:
        return with_point | with_comma
    # One mark may read more of the cells, as the comma does with 2,5 beside 1,200.
    if with_point.keys() > with_comma.keys():
        return with_point
    if with_comma.keys() > with_point.keys():
        return with_comma

    marks = {cell[-4] for cell in ambiguous}  # three digits follow an ambiguous mark
    whole_numbers = [abs(number) for cell, number in with_point.items() if cell not in ambiguous]
    largest_whole = max(whole_numbers, default=0)
    has_trailing_zero = any(cell.endswith("0") for cell in ambiguous)
    if len(marks) == 1 and with_point.keys() == with_comma.keys():
        if has_trailing_zero and whole_numbers and largest_whole < 1000:
            # The mark separates thousands: whoever writes 950 doesn't write 52 as 52,000.
            return with_point if marks == {","} else with_comma
        if marks == {"."} and not has_trailing_zero and largest_whole < 100:
            return with_point  # decimals, as programs write them
    cell = ambiguous[0]
    low, high = sorted((with_point[cell], with_comma[cell]), key=abs)
    raise SociolectError(
        f'{name}: "{cell}" could be {high:g} or {low:g}, and no other value of that column tells '
        f"which. Write it as {high:g}, or with a fourth decimal, as {cell}0."
    )


def _parse_numbers(cells: Iterable[str], decimal_mark: str) -> dict[str, float]:
    """Map each cell that is a number with this decimal mark to its value."""
    thousands_separators = dict.fromkeys(".,' ’")  # None deletes a character
    to_python = str.maketrans({**thousands_separators, decimal_mark: ".", "−": "-"})
    pattern = _NUMBER_PATTERNS[decimal_mark]
    return {cell: float(cell.translate(to_python)) for cell in cells if pattern.fullmatch(cell)}


def age_in_years(cell: str) -> float | None:
    """Convert an age in years and months, as CHAT's `2;06.14`, to years; None for other forms."""
    match = re.fullmatch(r"(\d{1,3});(\d{0,2})(?:\.\d*)?", cell)
    if not match:
        return None
    years = int(match[1])
    months = int(match[2] or 0)
    return round(years + months / 12, 4)


def is_quantity(name: str, cells: Collection[str]) -> bool:
    """Return whether a column's numbers are measurements, not category codes like 1, 2 and 3."""
    if _words_in_name(name) & _CATEGORY_WORDS:
        return False
    numbers = read_numbers(name, cells)
    if not numbers:
        return False
    if names_a_quantity(name):  # despite any leading zeros: CHAT writes an age as 02;06
        return True
    if has_leading_zeros(numbers):
        return False
    return len(numbers) > _MAX_NUMERIC_CODES or not all(map(float.is_integer, numbers.values()))


def names_a_quantity(name: str) -> bool:
    """Return whether a column's name says that it measures something, as `age` does."""
    return bool(_words_in_name(name) & _QUANTITY_WORDS)


def _words_in_name(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name.lower()))


def has_leading_zeros(cells: Iterable[str]) -> bool:
    """Return whether any cell has a leading zero, as 007, which marks its column as categorical."""
    return any(re.match(r"0\d", cell) for cell in cells)


def group_values(
    values: Sequence[str], people_counts: Ints, group_count: int, numbers: Mapping[str, float]
) -> tuple[list[str], Ints]:
    """Group an attribute's values, and return the groups' names and each value's group index.

    If more than `group_count` of the values are numbers, and most people's are, those are cut at
    quantiles. Any other value is a group by itself, whatever its letter case.

    Args:
        values: The distinct values, as written.
        people_counts: How many people have each.
        group_count: How many quantile groups to aim for; ties can leave fewer.
        numbers: The number that each numeric value stands for. It is empty if they are codes.
    """
    is_binned = np.array([value in numbers for value in values])
    are_mostly_numbers = people_counts[is_binned].sum() > people_counts[~is_binned].sum()
    if is_binned.sum() <= group_count or not are_mostly_numbers:
        is_binned[:] = False

    names: list[str] = []
    group_indices = np.empty(len(values), np.int64)
    if is_binned.any():
        binned = np.array([numbers[values[index]] for index in np.flatnonzero(is_binned).tolist()])
        bins = _quantile_bins(binned, people_counts[is_binned], group_count)
        names = [_range_name(binned[bins == index]) for index in range(bins.max() + 1)]
        group_indices[is_binned] = bins

    # Each other group is named by its commonest spelling, which this order puts first.
    other_indices = np.flatnonzero(~is_binned).tolist()
    other_indices.sort(key=lambda index: (values[index].casefold(), -people_counts[index]))
    group_of_value: dict[str, int] = {}
    for index in other_indices:
        key = values[index].casefold()
        if key not in group_of_value:
            group_of_value[key] = len(names)
            names.append(values[index])
        group_indices[index] = group_of_value[key]
    return names, group_indices


def _quantile_bins(numbers: np.ndarray, weights: Ints, bin_count: int) -> Ints:
    """Cut numbers at weighted quantiles, and return each one's bin. No bin is empty."""
    shares = np.arange(1, bin_count) / bin_count
    cuts = np.quantile(numbers, shares, weights=weights, method="inverted_cdf")
    # A cut at the largest number would separate nothing, so it moves just below.
    second_largest = numbers[numbers < numbers.max()].max(initial=numbers.min())
    cuts = np.minimum(cuts, second_largest)
    _, bins = np.unique(np.searchsorted(cuts, numbers), return_inverse=True)
    return bins


def _range_name(numbers: np.ndarray) -> str:
    """Name a group of numbers by its range, as `18..25`, or by its only value."""
    low = f"{numbers.min():.15g}"
    high = f"{numbers.max():.15g}"
    return low if low == high else f"{low}..{high}"


@lru_cache(2**8)  # the words of an utterance repeat its times
def parse_seconds(cell: str) -> float | None:
    """Parse a time such as `69.5`, `69,5` or `00:01:09.5` into seconds; None if it is no time.

    A date, with or without its time, gives the seconds since 1970.
    """
    cell = normalize("NFKC", cell)
    if _TIME.fullmatch(cell):
        parts = reversed(cell.replace(",", ".").split(":"))  # seconds, minutes, hours
        total = sum(float(part) * 60**power for power, part in enumerate(parts))
        return round(float(total), 6)
    date = _parse_date(cell)
    if date is None:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def _parse_date(cell: str) -> datetime | None:
    """Parse a date whose day and month can't be confused, as they could in 01/03/2024."""
    with suppress(ValueError):
        return datetime.fromisoformat(cell.replace("/", "-"))
    if _SPELT_DATE.match(cell):
        for date_format, time_format in product(_DATE_FORMATS, _TIME_FORMATS):
            with suppress(ValueError):
                return datetime.strptime(cell.replace(",", ""), date_format + time_format)
    return None
