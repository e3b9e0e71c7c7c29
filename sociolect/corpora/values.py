"""Turn an attribute's values, as written, into numbers or groups."""

import re
from collections.abc import Sequence

import numpy as np

from sociolect.arrays import Ints

_NUMBER = re.compile(r"-?\d{1,15}([.,]\d+)?")
# Words of an attribute's name that settle it. Otherwise, a few whole numbers are codes.
_CODES = {
    *("gender", "sex", "género", "sexo", "id", "code", "zip", "postcode", "area", "region"),
    *("dialect", "ethnicity", "race", "country", "topic", "category"),
}
_QUANTITIES = {"age", "edad", "year", "years", "months", "born", "birth", "yob", "income", "score"}
_MOST_CODES = 10


def is_quantity(name: str, written: Sequence[str]) -> bool:
    """Whether an attribute's numbers measure something, and aren't codes such as 1, 2 and 3."""
    words = set(re.findall(r"[^\W\d_]+", name.lower()))
    numbers = [value for value in written if _NUMBER.fullmatch(value)]
    if not numbers or words & _CODES:
        return False
    if words & _QUANTITIES:  # CHAT writes an age as 02;06
        return True
    if any(re.match(r"0\d", number) for number in numbers):
        return False
    fractions = any(re.search(r"[.,]0*[1-9]", number) for number in numbers)
    return fractions or len(numbers) > _MOST_CODES


def as_number(written: str) -> float | None:
    """The number that a value is, if it is one."""
    return float(written.replace(",", ".")) if _NUMBER.fullmatch(written) else None


def group_values(
    written: Sequence[str], people: Ints, groups: int, quantity: bool
) -> tuple[list[str], Ints]:
    """The groups' names, and each written value's group.

    Letter case makes no difference. If more than `groups` values of a quantity are numbers, and
    most people's are, those are cut at quantiles. Any other value is a group by itself.

    Args:
        written: The distinct values.
        people: How many people have each.
        groups: How many quantile groups to aim for; ties can leave fewer.
        quantity: Whether the numbers are a quantity, and not codes.
    """
    numeric = np.array([quantity and as_number(value) is not None for value in written])
    if numeric.sum() <= groups or people[numeric].sum() <= people[~numeric].sum():
        numeric[:] = False
    names: list[str] = []
    group = np.empty(len(written), np.int64)
    if numeric.any():
        numbers = np.array([as_number(written[i]) for i in np.flatnonzero(numeric).tolist()])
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
