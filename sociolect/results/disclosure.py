"""Apply the rule for shared output: show a value only if at least three people share it.

A job finds its `PrivateValues` once. `Table.save` and `Page.without_talk` then withhold them, so
the code that makes a table, a chart or a sentence needs no rule of its own.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE, is_identifier
from sociolect.corpora.tables import cell_text, column_name

if TYPE_CHECKING:
    from pandas import DataFrame, Series

ANY_COLUMN = ""  # the key of the values that are private in every column
WITHHELD = "…"
_ID_COLUMNS = ("speaker", "partner", "conversation")
# A value is in quotes, or is a whole cell or one part of a label, as in "gender (x against y)".
_BEFORE_A_VALUE = r"""(?:^|(?<=[“"'\[:])|(?<=[:;%] )|(?<= against )|(?<=\()(?!\d+\)))"""
_AFTER_A_VALUE = r"""(?=$|[”"'\]:;)]| against | \()"""
# Or a formula compares a column with it, as in "I(age == 97 & rural)".
_BEFORE_A_COMPARED_VALUE = r"(?:(?<=[=!]=)|(?<=[=!]= ))"
_AFTER_A_COMPARED_VALUE = r"(?!\w|\.\d)"
# An id appears in a list, as in "copies of another (ana1, ana2)".
_BEFORE_AN_ID = r"(?:(?<=[:,] )|(?<=\()|(?<=such as ))"
_AFTER_AN_ID = r"(?=[,.;)](?!\d)| \()"
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_QUOTED_TEXT = r"""(?:"[^"]*"|'[^']*')"""
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})")
_QUARTILE_RANGE = re.compile(rf"{_RANGE.pattern}$")
_WHOLE_RANGE = re.compile(rf"(?:logarithm, )?{_NUMBER} to {_NUMBER}")
# Corpus and file names, ids in formulas, and quoted notes, each with its replacement.
_ALWAYS_WITHHELD = {
    re.compile(r"the corpus “[^”]*”(?: and the corpus “[^”]*”)+"): "several unnamed corpora",
    re.compile(r"the corpus “[^”]*”"): "an unnamed corpus",
    re.compile(r"…/[^\s,;”\")]*[^\s.,;”\")]"): WITHHELD,
    re.compile(rf"\b({'|'.join(_ID_COLUMNS)})( ?[=!]= ?){_QUOTED_TEXT}"): rf'\1\2"{WITHHELD}"',
    re.compile(r", on a guess: .*(?=\. If )"): ", on a guess",
}


@dataclass(frozen=True)
class PrivateValues:
    """The identifying values that must be kept out of a result's anonymised tables and report.

    Attributes:
        rare: For each column, the values that fewer than three people share.
        extremes: For each numeric column, its lowest and highest value, if those are rare.
        ids: The names of speakers, conversations and the like, which a sentence may list.
        aliases: The text that is shared in place of each file's name, or of a range in a style's
            name.
    """

    rare: Mapping[str, Collection[str]] = field(default_factory=dict)
    extremes: Mapping[str, Collection[float]] = field(default_factory=dict)
    ids: Collection[str] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)

    def has_rare_value_in(self, label: str, context: str) -> bool:
        """Return whether a label contains a rare attribute value, which could identify a person.

        Only the columns that are named in the text `context` are checked.
        """
        return any(pattern.search(label) for pattern in self._rare_value_patterns(label, context))

    def anonymise_label(self, label: str, context: str) -> str:
        """Anonymise a table or chart label, by hiding file names and one person's exact value.

        Range limits are redacted only for the columns that are named in the text `context`.
        """
        for column, extremes in self.extremes.items():
            if _mentions_column(column, context):
                label = _without_exact_limits(label, extremes)
        return self._without_file_names(label)

    def anonymise_text(self, sentence: str) -> str:
        """Anonymise prose, by replacing each rare value, id and file name with "…" or an alias.

        A value is rare if fewer than three people have it.
        """
        for pattern in self._rare_value_patterns(sentence, sentence):
            sentence = pattern.sub(WITHHELD, sentence)
        for name in _values_in_text(self.ids, sentence):
            sentence = re.sub(_BEFORE_AN_ID + re.escape(name) + _AFTER_AN_ID, WITHHELD, sentence)
        return self._without_file_names(sentence)

    def _rare_value_patterns(self, text: str, context: str) -> list[re.Pattern[str]]:
        """Return regular expressions for the data values in `text` that could identify a person.

        These are values, such as an age, that fewer than three people share. A data column's values
        are looked for only if its name occurs in `context`. The longest value comes first.
        """
        values = []
        for column, rare_values in self.rare.items():
            if _mentions_column(column, context):
                values += _values_in_text(rare_values, text)
        values.sort(key=len, reverse=True)
        return [_value_pattern(value) for value in values]

    def _without_file_names(self, text: str) -> str:
        """Replace file names by their aliases, and redact corpus names, paths and quoted ids."""
        for name in _values_in_text(self.aliases, text):
            alias = self.aliases[name]
            text = re.sub(rf"(?<![\w/]){re.escape(name)}(?!\w)", alias, text)
        for pattern, replacement in _ALWAYS_WITHHELD.items():
            text = pattern.sub(replacement, text)
        return text


def find_private_values(
    rows: "DataFrame",
    columns: Iterable[str],
    personal: Collection[str],
    is_counted: "Series | None" = None,
) -> PrivateValues:
    """Find the ids in a table, and the values that fewer than three people share.

    Args:
        rows: A table with a `speaker`, and perhaps a `partner` and a `conversation`.
        columns: The columns whose values a table or a sentence may show.
        personal: The columns that are attributes of the speaker.
        is_counted: For each row, whether it is in the selection that is studied, if there is one.
    """
    counted_rows = rows if is_counted is None else rows[is_counted.to_numpy()]
    ids: set[str] = set()
    rare: dict[str, set[str]] = {}
    for column in rows.columns.intersection(_ID_COLUMNS):
        names = set(map(cell_text, rows[column].dropna().unique()))
        rare[column] = names | {name.rpartition("/")[2] for name in names}
        ids |= names

    extremes = {}
    for column in dict.fromkeys(columns):
        if column in _ID_COLUMNS or column not in rows:
            continue
        n_people = _count_people(counted_rows, column, personal)
        n_people = n_people.reindex(rows[column].dropna().unique(), fill_value=0)
        is_rare = n_people < MIN_PEOPLE_PER_VALUE
        if is_identifier(column_name(column), map(cell_text, n_people.index)):
            is_rare[:] = True
        rare[column] = set(map(cell_text, n_people.index[is_rare]))

        # A formula may use numeric codes as a quantity, though they are stored as text.
        counted_values = n_people.index[n_people > 0]
        if len(counted_values) and all(map(_is_number, counted_values)):
            ends = (min(counted_values, key=float), max(counted_values, key=float))
            extremes[column] = [float(value) for value in ends if is_rare.loc[value]]
    return PrivateValues(rare=rare, extremes=extremes, ids=ids)


def private_names(names: Sequence[str]) -> PrivateValues:
    """Return `PrivateValues` that keep some names out of shared output, in any column.

    An example is the names of a label's rare classes.
    """
    return PrivateValues(rare={ANY_COLUMN: names}, ids=names)


def private_range_ends(style_names: Iterable[str]) -> PrivateValues:
    """Mark the outer ends of the ranges in names such as "18..38 to 39..97" as private.

    Each end may be one person's value. Those ranges are shared as "38 or less" and "39 or more".
    """
    ranges = {match[0] for name in style_names for match in _RANGE.finditer(name)}
    if not ranges:
        return PrivateValues()
    lowest_range = min(ranges, key=range_label_limits)
    highest_range = max(ranges, key=range_label_limits)
    aliases = {}
    for label in ranges:
        low, high = map(_round_limit, range_label_limits(label))
        if label == lowest_range == highest_range:
            aliases[label] = "any other value"
        elif label == lowest_range:
            aliases[label] = f"{high} or less"
        elif label == highest_range:
            aliases[label] = f"{low} or more"
        else:
            aliases[label] = f"{low}..{high}"
    return PrivateValues(aliases=aliases)


def join_private_values(parts: Iterable[PrivateValues]) -> PrivateValues:
    """Return the union of the private values of several tables or corpora."""
    rare: dict[str, set[str]] = {}
    extremes: dict[str, set[float]] = {}
    ids: set[str] = set()
    for part in parts:
        ids.update(part.ids)
        for column, values in part.rare.items():
            rare.setdefault(column, set()).update(values)
        for column, numbers in part.extremes.items():
            extremes.setdefault(column, set()).update(numbers)
    return PrivateValues(rare=rare, extremes=extremes, ids=ids)


def range_label_limits(label: str) -> list[float]:
    """Return the two limits of a label that ends in a range such as "18..25", or else []."""
    match = _QUARTILE_RANGE.search(label)
    return [float(limit) for limit in match.groups()] if match else []


def _count_people(rows: "DataFrame", column: str, personal: Collection[str]) -> "Series":
    """Count the distinct people who have each value of a column, to check for anonymity.

    `personal` names the speaker attributes. For a partner's attribute, partners are counted, and
    otherwise speakers. If any other column is constant within each conversation, such as the place
    of recording, the count is capped at the number of conversations: the value may describe only
    one of those present.
    """
    by_value = rows.groupby(column, observed=True)
    is_partner_attribute = (
        column.startswith("partner_") and column.removeprefix("partner_") in personal
    )
    if is_partner_attribute and "partner" in rows:
        return by_value["partner"].nunique()
    n_speakers = by_value["speaker"].nunique()
    if column in personal or "conversation" not in rows:
        return n_speakers
    n_values = rows.groupby("conversation")[column].nunique()
    if len(n_values) > 1 and n_values.max() == 1:
        return n_speakers.clip(upper=by_value["conversation"].nunique())
    return n_speakers


def _mentions_column(column: str, context: str) -> bool:
    """Tell whether a text names a column, as it is spelt or as a table's heading puts it."""
    if column == ANY_COLUMN:
        return True
    words = "(?:'s)?[ _]".join(map(re.escape, re.split("[ _]", column)))
    return bool(re.search(rf"(?<![^\W_]){words}(?![^\W_])", context, re.IGNORECASE))


def _is_number(value: object) -> bool:
    return isinstance(value, float) or bool(re.fullmatch(_NUMBER, cell_text(value)))


def _value_pattern(value: str) -> re.Pattern[str]:
    """Make the pattern that finds a value in a label, a sentence or a formula."""
    escaped = re.escape(value)
    return re.compile(
        f"{_BEFORE_A_VALUE}{escaped}{_AFTER_A_VALUE}"
        f"|{_BEFORE_A_COMPARED_VALUE}{escaped}{_AFTER_A_COMPARED_VALUE}"
    )


def _values_in_text(values: Iterable[str], text: str) -> list[str]:
    """List those of `values` that occur in a text, longest first."""
    return sorted((value for value in values if value and value in text), key=len, reverse=True)


def _without_exact_limits(label: str, extremes: Collection[float]) -> str:
    """Anonymise a range label such as "18..25", by rounding its limits.

    A limit that is in `extremes` is one person's value, so that end is left open: "up to 25".
    """
    if _WHOLE_RANGE.fullmatch(label):
        return "for each unit"
    exact_limits = range_label_limits(label)
    if not exact_limits:
        return label
    low, high = exact_limits
    if low in extremes and high in extremes:
        limits = "any"
    elif low in extremes:
        limits = f"up to {_round_limit(high)}"
    elif high in extremes:
        limits = f"from {_round_limit(low)}"
    else:
        limits = f"{_round_limit(low)}..{_round_limit(high)}"
    return _QUARTILE_RANGE.sub(limits, label)


def _round_limit(limit: float) -> str:
    """Format a range's limit to four significant figures: enough for a year, too few for an id."""
    return np.format_float_positional(limit, precision=4, fractional=False, trim="-")
