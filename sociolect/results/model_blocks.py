"""Build the blocks of a page that show a regression, and how its outcome differs between people."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pandas import DataFrame, Series

from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.errors import format_count, format_list, format_tally
from sociolect.results.charts import Bar, Chart, effects_chart, scatter_plot
from sociolect.results.convergence_report import convergence_pairs_table, gaps_table
from sociolect.results.effects import reported_factors
from sociolect.results.model_tables import (
    NamedModel,
    correction_notes,
    omission_notes,
    paper_table,
    supplementary_tables,
)
from sociolect.results.page import Block, Choice, Personal, Searchable
from sociolect.results.wording import Wording, capitalised, effect_step
from sociolect.statistics.convergence import Convergence
from sociolect.statistics.model import Effect, Model

MAX_PAGE_ROWS = 2000  # of a table or a chart
_MAX_MAIN_EFFECTS = 8  # in the chart that opens a page
_MAX_CHARTED_ATTRIBUTES = 20
_MAX_CHARTED_VALUES = 20  # of a categorical attribute; with more, it gets no chart
_HOW_TO_READ = (
    "A mixed-effects logistic regression. An odds ratio above 1 makes the outcome more likely, "
    "with the other terms held fixed, and an interval that includes 1 leaves the direction open. "
    "Each level is compared with its factor's first level. SE is the standard error of the log "
    "odds, and df stands for degrees of freedom. model.R fits it again in R."
)
_HOW_TO_READ_LINEAR = (
    "A linear mixed model. An estimate is a difference in the outcome's own unit, with the other "
    "terms held fixed, and an interval that includes 0 leaves the direction open. Each level is "
    "compared with its factor's first level. SE is the estimate's standard error, and df stands "
    "for degrees of freedom. model.R fits it again in R."
)
_LOGISTIC_METHOD = (
    "mixed-effects logistic regressions, fitted by maximum likelihood with Laplace's approximation"
)
_LINEAR_METHOD = "linear mixed models, fitted by maximum likelihood"
_TESTS_METHOD = "Effects have Wald intervals and p-values, and factors have likelihood-ratio tests."
_CORRECTION_METHOD = (
    "Terms that vary only between speakers or other groups, or that have a random slope, have a "
    "small-sample correction: Student's t and F with between-within degrees of freedom (df), and "
    "standard errors multiplied by the square root of n / df, for n independent groups."
)


def model_blocks(named: NamedModel) -> Iterator[Block]:
    """Yield the report's forest plots and tables for a regression, and a guide to reading them.

    They also cover any refits without non-significant interactions or with topic-drift controls.
    """
    for member in named.with_refits():
        model = member.model
        if model.fit is None:
            yield from model.warnings
            continue
        effects = model.terms
        if effects:
            wording = member.wording
            bars = [effect_bar(model, effect, wording, wording.label(effect)) for effect in effects]
            yield effects_chart(member.name, wording.heading, bars, model.is_linear)
        yield paper_table(member)
        yield from supplementary_tables(member)
        yield f"Formula: {model.formula}."
    if named.model.fit:
        yield _HOW_TO_READ_LINEAR if named.model.is_linear else _HOW_TO_READ


def main_effects_chart(named: NamedModel) -> Chart | None:
    """Chart the effects of a regression's reported factors, with the significant ones first."""
    model = named.model
    wording = named.wording
    bars = []
    for name in sorted(reported_factors(model), key=lambda name: not model.has_finding(name)):
        tested_model = model.basis_for(name)
        for effect in tested_model.factors[name].effects:
            bars.append(effect_bar(tested_model, effect, wording, wording.label(effect)))
    if not bars:
        return None
    title = f"Effects on {wording.noun}"
    if len(bars) > _MAX_MAIN_EFFECTS:
        title = f"Some effects on {wording.noun}"
    return effects_chart("main-effects", title, bars[:_MAX_MAIN_EFFECTS], model.is_linear)


def methods_text(models: Iterable[NamedModel]) -> str:
    """Write a methods paragraph on some regressions: their formulas, data and robustness checks."""
    fitted = [member for named in models for member in named.with_refits() if member.model.fit]
    if not fitted:
        return ""
    kinds = dict.fromkeys(
        _LINEAR_METHOD if member.model.is_linear else _LOGISTIC_METHOD for member in fitted
    )
    texts = [f"Effects are from {', and from '.join(kinds)}.", _TESTS_METHOD]
    if any(correction_notes(member.model, member.wording) for member in fitted):
        texts.append(_CORRECTION_METHOD)
    for member in fitted:
        texts += _methods_sentences(member.model, member.wording)
    return " ".join(texts)


def _methods_sentences(model: Model, wording: Wording) -> Iterator[str]:
    """Yield a methods section's sentences on one regression.

    They cover its formula, its data, any small-sample corrections and any robustness checks.
    """
    assert model.design
    remark = f"{wording.heading_suffix}," if wording.heading_suffix else ""
    yield (
        f"The model of {wording.noun}{remark} was "
        f"{model.design.formula.text}, on {format_count(model.rows, model.unit)} of "
        f"{format_count(model.speakers, 'speaker')}."
    )
    yield from omission_notes(model)
    corrected = [
        f"{name} ({factor.correction.df:,} df)"
        for name, factor in model.factors.items()
        if factor.correction
    ]
    if corrected:
        yield f"The correction applied to {format_list(corrected, 40)}."
    if model.controls:
        yield (
            f"Of its terms, {len(model.controls)} are sums over neighbouring rows, weighted by "
            "nearness, which control for topic drift."
        )
    if model.checked_factors:
        yield (
            f"Topic drift could explain {format_list(model.checked_factors, 40)}, so the "
            "findings about those are from the model that controls for it."
        )
    if model.simplified:
        yield "The main effects of an interaction that wasn't significant were tested without it."
    if model.simple_effects:
        yield "The variables of a significant interaction were estimated at each other's values."
    if model.bias_checks:
        factors = dict.fromkeys(check.factor for check in model.bias_checks)
        sources = dict.fromkeys(check.source for check in model.bias_checks)
        yield (
            f"In the {model.bias_checks[0].name} check, {format_list(factors, 40)} had a Wald test "
            f"against the effect that would come from {' or from '.join(sources)}."
        )


def convergence_blocks(convergence: Convergence, noun: str) -> Iterator[Block]:
    """Yield the report's tables on whether conversation partners grow more alike.

    The first has the mean differences between speakers' rates, and the second each pair's rates.
    `noun` names what the rates are of, such as `mixing`.
    """
    gaps = gaps_table(convergence)
    if gaps.rows:
        yield gaps
    if len(convergence.pairs):
        pairs = Searchable(convergence_pairs_table(convergence, noun, MAX_PAGE_ROWS))
        yield Personal([pairs, *truncation_note("pairs", len(convergence.pairs))])


def omission_blocks(notes: Sequence[str], skipped: Counter[str]) -> list[Block]:
    """Return a report block on the data that was left out, or [] if none was.

    `notes` say what was excluded by design, and `skipped` counts what was skipped in reading the
    corpus.
    """
    texts = list(notes)
    if skipped:
        texts.append(f"Reading the corpus skipped: {format_tally(skipped)}.")
    return [Personal(texts)] if texts else []


def truncation_note(name: str, n_rows: int, max_rows: int = MAX_PAGE_ROWS) -> list[Block]:
    """Return a note that a report shows only some rows of `name.csv`, or [] if it shows all."""
    if n_rows <= max_rows:
        return []
    return [f"These are {max_rows:,} of the {n_rows:,}. {name}.csv has them all."]


def effect_bar(model: Model, effect: Effect, wording: Wording, label: str) -> Bar:
    """Make a forest plot's entry for one effect, with its confidence interval.

    A numeric predictor's effect is scaled to the same change as in the report's text, such as a
    decade of age.
    """
    step = effect_step(model, effect, wording)
    if step.size != 1:
        label = f"{label}, {step.words}"
    size, low, high = effect.scaled_to_step(step.size)
    return Bar(label=label, series="", value=size, low=low, high=high)


def people_charts(
    noun: str,
    attributes: DataFrame,
    names: Series,
    heights: Series,
    sizes: Series,
    axes: tuple[str, str],
    from_zero: bool = True,
) -> Iterator[Block]:
    """Yield a report's menu of scatter plots of an outcome against each speaker attribute.

    Each person is a dot.

    Args:
        noun: The outcome's name, such as `mixing`.
        attributes: Each person's attributes. The next three series have the same index.
        names: Each person's name.
        heights: Each person's value on the y axis.
        sizes: How much each person said, which sets the size of the dot.
        axes: The titles of `heights` and of `sizes`.
        from_zero: Whether the heights' axis must start at 0.
    """
    charts: dict[str, list[Block]] = {}
    for name, values in attributes.loc[sizes.nlargest(MAX_PAGE_ROWS).index].items():
        is_quantity = values.dtype == float
        if not is_quantity:  # leave out the values that too few people share
            values = values.where(values.map(values.value_counts()) >= MIN_PEOPLE_PER_VALUE)
        is_drawable = values.nunique() > 1 and (
            is_quantity or values.nunique() <= _MAX_CHARTED_VALUES
        )
        if not is_drawable or len(charts) == _MAX_CHARTED_ATTRIBUTES:
            continue
        people = values.dropna().index
        columns = (values[people], heights[people], sizes[people], names[people])
        points = list(zip(*columns, strict=True))
        plain_name = name.replace("_", " ")
        title = f"{capitalised(noun)} by {plain_name}: each of {len(people):,} speakers is a dot"
        charts[name] = [scatter_plot(f"by-{name}", title, (plain_name, *axes), points, from_zero)]
    if charts:
        yield Personal([Choice("Attribute", charts)])
