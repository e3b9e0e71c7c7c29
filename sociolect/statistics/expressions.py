"""Compute a formula's variables, such as `log(clear)` or `I(age > 30)`, as R does.

Nothing that a user wrote is run. A column's name or a quoted text is only ever looked up, and what
is computed is put together here from numbers, operators and the functions in `FUNCTIONS`.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pandas import Categorical, DataFrame, Series, factorize

from sociolect.corpora.values import read_numbers
from sociolect.errors import SociolectError, format_count, format_list

_MATHEMATICS = ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs")
_FAULTS = (SyntaxError, KeyError, TypeError, ValueError, AttributeError, RecursionError)
_RESERVED_IN_R = {
    *("if", "else", "repeat", "while", "function", "for", "next", "break", "in"),
    *("TRUE", "FALSE", "NULL", "NA", "NaN", "Inf"),
}
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def as_factor(column: Series, ref: str | float | None = None) -> Series:
    """Turn a column into categories, in R's order: by number or alphabet, with any `ref` first.

    As in R, a `ref` that is a number is a position in that order, from 1.
    """
    if column.dtype == "category":
        factor = column.array
    else:
        codes, values = factorize(column)
        names = [_level_name(value) for value in values]
        levels = dict.fromkeys(_level_name(value) for value in sorted(values, key=_sort_key))
        factor = Categorical(names, list(levels)).take(codes, allow_fill=True)
    if ref is not None:
        reference = _reference_level(list(factor.categories), ref)
        others = [level for level in factor.categories if level != reference]
        factor = factor.reorder_categories([reference, *others])
    return Series(factor, column.index)


def _reference_level(levels: list[str], ref: str | float) -> str:
    if not isinstance(ref, str):
        if ref not in range(1, len(levels) + 1):
            raise SociolectError(
                f"formula: ref = {ref:g} is a position, and there are {len(levels)} values. "
                f'To name a value, write ref = "{ref:g}".'
            )
        return levels[int(ref) - 1]
    if ref in levels:
        return ref
    raise SociolectError(f'formula: no value is "{ref}". There are: {format_list(levels)}.')


def is_coded(column: Series) -> bool:
    """Tell whether a column of categories has only numbers for their names, as 1, 2 and 3."""
    if column.dtype.kind in "biuf":
        return False
    values = column.dropna().unique()
    if not all(isinstance(value, str) for value in values):
        return False
    return len(read_numbers(column.name, values)) == len(values)


def quoted(name: str) -> str:
    """Write a column's name as a formula needs it: in backticks, unless it is a plain one."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", name) and name not in _RESERVED_IN_R:
        return name
    return "`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`"


def readable(name: str) -> str:
    """Write a variable's name for a sentence: `I(length>1)` becomes `length > 1`."""
    inside = re.fullmatch(r"I\((.*)\)", name, re.DOTALL)
    if not inside or "):" in name:
        return name
    # A quoted text is matched too, so that a sign inside it is passed over.
    return re.sub(r'("[^"]*")|[=!<>]=|[<>]', lambda match: match[1] or f" {match[0]} ", inside[1])


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(Series.apply, func=getattr(np, name)) for name in _MATHEMATICS},
    "scale": lambda column: (column - column.mean()) / column.std(),
    "I": lambda column: column,
    "factor": as_factor,
    "as.factor": as_factor,
    "relevel": as_factor,
}


class Token(NamedTuple):
    """A piece of a formula. Its kind is `column`, `function`, `text`, `number` or `sign`."""

    kind: str
    text: str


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
        """The name that a result gives it. The factor of a column goes by that column's name."""
        functions = {FUNCTIONS[text] for kind, text in self.tokens if kind == "function"}
        signs = {text for kind, text in self.tokens if kind == "sign"}
        if functions == {as_factor} and signs <= {"(", ")", ",", "ref", "="} and self.columns:
            return self.columns[0]
        return "".join(f'"{text}"' if kind == "text" else text for kind, text in self.tokens)

    @property
    def text(self) -> str:
        """The variable as a formula would have it."""
        pieces = []
        for kind, text in self.tokens:
            if kind == "column":
                pieces.append(quoted(text))
            elif kind == "text":
                pieces.append(f"'{text}'" if '"' in text else f'"{text}"')
            elif kind == "sign" and text[0] in "<=>!":
                pieces.append(f" {text} ")
            else:
                pieces.append(", " if text == "," else text)
        return "".join(pieces)

    @property
    def is_comparison(self) -> bool:
        """Whether its value is true or false, which R takes for a factor of two levels."""
        node = self._syntax_tree()
        while isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args:
            if self.tokens[int(node.func.id[1:])].text != "I":
                return False
            node = node.args[0]
        return isinstance(node, ast.Compare)

    def values(self, table: DataFrame) -> Series:
        """Compute its numbers or categories. They are missing where one of its columns is."""
        if len(self.tokens) == 1 and table[self.name].dtype.kind in "biuf":
            numbers = table[self.name].astype(float)
            if not np.isinf(numbers.to_numpy()).any():
                return numbers
        is_known = table[self.columns].notna().all(axis=1)
        try:
            operands = {
                f"v{place}": _operand(token, table)
                for place, token in enumerate(self.tokens)
                if token.kind != "sign"
            }
            with np.errstate(all="ignore"):
                values = _evaluate(self._syntax_tree(), operands).where(is_known)
        except _FAULTS as error:
            raise SociolectError(
                f"formula: {self.name} can't be computed. Check its brackets, and that it does "
                "arithmetic on columns of numbers only."
            ) from error

        has_text = any(isinstance(value, str) for value in values.dropna()[:1])
        if has_text:
            return as_factor(values)
        values = values.astype(float)
        n_undefined = int((is_known & ~np.isfinite(values)).sum())
        if n_undefined:
            raise SociolectError(
                f"formula: {self.name} is infinite or undefined in "
                f"{format_count(n_undefined, 'row')}. For the logarithm of a count that may be 0, "
                "use log1p()."
            )
        return values

    def _syntax_tree(self) -> ast.expr:
        """Parse its signs. Every other token is replaced by `v` and its position."""
        pieces = []
        for place, (kind, text) in enumerate(self.tokens):
            pieces.append(text.replace("^", "**") if kind == "sign" else f"v{place}")
        return ast.parse(" ".join(pieces), mode="eval").body


def _operand(token: Token, table: DataFrame) -> Any:
    """Look up what a token stands for. As in R, a column of codes such as 1 and 2 has numbers."""
    if token.kind == "function":
        return FUNCTIONS[token.text]
    if token.kind == "number":
        return np.float64(token.text)
    if token.kind == "text":
        return token.text
    column = table[token.text]
    if is_coded(column):
        return column.map(read_numbers(column.name, column.dropna())).astype(float)
    return column.astype(float) if column.dtype.kind in "biuf" else column


def _evaluate(node: ast.expr, operands: Mapping[str, Any]) -> Any:
    """Compute an expression. As in R's arithmetic, a comparison counts as 0 or 1."""
    match node:
        case ast.Name(name):
            return operands[name]
        case ast.UnaryOp(sign, operand):
            return _OPERATORS[type(sign)](_evaluate(operand, operands))
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](_evaluate(left, operands), _evaluate(right, operands))
        case ast.Compare(left, [comparison], [right]):
            sides = _comparable([_evaluate(left, operands), _evaluate(right, operands)])
            return 1.0 * _OPERATORS[type(comparison)](*sides)
        case ast.Call(function, arguments, keywords):
            positional = [_evaluate(argument, operands) for argument in arguments]
            named = {str(keyword.arg): _evaluate(keyword.value, operands) for keyword in keywords}
            return _evaluate(function, operands)(*positional, **named)
    raise SyntaxError


def _comparable(sides: list[Any]) -> list[Any]:
    """Prepare the two sides of a comparison. As in R, a number beside a text is taken as text."""
    if not any(isinstance(side, str) or side.dtype.kind == "O" for side in sides):
        return sides
    return [
        side.astype(object).map(_level_name, na_action="ignore").fillna("")
        if isinstance(side, Series)
        else _level_name(side)
        for side in sides
    ]


def _level_name(value: Any) -> str:
    return value if isinstance(value, str) else f"{float(value):.15g}"


def _sort_key(value: Any) -> Any:
    return (value.casefold(), value.swapcase()) if isinstance(value, str) else value
