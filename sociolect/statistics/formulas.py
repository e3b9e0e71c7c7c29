"""Parse a mixed model's formula in the notation of R's lme4."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sociolect.corpora.tables import column_name
from sociolect.errors import SociolectError, closest_match, format_list
from sociolect.statistics.expressions import FUNCTIONS, Token, Variable, quote_column_name

MAX_LENGTH = 4000  # characters
MAX_CROSSINGS = 10  # each `*` or `/` can double the number of terms
_TOKEN = re.compile(
    r"""\s*(?:`(?P<quoted>(?:[^`\\]|\\.)+)`|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>[^\W\d][\w.]*)"
    r"|(?P<sign>\|\||[=!<>]=|[-+*/:^|~(),=<>])|(?P<other>\S))",
    re.DOTALL,
)
_OPEN = Token("sign", "(")
_CLOSE = Token("sign", ")")

Term = tuple[str, ...]
"""The names of the variables in a main effect or an interaction."""


def term_name(term: Term) -> str:
    """Name a term, or a combination of grouping columns, as `gender:slot`."""
    return ":".join(term)


def variables_in(terms: Sequence[Term]) -> list[str]:
    """Return the distinct variables of some terms, in order of first appearance."""
    return list(dict.fromkeys(name for term in terms for name in term))


@dataclass(frozen=True)
class RandomTerm:
    """A random-effects term, such as `(1 + x | speaker)`. Its effects may be correlated.

    Attributes:
        group: The columns whose combinations define the groups.
        has_intercept: Whether there is a random intercept.
        slopes: The terms that have a random slope.
    """

    group: tuple[str, ...]
    has_intercept: bool = True
    slopes: tuple[Term, ...] = ()

    @property
    def name(self) -> str:
        """The term's name in messages: `speaker`, or `x | speaker` with a random slope for `x`."""
        if not self.slopes:
            return term_name(self.group)
        return f"{' + '.join(map(term_name, self.slopes))} | {term_name(self.group)}"


@dataclass(frozen=True)
class Formula:
    """A parsed mixed-model formula.

    Attributes:
        text: The formula as it was written.
        outcome: The dependent variable, before the `~`.
        variables: The variables of the fixed effects and random slopes, by name.
        terms: The fixed-effects terms in R's order, with main effects first.
        random: The random-effects terms.
    """

    text: str
    outcome: Variable
    variables: Mapping[str, Variable]
    terms: Sequence[Term]
    random: Sequence[RandomTerm]

    @property
    def grouping_columns(self) -> list[str]:
        """The columns that group the random effects, which follow a `|`."""
        return list(dict.fromkeys(name for random in self.random for name in random.group))

    @property
    def terms_and_slopes(self) -> list[Term]:
        """The fixed terms, and then any others that have a random slope."""
        slopes = [slope for random in self.random for slope in random.slopes]
        return list(dict.fromkeys([*self.terms, *slopes]))

    @property
    def columns(self) -> list[str]:
        """The names of all the columns that the formula uses."""
        variables = [self.outcome, *self.variables.values()]
        names = [name for variable in variables for name in variable.columns]
        return list(dict.fromkeys([*names, *self.grouping_columns]))

    def terms_using(self, columns: Collection[str]) -> list[str]:
        """Return the names of the fixed-effects terms that use any of the given columns."""
        return [
            term_name(term)
            for term in self.terms
            if any(column in columns for name in term for column in self.variables[name].columns)
        ]

    def with_terms(self, terms: Sequence[Term], random: Sequence[RandomTerm]) -> Self:
        """Return a formula with the same outcome and other terms of the same variables."""
        variables = {name: variable.text for name, variable in self.variables.items()}
        groups = {name: quote_column_name(name) for term in random for name in term.group}
        right_side = " + ".join(format_terms(terms, random, variables, groups))
        text = f"{self.outcome.text} ~ {right_side}"
        return replace(self, text=text, terms=terms, random=random)


def format_terms(
    terms: Sequence[Term],
    random: Sequence[RandomTerm],
    variables: Mapping[str, str],
    groups: Mapping[str, str],
) -> list[str]:
    """Return each term in lme4's notation, given the text of each variable and group."""

    def write_term(term: Term) -> str:
        return ":".join(variables[name] for name in term)

    texts = [write_term(term) for term in terms]
    for random_term in random:
        effects = ["1" if random_term.has_intercept else "0", *map(write_term, random_term.slopes)]
        group = ":".join(groups[name] for name in random_term.group)
        texts.append(f"({' + '.join(effects)} | {group})")
    return texts


def names_in_formula(formula: str) -> set[str]:
    """Return every name in a formula, normalised as a column name, without parsing it."""
    names = (match["quoted"] or match["name"] for match in _TOKEN.finditer(formula[:MAX_LENGTH]))
    return {column_name(unescape_name(name)) for name in names if name}


def parse_formula(text: str, columns: Collection[str]) -> Formula:
    """Parse an lme4-style formula whose variables must be among `columns`.

    With no left side, the outcome is the column `mixed`: whether an utterance mixes languages.
    """
    if len(text) > MAX_LENGTH:
        raise SociolectError(f"formula: it may have up to {MAX_LENGTH:,} characters.")
    *left_sides, right_side = _split_outside_brackets(list(_tokenise(text, columns)), "~")
    if not any(left_sides):
        left_sides = [[Token("column", find_column("mixed", columns))]]
        text = f"mixed ~ {text.strip().lstrip('~').strip()}"
    left_pieces = list(_group_variables(left_sides[0]))
    outcome = left_pieces[0] if len(left_pieces) == 1 else None
    if len(left_sides) > 1 or not isinstance(outcome, Variable) or not right_side:
        raise _syntax_error("it needs one outcome, one ~, and then the terms")

    fixed_parts = []
    random_parts = []
    for part in _split_outside_brackets(right_side, "+"):
        if not part:
            raise _syntax_error("a + has no term beside it")
        if any(token.kind == "sign" and token.text[0] == "|" for token in part):
            random_parts.append(part)
        else:
            fixed_parts.append(part)
    if not random_parts:
        raise _syntax_error("one speaker's rows aren't independent, so it needs a random effect")

    variables: dict[str, Variable] = {}
    terms, has_intercept = _expand_terms(fixed_parts, variables)
    if not has_intercept:
        raise SociolectError("formula: keep the intercept, and put any other number inside I().")
    random = [term for part in random_parts for term in _parse_random_term(part, variables)]
    return Formula(
        text=" ".join(text.split()),
        outcome=outcome,
        variables=variables,
        terms=terms,
        random=list(dict.fromkeys(random)),
    )


def _syntax_error(problem: str) -> SociolectError:
    """Return the error for a malformed formula, with an example of the notation."""
    return SociolectError(
        f"formula: {problem}. Write it as: outcome ~ age + gender + (1 | speaker)."
    )


def unescape_name(name: str) -> str:
    """Remove the backslash escapes from a name that was written between backticks."""
    return re.sub(r"\\(.)", r"\1", name)


def _tokenise(formula: str, columns: Collection[str]) -> Iterator[Token]:
    """Yield a formula's tokens, and raise on an unknown column, function or character."""
    for match in _TOKEN.finditer(formula):
        kind = str(match.lastgroup)
        text = match[kind]
        rest = formula[match.end() :].lstrip()
        if kind == "other":
            raise SociolectError(
                f"formula: {text} has no meaning here. Put a name with spaces or signs in "
                "backticks, as `first language`."
            )
        if kind == "name" and rest.startswith("("):
            if text not in FUNCTIONS:
                known = ", ".join(FUNCTIONS)
                raise SociolectError(f'formula: no function is named "{text}". There are: {known}.')
            yield Token("function", text)
        elif text == "ref" and re.match("=(?!=)", rest):
            yield Token("sign", "ref")
        elif kind in ("name", "quoted"):
            yield Token("column", find_column(unescape_name(text), columns))
        else:
            yield Token(kind, text[1:-1] if kind == "text" else text)


def find_column(name: str, columns: Collection[str], option: str = "formula") -> str:
    """Return the column that `name` refers to, ignoring case and spacing, or raise an error."""
    if name in columns:
        return name
    spellings = {column_name(column): column for column in columns}
    if column_name(name) in spellings:
        return spellings[column_name(name)]
    if column_name(name) == "sex" and "gender" in columns:
        return "gender"  # the readers rename a "sex" column to "gender"
    raise SociolectError(
        f'{option}: no column is named "{name}". The closest is '
        f"{quote_column_name(closest_match(name, columns))}. There are: "
        f"{format_list(map(quote_column_name, columns), 60)}."
    )


def _split_outside_brackets(tokens: Sequence[Token], *signs: str) -> list[list[Token]]:
    """Split tokens at each of the given operators that is outside all brackets."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        if token == _OPEN:
            depth += 1
        elif token == _CLOSE:
            depth -= 1
        if depth < 0:
            break
        if depth == 0 and token.kind == "sign" and token.text in signs:
            parts.append([])
        else:
            parts[-1].append(token)
    if depth:
        raise _syntax_error("a bracket has no partner")
    return parts


def _group_variables(tokens: Sequence[Token]) -> Iterator[Variable | Token]:
    """Yield each column or whole function call as a `Variable`, and other tokens unchanged."""
    call: list[Token] = []
    for token in tokens:
        if call or token.kind == "function":
            call.append(token)
            if call.count(_OPEN) == call.count(_CLOSE) > 0:
                yield Variable(tuple(call))
                call = []
        elif token.kind == "column":
            yield Variable((token,))
        else:
            yield token


def _expand_terms(
    parts: Sequence[Sequence[Token]], variables: dict[str, Variable]
) -> tuple[list[Term], bool]:
    """Expand a sum such as `a * b + c` into terms, and add its variables to `variables`.

    Returns:
        The terms, and whether the sum has an intercept.
    """
    import formulaic  # slow to import

    expression = " + ".join(_with_placeholders(part, variables) for part in parts) or "1"
    powers = [float(power) for power in re.findall(r"\^ ([\d.][-+\d.eE]*)", expression)]
    n_crossings = expression.count("*") + expression.count("/") + 3 * sum(powers)
    max_crossings = MAX_CROSSINGS + 2 if powers else MAX_CROSSINGS  # allows (a + b + c + d)^4
    if n_crossings > max_crossings:
        raise SociolectError("formula: it has too many interactions. Name those you need, as a:b.")
    try:
        expanded = formulaic.Formula(expression)
        products = [set(map(str, term.factors)) for term in expanded]
    except formulaic.errors.FormulaicError as error:
        raise SociolectError("formula: two terms need a +, * or : between them.") from error

    names = {f"v{index}": name for index, name in enumerate(variables)}
    terms = []
    for product in products:
        if product <= names.keys():
            terms.append(tuple(name for key, name in names.items() if key in product))
        elif product != {"1"}:
            raise SociolectError("formula: put a number inside I(), as I(2 * age).")
    return terms, {"1"} in products


def _with_placeholders(tokens: Sequence[Token], variables: dict[str, Variable]) -> str:
    """Write tokens with `v0`, `v1`, … for the variables, so formulaic sees no user text."""
    words = []
    for piece in _group_variables(tokens):
        if isinstance(piece, Variable):
            if variables.setdefault(piece.name, piece) != piece:
                raise SociolectError(
                    f"formula: {variables[piece.name].text} and {piece.text} are two codings of "
                    "one column. Write it the same way throughout."
                )
            words.append(f"v{list(variables).index(piece.name)}")
        elif piece.kind == "number" or (piece.kind == "sign" and piece.text in "+-*/:^()"):
            words.append(piece.text)
        else:
            raise _syntax_error(f"{piece.text} can stand only inside a function, as I(age > 30)")
    return " ".join(words)


def _parse_random_term(tokens: Sequence[Token], variables: dict[str, Variable]) -> list[RandomTerm]:
    """Parse a random term. As in lme4, `(1 | a/b)` and `(1 + x || a)` each give several."""
    is_bracketed = tokens[0] == _OPEN and tokens[-1] == _CLOSE
    sides = _split_outside_brackets(tokens[1:-1], "|", "||") if is_bracketed else []
    if len(sides) != 2:
        raise _syntax_error("a random effect stands by itself, in brackets, with one |")
    effects, grouping = sides

    groups = []
    group: tuple[str, ...] = ()
    for nested in _split_outside_brackets(grouping, "/"):
        for column in _split_outside_brackets(nested, ":"):
            if len(column) != 1 or column[0].kind != "column":
                raise _syntax_error("a column's name must follow the |")
            group += (column[0].text,)
        groups.append(group)

    slopes, has_intercept = _expand_terms([effects], variables)
    if not effects or not (slopes or has_intercept):
        raise _syntax_error("a 1 or a column must stand before the |")
    if Token("sign", "||") not in tokens:
        return [RandomTerm(group, has_intercept, tuple(slopes)) for group in groups]
    terms = []
    for group in groups:
        if has_intercept:
            terms.append(RandomTerm(group))
        terms += [RandomTerm(group, has_intercept=False, slopes=(slope,)) for slope in slopes]
    return terms
