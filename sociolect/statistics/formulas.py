"""Read a model's formula, in the notation of R's lme4.

Nothing that a user wrote is run. A column's name or a quoted text is only ever looked up, and what
is computed is put together here from numbers, operators and the functions in `FUNCTIONS`.
"""

import ast
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pandas import Categorical, DataFrame, Series

from sociolect.corpora.tables import column_name
from sociolect.corpora.values import read_numbers
from sociolect.errors import SociolectError, closest, counted, listed

MAX_LENGTH, MAX_CROSSINGS = 4000, 10
_TOKEN = re.compile(
    r"""\s*(?:`(?P<quoted>(?:[^`\\]|\\.)+)`|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<number>\d+\.?\d*|\.\d+)|(?P<name>[^\W\d][\w.]*)"
    r"|(?P<sign>\|\||[=!<>]=|[-+*/:^|~(),=<>])|(?P<other>\S))",
    re.DOTALL,
)
_MATHEMATICS = ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs")
_FAULTS = (SyntaxError, KeyError, TypeError, ValueError, AttributeError, RecursionError)
_RESERVED = {"if", "else", "repeat", "while", "function", "for", "next", "break", "in"}  # in R


def as_factor(column: Series, ref: str | float | None = None) -> Series:
    """A column as categories, in R's order: by number or alphabet, unless `ref` is to be first.

    As in R, a `ref` that is a number is a position in that order, from 1.
    """
    if column.dtype == "category":
        levels, names = list(column.cat.categories), column
    else:
        values = sorted(column.dropna().unique(), key=lambda v: v.casefold() if _is_text(v) else v)
        levels, names = list(map(_level, values)), column.map(_level, na_action="ignore")
    if ref is not None and not isinstance(ref, str):
        if ref not in range(1, len(levels) + 1):
            raise SociolectError(
                f"formula: ref = {ref:g} is a position, and there are {len(levels)} values. "
                f'To name a value, write ref = "{ref:g}".'
            )
        ref = levels[int(ref) - 1]
    if ref is not None:
        if (first := str(ref).casefold()) not in map(str.casefold, levels):
            raise SociolectError(f'formula: no value is "{ref}". There are: {listed(levels)}.')
        levels.sort(key=lambda level: level.casefold() != first)
    return Series(Categorical(names.astype(object), levels), column.index)


def is_coded(column: Series) -> bool:
    """Whether a column of categories has only numbers for their names, as 1, 2 and 3."""
    values = column.dropna().unique()
    return all(map(_is_text, values)) and len(read_numbers(column.name, values)) == len(values)


def _as_r_reads(column: Series) -> Series:
    if is_coded(column):
        return column.map(read_numbers(column.name, column.dropna())).astype(float)
    return column.astype(float) if column.dtype.kind in "biuf" else column


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _level(value: Any) -> str:
    return value if _is_text(value) else f"{float(value):.15g}"


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(Series.apply, func=getattr(np, name)) for name in _MATHEMATICS},
    "scale": lambda column: (column - column.mean()) / column.std(),
    "I": lambda column: column,
    **dict.fromkeys(("factor", "as.factor", "relevel"), as_factor),
}


_OPERATORS: dict[type, Any] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.Pow: operator.pow},
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt},
    **{ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
}


def _computed(node: ast.expr, known: Mapping[str, Any]) -> Any:
    """Compute an expression over some named values. As in R, a comparison counts as 0 or 1."""
    match node:
        case ast.Name(name):
            return known[name]
        case ast.UnaryOp(sign, operand):
            return _OPERATORS[type(sign)](_computed(operand, known))
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](_computed(left, known), _computed(right, known))
        case ast.Compare(left, [comparison], [right]):
            sides = _comparable([_computed(left, known), _computed(right, known)])
            return 1.0 * _OPERATORS[type(comparison)](*sides)
        case ast.Call(function, arguments, keywords):
            named = {str(own.arg): _computed(own.value, known) for own in keywords}
            return _computed(function, known)(*(_computed(a, known) for a in arguments), **named)
    raise SyntaxError


def _comparable(sides: list[Any]) -> list[Any]:
    """Two sides of a comparison. As in R, a number beside a text is taken as text."""
    if not any(_is_text(side) or side.dtype.kind == "O" for side in sides):
        return sides
    return [
        side.astype(object).map(_level, na_action="ignore").fillna("")
        if isinstance(side, Series)
        else _level(side)
        for side in sides
    ]


class Token(NamedTuple):
    """A piece of a formula. Its kind is `column`, `function`, `text`, `number` or `sign`."""

    kind: str
    text: str


_OPEN, _CLOSE = Token("sign", "("), Token("sign", ")")


@dataclass(frozen=True)
class Variable:
    """A column, or a function of columns such as `log(clear)`."""

    tokens: tuple[Token, ...]

    @property
    def columns(self) -> list[str]:
        """The columns that it is made from."""
        return [text for kind, text in self.tokens if kind == "column"]

    @property
    def name(self) -> str:
        """The name that a result gives it. A factor goes by its column's name."""
        kind, text = self.tokens[0]
        if kind == "function" and FUNCTIONS[text] is as_factor and len(self.columns) == 1:
            return self.columns[0]
        return "".join(f'"{text}"' if kind == "text" else text for kind, text in self.tokens)

    def values(self, table: DataFrame) -> Series:
        """Its value in each row: numbers or categories, and missing where a column of its is."""
        if len(self.tokens) == 1 and (column := table[self.name]).dtype.kind in "biu":
            return column.astype(float)  # most terms, quickly
        known: dict[str, Any] = {}
        code = []
        for place, (kind, text) in enumerate(self.tokens):
            if kind == "sign":
                code.append("**" if text == "^" else text)
                continue
            code.append(f"v{place}")
            if kind == "column":
                known[code[-1]] = _as_r_reads(table[text])
            else:
                found = FUNCTIONS[text] if kind == "function" else text
                known[code[-1]] = np.float64(text) if kind == "number" else found
        try:
            with np.errstate(all="ignore"):
                values = _computed(ast.parse(" ".join(code), mode="eval").body, known)
            values = values.where(given := table[self.columns].notna().all(axis=1))
        except _FAULTS as error:
            raise SociolectError(
                f"formula: {self.name} can't be computed. Check its brackets, and that it does "
                "arithmetic on columns of numbers only."
            ) from error
        if values.dtype.kind == "O" and any(map(_is_text, values.dropna()[:1])):
            return as_factor(values)
        if undefined := int((given & ~np.isfinite(values := values.astype(float))).sum()):
            raise SociolectError(
                f"formula: {self.name} is infinite or undefined in {counted(undefined, 'row')}. "
                "For the logarithm of a count that may be 0, use log1p()."
            )
        return values


class Random(NamedTuple):
    """A random intercept, or an independent random slope, for each combination of some columns."""

    group: tuple[str, ...]
    slope: Variable | None = None

    @property
    def name(self) -> str:
        """As `speaker`, or `shared | speaker`."""
        return (f"{self.slope.name} | " if self.slope else "") + ":".join(self.group)


@dataclass(frozen=True)
class Formula:
    """A formula that has been read.

    Attributes:
        text: As it was written.
        outcome: What stands before the `~`.
        fixed: The fixed part, in which `v0` stands for the first of the variables, and so on.
        variables: Those of the fixed part.
        random: The random effects.
    """

    text: str
    outcome: Variable
    fixed: str
    variables: Sequence[Variable]
    random: Sequence[Random]


def quoted(name: str) -> str:
    """A column's name as a formula needs it, in backticks unless it is a plain one."""
    if re.fullmatch(r"[a-z][a-z0-9_]*", name) and name not in _RESERVED:
        return name
    return "`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`"


def names_in(formula: str) -> set[str]:
    """The columns that a formula may name, as a table spells them."""
    names = (match["quoted"] or match["name"] for match in _TOKEN.finditer(formula[:MAX_LENGTH]))
    return {column_name(re.sub(r"\\(.)", r"\1", name)) for name in names if name}


def read_formula(text: str, columns: Collection[str]) -> Formula:
    """Read a formula about a table with some columns. With no left side, it is about `mixed`."""
    if len(text) > MAX_LENGTH:
        raise SociolectError(f"formula: it may have up to {MAX_LENGTH:,} characters.")
    *left, right = _split(list(_tokens(text, columns)), "~")
    if not any(left):
        left = [[Token("column", _column("mixed", columns))]]
        text = f"mixed ~ {text.strip().lstrip('~').strip()}"
    outcome = list(_pieces(left[0]))
    if len(left) > 1 or len(outcome) > 1 or not isinstance(outcome[0], Variable) or not right:
        raise _misread("it needs one outcome, one ~, and then the terms")
    variables: list[Variable] = []
    fixed, random = [], []
    for term in _split(right, "+"):
        if not term:
            raise _misread("a + has no term beside it")
        if any(token.kind == "sign" and token.text[0] == "|" for token in term):
            random += _random(term)
        else:
            fixed.append(_with_placeholders(term, variables))
    if not random:
        raise _misread("one speaker's rows aren't independent, so it needs a random effect")
    joined = " + ".join(fixed) or "1"
    powers = [float(power) for power in re.findall(r"\^ ([\d.]+)", joined)]
    if sum(map(joined.count, "*/")) + 3 * sum(powers) > MAX_CROSSINGS + 2 * bool(powers):
        raise SociolectError("formula: it has too many interactions. Name those you need, as a:b.")
    return Formula(" ".join(text.split()), outcome[0], joined, variables, [*dict.fromkeys(random)])


def _misread(problem: str) -> SociolectError:
    return SociolectError(
        f"formula: {problem}. Write it as: outcome ~ age + gender + (1 | speaker)."
    )


def _tokens(text: str, columns: Collection[str]) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        kind, rest = str(match.lastgroup), text[match.end() :].lstrip()
        own = match[kind]
        if kind == "other":
            raise SociolectError(
                f"formula: {own} has no meaning here. Put a name with spaces or signs in "
                "backticks, as `first language`."
            )
        if kind == "name" and rest.startswith("("):
            if own not in FUNCTIONS:
                known = ", ".join(FUNCTIONS)
                raise SociolectError(f'formula: no function is named "{own}". There are: {known}.')
            yield Token("function", own)
        elif own == "ref" and re.match("=(?!=)", rest):
            yield Token("sign", "ref")
        elif kind in ("name", "quoted"):
            yield Token("column", _column(re.sub(r"\\(.)", r"\1", own), columns))
        else:
            yield Token(kind, own[1:-1] if kind == "text" else own)


def _column(name: str, columns: Collection[str]) -> str:
    if column_name(name) == "sex" and "sex" not in columns and "gender" in columns:
        return "gender"  # as a column of that name is read
    if found := next((own for own in (name, column_name(name)) if own in columns), None):
        return found
    raise SociolectError(
        f'formula: no column is named "{name}". The closest is {quoted(closest(name, columns))}. '
        f"There are: {listed(map(quoted, columns), 60)}."
    )


def _split(tokens: Sequence[Token], *signs: str) -> list[list[Token]]:
    """Divide tokens at some signs, where those stand outside all brackets."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        if (depth := depth + (token == _OPEN) - (token == _CLOSE)) < 0:
            break
        if not depth and token.kind == "sign" and token.text in signs:
            parts.append([])
        else:
            parts[-1].append(token)
    if depth:
        raise _misread("a bracket has no partner")
    return parts


def _pieces(tokens: Sequence[Token]) -> Iterator[Variable | Token]:
    """The variables among some tokens, and the signs and numbers between them."""
    call: list[Token] = []
    for token in tokens:
        if call or token.kind == "function":
            call.append(token)
            if call.count(_OPEN) == call.count(_CLOSE) > 0:
                yield Variable(tuple(call))
                call = []
        else:
            yield Variable((token,)) if token.kind == "column" else token


def _with_placeholders(term: Sequence[Token], variables: list[Variable]) -> str:
    """A fixed term's algebra. Its variables are added to a list, and named by their places."""
    words = []
    for piece in _pieces(term):
        if isinstance(piece, Variable):
            if piece not in variables:
                variables.append(piece)
            words.append(f"v{variables.index(piece)}")
        elif piece.kind == "number" or (piece.kind == "sign" and piece.text in "+-*/:^()"):
            words.append(piece.text)
        else:
            raise _misread(f"{piece.text} can stand only inside a function, as I(age > 30)")
    return " ".join(words)


def _random(term: Sequence[Token]) -> list[Random]:
    """The effects of a term such as `(1 | a/b)` or `(1 + x || a:b)`."""
    sides = _split(term[1:-1], "|", "||") if (term[0], term[-1]) == (_OPEN, _CLOSE) else []
    if len(sides) != 2:
        raise _misread("a random effect stands by itself, in brackets, with one |")
    groups: list[tuple[str, ...]] = []
    for level in _split(sides[1], "/"):
        parts = _split(level, ":")
        if any(len(part) != 1 or part[0].kind != "column" for part in parts):
            raise _misread("a column's name must follow the |")
        groups.append((*(groups[-1] if groups else ()), *(part[0].text for part in parts)))
    effects: list[Variable | None] = [None]
    for part in _split(sides[0], "+"):
        match list(_pieces(part)):
            case [Variable() as slope]:
                effects.append(slope)
            case [Token("number", "0")] if None in effects:
                effects.remove(None)
            case [Token("number", "1")]:
                pass
            case _:
                raise _misread("only 0, 1 or columns, joined by +, can stand before the |")
    if len(effects) > 1 and Token("sign", "||") not in term:
        raise SociolectError(
            "formula: correlated random slopes can't be fitted here. Write || for independent "
            "ones, as (1 + shared || speaker), or fit the table in R."
        )
    return [Random(group, slope) for group in groups for slope in effects]
