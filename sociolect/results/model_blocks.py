"""The parts of a page that show a regression, and how its outcome differs between people."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pandas import DataFrame, Series

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.errors import plural, tally
from sociolect.results.charts import Bar, forest, scatter
from sociolect.results.courses import gaps_table, pairs_table
from sociolect.results.effects import Wording, paper_table, step
from sociolect.results.methods import REGRESSION
from sociolect.results.page import Block, Choice, Personal, Searchable
from sociolect.statistics.convergence import Convergence
from sociolect.statistics.model import Effect, Model

MOST_ROWS = 2000  # of a table or a chart
_ATTRIBUTES, _VALUES = 20, 20  # that are drawn
_ODDS = (
    "A mixed-effects logistic regression. An odds ratio above 1 makes the outcome likelier, with "
    "the other terms held fixed, and an interval that holds 1 leaves the direction open. A level "
    "is set against its factor's first. SE is the standard error of the log odds, and chi-square "
    "is a likelihood-ratio test of the whole factor."
)
_CHECKED = (
    "The intervals and p-values of these allow for more than chance, and so are wider than their "
    "standard errors imply: {}."
)


def model_blocks(name: str, model: Model, wording: Wording) -> Iterator[Block]:
    """A model's forest plot, its table for a paper, and how to read them."""
    if model.intercept is None:
        yield from model.warnings
        return
    if model.terms:
        bars = [odds_bar(model, term, wording.label(term)) for term in model.terms]
        yield forest(name, wording.heading, bars)
    yield paper_table(name, model, wording)
    yield _ODDS
    if checked := [f"{wording.label(t)}, for {t.checks}" for t in model.terms if t.checks]:
        yield _CHECKED.format("; ".join(checked))
    yield f"Formula: {model.formula}."
    if missing := ", ".join(f"{n:,} with no {lack}" for lack, n in model.missing.items()):
        yield f"{plural(model.unit).capitalize()} left out: {missing}."


def model_sentence(models: Iterable[Model]) -> str:
    """Say for a paper's methods which regressions were fitted, if any were."""
    formulas = dict.fromkeys(model.formula for model in models if model.intercept is not None)
    return f"{REGRESSION} The formulas were: {'; '.join(formulas)}." if formulas else ""


def course_blocks(found: Convergence, noun: str) -> Iterator[Block]:
    """The gaps between partners and between strangers, and each pair's course."""
    if (gaps := gaps_table(found)).rows:
        yield gaps
    if len(found.pairs):
        pairs = Searchable(pairs_table(found, noun, MOST_ROWS))
        yield Personal([pairs, *cut_short("pairs", len(found.pairs))])


def left_out(notes: Sequence[str], skipped: Counter[str]) -> list[Block]:
    """The notes on what was left out by design, and the counts of what reading skipped."""
    reading = [f"Reading the corpus skipped: {tally(skipped)}."] if skipped else []
    return [Personal([*notes, *reading])] if notes or reading else []


def cut_short(name: str, size: int, most: int = MOST_ROWS) -> list[Block]:
    """Say so if a page shows only some of a table's rows."""
    return [f"These are {most:,} of the {size:,}. {name}.csv has them all."] if size > most else []


def odds_bar(model: Model, term: Effect, label: str) -> Bar:
    """A term's odds ratio, for a forest plot. That of one year would be too near 1 to see."""
    units = step(model, term)
    ratios = (own**units for own in (term.odds_ratio, term.low, term.high))
    return Bar(label + ", for 10 years" * (units > 1), "", *ratios)


def people_charts(
    noun: str,
    attributes: DataFrame,
    names: Series,
    shares: Series,
    sizes: Series,
    axes: tuple[str, str],
) -> Iterator[Block]:
    """A chart for each attribute, in which each person is a dot.

    Args:
        noun: What is drawn, as `mixing`.
        attributes: A row for each person, and so have the next three.
        names: Who she is.
        shares: Her height in the chart, from 0 to 1.
        sizes: How much she said.
        axes: The names of those two.
    """
    charts: dict[str, list[Block]] = {}
    for name, values in attributes.loc[sizes.nlargest(MOST_ROWS).index].items():
        if values.dtype != float:
            values = values.where(values.map(values.value_counts()) >= FEWEST_IN_A_GROUP)
        drawable = values.nunique() > 1 and (values.dtype == float or values.nunique() <= _VALUES)
        if drawable and len(charts) < _ATTRIBUTES:
            known, plain = values.dropna(), name.replace("_", " ")
            points = zip(
                known,
                100 * shares[known.index],
                sizes[known.index],
                names[known.index],
                strict=True,
            )
            title = (
                f"{noun[0].upper()}{noun[1:]} by {plain}: each of {len(known):,} speakers is a dot"
            )
            charts[name] = [scatter(f"by-{name}", title, (plain, *axes), list(points))]
    if charts:
        yield Personal([Choice("Attribute", charts)])
