"""Read a condition on rows in the notation of R, such as `speaker == "CHI" & age < 3`.

Nothing that a user wrote is run. Names are looked up among the columns, and values are compared.
"""

import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from pandas import DataFrame, Series

from sociolect.arrays import Mask
from sociolect.corpora.tables import cell_text
from sociolect.corpora.values import read_numbers
from sociolect.errors import SociolectError, format_list, plural
from sociolect.statistics.expressions import Token
from sociolect.statistics.formulas import MAX_LENGTH, find_column, unescaped

Synonyms = Mapping[str, Callable[[str], Collection[str]]]
"""For some columns, a function from a text to the values that it stands for."""

_TOKEN = re.compile(
    r"""\s*(?:`(?P<quoted>(?:[^`\\]|\\.)+)`|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<number>-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>[^\W\d][\w.]*)"
    r"|(?P<sign>%in%|&&?|\|\|?|[=!<>]=|[!<>=(),])|(?P<other>\S))",
    re.DOTALL,
)
_OTHER_SPELLINGS = {"&&": "&", "||": "|", "=": "=="}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_IS_MISSING = "is.na"
_END = Token("sign", "the end")


@dataclass(frozen=True)
class Comparison:
    """A column set against a value or another column, or tested for being missing."""

    column: str
    sign: str
    other: Token | None = None

    @property
    def columns(self) -> set[str]:
        """The columns that it uses."""
        if self.other and self.other.kind == "column":
            return {self.column, self.other.text}
        return {self.column}


@dataclass(frozen=True)
class Combination:
    """Conditions that are joined by `&` or by `|`, or one that `!` denies."""

    sign: str
    parts: Sequence["Condition"]

    @property
    def columns(self) -> set[str]:
        """The columns that it uses."""
        return {column for part in self.parts for column in part.columns}


Condition = Comparison | Combination


def read_conditions(text: str, columns: Collection[str]) -> list[Condition]:
    """Read a condition about a table with some columns, as the parts that must all hold."""
    if len(text) > MAX_LENGTH:
        raise SociolectError(f"where: it may have up to {MAX_LENGTH:,} characters.")
    try:
        return list(_required_parts(_Parser(text, columns).whole()))
    except RecursionError as error:
        raise SociolectError("where: it has too many brackets.") from error


def rows_meeting(
    conditions: Sequence[Condition], table: DataFrame, synonyms: Synonyms | None = None
) -> Mask:
    """Find the rows that meet some conditions. As in R's `subset`, an unknown answer is a no.

    Raises:
        SociolectError: If a condition names a text that its column never has.
    """
    is_met = Series(True, table.index, "boolean")
    for condition in conditions:
        is_met &= _truth(condition, table, synonyms or {})
    return is_met.to_numpy(bool, na_value=False)  # type: ignore[no-any-return]


def selection_note(text: str, n_chosen: int, n_rows: int, unit: str) -> str:
    """Say how many rows a condition chose, and refuse one that chose none."""
    if not n_chosen:
        raise SociolectError(f"where: none of the {n_rows:,} {plural(unit)} meets {text}.")
    return (
        f"The counts and models are of the {n_chosen:,} of {n_rows:,} {plural(unit)} where {text}."
    )


def _required_parts(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, Combination) and condition.sign == "&":
        for part in condition.parts:
            yield from _required_parts(part)
    else:
        yield condition


class _Parser:
    """Reads a condition's tokens from left to right. `!` binds tightest, then `&`, then `|`."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        self._columns = columns
        self._tokens = [_END, *reversed([_token(match) for match in _TOKEN.finditer(text)])]

    def whole(self) -> Condition:
        condition = self._alternatives()
        self._expect(_END.text)
        return condition

    def _alternatives(self) -> Condition:
        return self._joined("|", lambda: self._joined("&", self._single))

    def _joined(self, sign: str, read_part: Callable[[], Condition]) -> Condition:
        parts = [read_part()]
        while self._take(sign):
            parts.append(read_part())
        return Combination(sign, parts) if len(parts) > 1 else parts[0]

    def _single(self) -> Condition:
        if self._take("!"):
            return Combination("!", [self._single()])
        if self._take("("):
            condition = self._alternatives()
            self._expect(")")
            return condition
        if self._take(_IS_MISSING):
            self._expect("(")
            column = self._operand()
            self._expect(")")
            return Comparison(_column_of(column), _IS_MISSING)
        return self._comparison()

    def _comparison(self) -> Condition:
        left = self._operand()
        if self._take("%in%"):
            values = self._values()
            return Combination("|", [Comparison(_column_of(left), "==", each) for each in values])
        sign = next((sign for sign in _COMPARISONS if self._take(sign)), None)
        if sign is None:
            raise self._unexpected("a comparison such as ==")
        right = self._operand()
        if left.kind != "column":
            return Comparison(_column_of(right), _MIRRORED.get(sign, sign), left)
        return Comparison(left.text, sign, right)

    def _values(self) -> list[Token]:
        self._expect("c")
        self._expect("(")
        values = [self._operand()]
        while self._take(","):
            values.append(self._operand())
        self._expect(")")
        return values

    def _operand(self) -> Token:
        if self._tokens[-1].kind == "sign":
            raise self._unexpected("a column or a value")
        token = self._tokens.pop()
        if token.kind != "column":
            return token
        try:
            return Token("column", find_column(token.text, self._columns, "where"))
        except SociolectError as error:
            raise SociolectError(f"{error} A value needs quotation marks.") from error

    def _take(self, sign: str) -> bool:
        is_next = self._tokens[-1] == Token("sign", sign)
        if is_next:
            self._tokens.pop()
        return is_next

    def _expect(self, sign: str) -> None:
        if not self._take(sign):
            raise self._unexpected(sign)

    def _unexpected(self, wanted: str) -> SociolectError:
        return _misread(f"{self._tokens[-1].text} stands in place of {wanted}")


def _token(match: re.Match[str]) -> Token:
    kind = str(match.lastgroup)
    text = match[kind]
    if kind == "other":
        raise _misread(f"{text} has no meaning here")
    if kind == "name" and match.string[match.end() :].lstrip().startswith("("):
        return Token("sign", text)
    if kind in ("name", "quoted"):
        return Token("column", unescaped(text))
    if kind == "text":
        return Token(kind, text[1:-1])
    return Token(kind, _OTHER_SPELLINGS.get(text, text))


def _column_of(token: Token) -> str:
    if token.kind != "column":
        raise _misread(f'"{token.text}" is a value, where a column is needed')
    return token.text


def _misread(problem: str) -> SociolectError:
    return SociolectError(
        f'where: {problem}. Write it as: speaker == "CHI" & age < 3. There are also |, !, '
        '%in% c("a", "b") and is.na(). A name with spaces or signs goes in backticks.'
    )


def _truth(condition: Condition, table: DataFrame, synonyms: Synonyms) -> Series:
    """Tell for each row whether a condition holds, fails, or is unknown."""
    if isinstance(condition, Combination):
        parts = [_truth(part, table, synonyms) for part in condition.parts]
        if condition.sign == "!":
            return ~parts[0]
        return reduce(operator.and_ if condition.sign == "&" else operator.or_, parts)
    if condition.other is None:
        return table[condition.column].isna().astype("boolean")
    is_unknown = table[list(condition.columns)].isna().any(axis=1)
    return _compared(condition, table, synonyms).astype("boolean").mask(is_unknown)


def _compared(comparison: Comparison, table: DataFrame, synonyms: Synonyms) -> Series:
    """Compare as numbers where both sides have them, and otherwise as texts."""
    assert comparison.other
    name = comparison.column
    kind, text = comparison.other
    compare = _COMPARISONS[comparison.sign]
    is_equality = comparison.sign in ("==", "!=")
    other = table[text] if kind == "column" else Series(text, table.index, object, name)

    is_about_a_code = is_equality and kind == "text" and table[name].dtype.kind not in "biuf"
    if not is_about_a_code:
        numbers = _numbers(table[name])
        other_numbers = float(text) if kind == "number" else _numbers(other)
        if numbers is not None and other_numbers is not None:
            return compare(numbers, other_numbers)
    if not is_equality:
        raise SociolectError(
            f'where: {comparison.sign} needs numbers on both sides, and "{name}" or "{text}" has '
            "other values."
        )

    texts = table[name].map(cell_text, na_action="ignore").astype(object)
    if kind == "column":
        return compare(texts, other.map(cell_text, na_action="ignore").astype(object))
    known = set(texts.dropna())
    wanted = synonyms[name](text) if name in synonyms else known & {cell_text(text)}
    if not wanted:
        raise SociolectError(
            f'where: no {name} is "{text}". There are: {format_list(sorted(known), 20)}.'
        )
    return compare(texts.isin(wanted), True)


def _numbers(column: Series) -> Series | None:
    """Read a column as numbers, if it has nothing else."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    texts = column.map(cell_text, na_action="ignore")
    values = texts.dropna().unique()
    numbers = read_numbers(str(column.name), values)
    return texts.map(numbers).astype(float) if len(numbers) == len(values) else None
