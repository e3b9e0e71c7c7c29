"""Evaluate a formula's variables, such as `log(length)` or `I(age > 30)`, as R does.

Nothing that a user wrote is run. A column's name or a quoted text is only ever looked up, and what
is computed is put together here from numbers, operators and the functions in `FUNCTIONS`.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from pandas import Categorical, DataFrame, Series, factorize

from sociolect.corpora.values import read_numbers
from sociolect.errors import SociolectError, format_count, format_list

_NUMPY_FUNCTIONS = ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs")
_EVALUATION_ERRORS = (SyntaxError, KeyError, TypeError, ValueError, AttributeError, RecursionError)
_R_KEYWORDS = {"if", "else", "repeat", "while", "function", "for", "next", "break", "in"}
_R_CONSTANTS = {"TRUE", "FALSE", "NULL", "NA", "NaN", "Inf"}
_RESERVED_IN_R = _R_KEYWORDS | _R_CONSTANTS

# The value of an expression: a column, or a literal.
_Value: TypeAlias = Series | np.float64 | str

_OPERATORS: dict[type[ast.AST], Callable[..., _Value]] = {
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
    """Convert a column to a categorical with R's order of levels, and any `ref` level first.

    That order is numeric or alphabetical. As in R, a numeric `ref` is a position in it, from 1.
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
    """Return the level that `ref` selects by name or by position, and raise if none matches."""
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


def has_numeric_codes(column: Series) -> bool:
    """Return whether a text column holds only numbers, such as the codes "1", "2" and "3"."""
    if column.dtype.kind in "biuf":
        return False
    values = column.dropna().unique()
    if not all(isinstance(value, str) for value in values):
        return False
    return len(read_numbers(column.name, values)) == len(values)


def quote_column_name(name: str) -> str:
    """Return a column's name as a formula needs it: in backticks, unless R allows it bare."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", name) and name not in _RESERVED_IN_R:
        return name
    return "`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`"


def readable_variable_name(name: str) -> str:
    """Format a variable's name for use in a sentence: `I(length>1)` becomes `length > 1`."""
    identity_call = re.fullmatch(r"I\((.*)\)", name, re.DOTALL)
    is_interaction = "):" in name
    if not identity_call or is_interaction:
        return name
    # Quoted text is matched too, so that an operator inside it gets no spaces.
    pattern = r'(?P<text>"[^"]*")|[=!<>]=|[<>]'
    return re.sub(pattern, lambda match: match["text"] or f" {match[0]} ", identity_call[1])


FUNCTIONS: dict[str, Callable[..., Series]] = {
    **{name: partial(Series.apply, func=getattr(np, name)) for name in _NUMPY_FUNCTIONS},
    "scale": lambda column: (column - column.mean()) / column.std(),
    "I": lambda column: column,
    "factor": as_factor,
    "as.factor": as_factor,
    "relevel": as_factor,
}


class Token(NamedTuple):
    """A lexical token of a formula: a `column`, `function`, `text`, `number` or `sign`."""

    kind: str
    text: str


@dataclass(frozen=True)
class Variable:
    """A variable of a formula: a column, or a function of columns such as `log(length)`."""

    tokens: tuple[Token, ...]

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the variable uses."""
        return [text for kind, text in self.tokens if kind == "column"]

    @property
    def name(self) -> str:
        """The variable's name in results. `factor(x)` and `relevel(x, …)` are named `x`."""
        functions = {FUNCTIONS[text] for kind, text in self.tokens if kind == "function"}
        signs = {text for kind, text in self.tokens if kind == "sign"}
        if functions == {as_factor} and signs <= {"(", ")", ",", "ref", "="} and self.columns:
            return self.columns[0]
        return "".join(f'"{text}"' if kind == "text" else text for kind, text in self.tokens)

    @property
    def text(self) -> str:
        """The variable written in formula notation, with column names quoted as needed."""
        pieces = []
        for kind, text in self.tokens:
            if kind == "column":
                pieces.append(quote_column_name(text))
            elif kind == "text":
                pieces.append(f"'{text}'" if '"' in text else f'"{text}"')
            elif kind == "sign" and text[0] in "<=>!":
                pieces.append(f" {text} ")
            else:
                pieces.append(", " if text == "," else text)
        return "".join(pieces)

    @property
    def is_comparison(self) -> bool:
        """Whether the variable is a comparison, which R treats as a factor of two levels."""
        node = self._syntax_tree()
        while isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args:
            token_index = int(node.func.id.removeprefix("v"))
            if self.tokens[token_index].text != "I":
                return False
            node = node.args[0]
        return isinstance(node, ast.Compare)

    def values(self, table: DataFrame) -> Series:
        """Evaluate the variable for each row. It is missing wherever one of its columns is."""
        if len(self.tokens) == 1 and table[self.name].dtype.kind in "biuf":
            numbers = table[self.name].astype(float)
            if not np.isinf(numbers.to_numpy()).any():
                return numbers
        is_known = table[self.columns].notna().all(axis=1)
        try:
            tokens = {f"v{index}": token for index, token in enumerate(self.tokens)}
            with np.errstate(all="ignore"):
                values = _evaluate(self._syntax_tree(), tokens, table)
            if not isinstance(values, Series):
                raise TypeError("the expression uses no column")
            values = values.where(is_known)
        except _EVALUATION_ERRORS as error:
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
        """Parse the variable's R expression as a Python syntax tree, with placeholder names.

        Each token that isn't an operator is replaced by `v` and its index, such as `v0`.
        """
        pieces = []
        for index, (kind, text) in enumerate(self.tokens):
            pieces.append(text.replace("^", "**") if kind == "sign" else f"v{index}")
        return ast.parse(" ".join(pieces), mode="eval").body


def _token_value(token: Token, table: DataFrame) -> _Value:
    """Return the literal or column that a token stands for. As in R, numeric codes are numbers."""
    if token.kind == "number":
        return np.float64(token.text)
    if token.kind == "text":
        return token.text
    column = table[token.text]
    if has_numeric_codes(column):
        return column.map(read_numbers(column.name, column.dropna())).astype(float)
    return column.astype(float) if column.dtype.kind in "biuf" else column


def _evaluate(node: ast.expr, tokens: Mapping[str, Token], table: DataFrame) -> _Value:
    """Evaluate a syntax tree whose names are keys of `tokens`. A comparison gives 0 or 1."""
    evaluate = partial(_evaluate, tokens=tokens, table=table)
    match node:
        case ast.Name(name):
            return _token_value(tokens[name], table)
        case ast.UnaryOp(sign, operand):
            return _OPERATORS[type(sign)](evaluate(operand))
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](evaluate(left), evaluate(right))
        case ast.Compare(left, [comparison], [right]):
            sides = _coerce_for_comparison([evaluate(left), evaluate(right)])
            is_true = _OPERATORS[type(comparison)](*sides)
            return is_true.astype(float) if isinstance(is_true, Series) else np.float64(is_true)
        case ast.Call(ast.Name(name), arguments, keywords) if tokens[name].kind == "function":
            positional = [evaluate(argument) for argument in arguments]
            named = {str(keyword.arg): evaluate(keyword.value) for keyword in keywords}
            return FUNCTIONS[tokens[name].text](*positional, **named)
    raise SyntaxError


def _coerce_for_comparison(sides: list[_Value]) -> list[_Value]:
    """Convert both sides of a comparison to text if either is text, as R does."""
    if not any(isinstance(side, str) or side.dtype.kind == "O" for side in sides):
        return sides
    return [
        side.astype(object).map(_level_name, na_action="ignore").fillna("")
        if isinstance(side, Series)
        else _level_name(side)
        for side in sides
    ]


def _level_name(value: str | float) -> str:
    return value if isinstance(value, str) else f"{float(value):.15g}"


def _sort_key(value: str | float) -> tuple[str, str] | tuple[float]:
    """Return a key that sorts levels as R does: by number, or by alphabet with lower case first."""
    if isinstance(value, str):
        return (value.casefold(), value.swapcase())
    return (value,)
