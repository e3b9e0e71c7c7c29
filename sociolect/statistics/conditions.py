"""Parse and evaluate a `--where` condition in R's notation, such as `speaker == "CHI"`.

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
from sociolect.statistics.formulas import MAX_LENGTH, find_column, unescape_name

Synonyms = Mapping[str, Callable[[str], Collection[str]]]
"""By column, a function that expands a value in a condition to the cell values that it matches."""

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
_SWAPPED_COMPARISONS = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_IS_MISSING = "is.na"
_END = Token("sign", "the end")


@dataclass(frozen=True)
class Comparison:
    """A comparison of a column with a value or another column, or an `is.na` test of it."""

    column: str
    sign: str
    other: Token | None = None

    @property
    def columns(self) -> set[str]:
        """The names of the columns that the comparison uses."""
        if self.other and self.other.kind == "column":
            return {self.column, self.other.text}
        return {self.column}


@dataclass(frozen=True)
class Combination:
    """A logical combination of conditions: `&` or `|` of several, or `!` of one."""

    sign: str
    parts: Sequence["Condition"]

    @property
    def columns(self) -> set[str]:
        """The names of the columns that any of the conditions uses."""
        return {column for part in self.parts for column in part.columns}


Condition = Comparison | Combination


def parse_conditions(text: str, columns: Collection[str]) -> list[Condition]:
    """Parse a `--where` text into a list of conditions that must all hold."""
    if len(text) > MAX_LENGTH:
        raise SociolectError(f"where: it may have up to {MAX_LENGTH:,} characters.")
    try:
        return list(_split_conjunction(_Parser(text, columns).parse()))
    except RecursionError as error:
        raise SociolectError("where: it has too many brackets.") from error


def matching_row_mask(
    conditions: Sequence[Condition], table: DataFrame, synonyms: Synonyms | None = None
) -> Mask:
    """Return a mask of the rows that meet all conditions. As in R's `subset`, NA is false.

    Raises:
        SociolectError: If a condition names a text that its column never has.
    """
    is_met = Series(True, table.index, "boolean")
    for condition in conditions:
        is_met &= _evaluate(condition, table, synonyms or {})
    return is_met.to_numpy(bool, na_value=False)  # type: ignore[no-any-return]


def selection_note(text: str, n_chosen: int, n_rows: int, unit: str) -> str:
    """Return a sentence on how many rows `--where` selected, or raise if it selected none."""
    if not n_chosen:
        raise SociolectError(f"where: none of the {n_rows:,} {plural(unit)} meets {text}.")
    return (
        f"The counts and models are of the {n_chosen:,} of {n_rows:,} {plural(unit)} where {text}."
    )


def _split_conjunction(condition: Condition) -> Iterator[Condition]:
    """Yield the conditions that `&` joins at the top level of a condition."""
    if isinstance(condition, Combination) and condition.sign == "&":
        for part in condition.parts:
            yield from _split_conjunction(part)
    else:
        yield condition


class _Parser:
    """A recursive-descent parser of conditions. `!` binds tightest, then `&`, then `|`."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        self._columns = columns
        tokens = [_token_from_match(match) for match in _TOKEN.finditer(text)]
        self._tokens = [_END, *reversed(tokens)]  # a stack, with the next token last

    def parse(self) -> Condition:
        """Parse the whole text as one condition, and raise if any token is left over."""
        condition = self._parse_disjunction()
        self._expect(_END.text)
        return condition

    def _parse_disjunction(self) -> Condition:
        """Parse conditions joined by `|`, each of which may be several joined by `&`."""
        return self._parse_joined("|", lambda: self._parse_joined("&", self._parse_unary))

    def _parse_joined(self, sign: str, read_part: Callable[[], Condition]) -> Condition:
        """Parse one or more conditions that are separated by the operator `sign`."""
        parts = [read_part()]
        while self._accept(sign):
            parts.append(read_part())
        return Combination(sign, parts) if len(parts) > 1 else parts[0]

    def _parse_unary(self) -> Condition:
        """Parse a negation, a bracketed condition, an `is.na()` call or a comparison."""
        if self._accept("!"):
            return Combination("!", [self._parse_unary()])
        if self._accept("("):
            condition = self._parse_disjunction()
            self._expect(")")
            return condition
        if self._accept(_IS_MISSING):
            self._expect("(")
            column = self._parse_operand()
            self._expect(")")
            return Comparison(_require_column(column), _IS_MISSING)
        return self._parse_comparison()

    def _parse_comparison(self) -> Condition:
        """Parse a comparison such as `age < 3` or `style %in% c("a", "b")`."""
        left = self._parse_operand()
        if self._accept("%in%"):
            values = self._parse_value_list()
            return Combination(
                "|", [Comparison(_require_column(left), "==", value) for value in values]
            )
        sign = next((sign for sign in _COMPARISONS if self._accept(sign)), None)
        if sign is None:
            raise self._unexpected_token_error("a comparison such as ==")
        right = self._parse_operand()
        if left.kind != "column":
            return Comparison(_require_column(right), _SWAPPED_COMPARISONS.get(sign, sign), left)
        return Comparison(left.text, sign, right)

    def _parse_value_list(self) -> list[Token]:
        """Parse an R vector such as `c("a", "b")`."""
        self._expect("c")
        self._expect("(")
        values = [self._parse_operand()]
        while self._accept(","):
            values.append(self._parse_operand())
        self._expect(")")
        return values

    def _parse_operand(self) -> Token:
        """Parse a literal value, or the name of a column that the table has."""
        if self._tokens[-1].kind == "sign":
            raise self._unexpected_token_error("a column or a value")
        token = self._tokens.pop()
        if token.kind != "column":
            return token
        try:
            return Token("column", find_column(token.text, self._columns, "where"))
        except SociolectError as error:
            raise SociolectError(f"{error} A value needs quotation marks.") from error

    def _accept(self, sign: str) -> bool:
        """Consume the next token if it is `sign`, and return whether it was."""
        is_next = self._tokens[-1] == Token("sign", sign)
        if is_next:
            self._tokens.pop()
        return is_next

    def _expect(self, sign: str) -> None:
        """Consume the next token, and raise if it isn't `sign`."""
        if not self._accept(sign):
            raise self._unexpected_token_error(sign)

    def _unexpected_token_error(self, wanted: str) -> SociolectError:
        return _syntax_error(f"{self._tokens[-1].text} stands in place of {wanted}")


def _token_from_match(match: re.Match[str]) -> Token:
    """Convert a match of the tokenising pattern to a `Token`."""
    kind = str(match.lastgroup)
    text = match[kind]
    if kind == "other":
        raise _syntax_error(f"{text} has no meaning here")
    if kind == "name" and match.string[match.end() :].lstrip().startswith("("):
        return Token("sign", text)
    if kind in ("name", "quoted"):
        return Token("column", unescape_name(text))
    if kind == "text":
        return Token(kind, text[1:-1])
    return Token(kind, _OTHER_SPELLINGS.get(text, text))


def _require_column(token: Token) -> str:
    """Return the column that a token names, and raise if the token is a literal value."""
    if token.kind != "column":
        raise _syntax_error(f'"{token.text}" is a value, where a column is needed')
    return token.text


def _syntax_error(problem: str) -> SociolectError:
    """Return the error for a malformed condition, with an example of the notation."""
    return SociolectError(
        f'where: {problem}. Write it as: speaker == "CHI" & age < 3. There are also |, !, '
        '%in% c("a", "b") and is.na(). A name with spaces or signs goes in backticks.'
    )


def _evaluate(condition: Condition, table: DataFrame, synonyms: Synonyms) -> Series:
    """Evaluate a condition for each row, as true, false or NA."""
    if isinstance(condition, Combination):
        parts = [_evaluate(part, table, synonyms) for part in condition.parts]
        if condition.sign == "!":
            return ~parts[0]
        return reduce(operator.and_ if condition.sign == "&" else operator.or_, parts)
    if condition.other is None:  # is.na()
        return table[condition.column].isna().astype("boolean")
    is_unknown = table[list(condition.columns)].isna().any(axis=1)
    return _evaluate_comparison(condition, table, synonyms).astype("boolean").mask(is_unknown)


def _evaluate_comparison(comparison: Comparison, table: DataFrame, synonyms: Synonyms) -> Series:
    """Evaluate a comparison numerically if both sides are numbers, and otherwise as text."""
    assert comparison.other
    name = comparison.column
    kind, text = comparison.other
    compare = _COMPARISONS[comparison.sign]
    is_equality = comparison.sign in ("==", "!=")
    other = table[text] if kind == "column" else Series(text, table.index, object, name)

    compares_as_text = is_equality and kind == "text" and table[name].dtype.kind not in "biuf"
    if not compares_as_text:
        numbers = _as_numbers(table[name])
        other_numbers = float(text) if kind == "number" else _as_numbers(other)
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
    cell_values = set(texts.dropna())
    matching_values = synonyms[name](text) if name in synonyms else cell_values & {cell_text(text)}
    if not matching_values:
        raise SociolectError(
            f'where: no {name} is "{text}". There are: {format_list(sorted(cell_values), 20)}.'
        )
    return compare(texts.isin(matching_values), True)


def _as_numbers(column: Series) -> Series | None:
    """Return a column as floats, or None if any of its values isn't a number."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    texts = column.map(cell_text, na_action="ignore")
    values = texts.dropna().unique()
    numbers = read_numbers(str(column.name), values)
    return texts.map(numbers).astype(float) if len(numbers) == len(values) else None
