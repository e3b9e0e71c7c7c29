"""Build a regression's tables. Every figure in a row comes from one fit, and notes say how."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import floor, isinf, log10

from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.errors import format_count, format_list, plural
from sociolect.results.effects import conditions_text
from sociolect.results.level_order import in_reading_order
from sociolect.results.tables import Cell, FormattedNumber, Table, number_cell, percent_cell
from sociolect.results.wording import (
    Wording,
    decimals_for_measurements,
    effect_step,
    format_effect_and_bounds,
    p_cell,
)
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.clusters import Correction
from sociolect.statistics.design import TRUTH_VALUES
from sociolect.statistics.model import Effect, Factor, Level, Model

Row = dict[str, Cell]

_ODDS_COLUMNS = ("odds ratio", "95% low", "95% high")
_EFFECT_COLUMNS = (*_ODDS_COLUMNS, "log odds", "SE", "df", "p")
_TEST_COLUMNS = ("chi-square", "df", "p", "F", "F's error df")
_YES_OR_NO = {"0": "no", "1": "yes", TRUTH_VALUES[0]: "no", TRUTH_VALUES[1]: "yes"}
# What some columns hold instead, in a linear model. It has no odds ratios.
_LINEAR_HEADINGS = {"log odds": "estimate", "%": "mean"}
_DAGGER = "†"
_WALD_NOTE = "An effect's interval and p follow from its {} and SE, by Student's t with its df."
_LIKELIHOOD_RATIO_NOTE = "A factor's own row has its likelihood-ratio test."
_INTERACTION_NOTE = (
    "A term inside an interaction has no test, and its effect holds where the other variables are "
    "at their first level, or at 0."
)


@dataclass(frozen=True)
class NamedModel:
    """A regression, with the file name of its table and the wording of its findings."""

    name: str
    model: Model
    wording: Wording

    def with_refits(self) -> Iterator["NamedModel"]:
        """Yield this regression, and then its refits.

        Those are the refits without non-significant interactions, and with controls for topic
        drift.
        """
        yield self
        if self.model.simplified:
            remark = ", without the interactions that aren't significant"
            yield from self._refit("simplified", self.model.simplified, remark).with_refits()
        if self.model.checked:
            remark = ", controlling for topic drift"
            yield from self._refit("checked", self.model.checked, remark).with_refits()

    def _refit(self, suffix: str, model: Model, remark: str) -> "NamedModel":
        wording = replace(
            self.wording, heading_suffix=self.wording.heading_suffix.removesuffix(remark) + remark
        )
        return NamedModel(f"{self.name}_{suffix}", model, wording)


def effects_tables(named: NamedModel) -> list[Table]:
    """Make a table with one row for each effect, for a regression and for each refit of it.

    A refit drops non-significant interactions or controls for topic drift. Each table is followed
    by any tables of simple effects and bias checks.
    """
    tables = []
    for member in named.with_refits():
        tables += [effects_table(member), *supplementary_tables(member)]
    return tables


def full_model_tables(named: NamedModel) -> list[Table]:
    """Make a full, journal-style table for a regression and for each refit of it.

    A refit drops non-significant interactions or controls for topic drift. Each table is followed
    by any tables of simple effects and bias checks.
    """
    tables = []
    for member in named.with_refits():
        tables += [paper_table(member), *supplementary_tables(member)]
    return tables


def supplementary_tables(named: NamedModel) -> Iterator[Table]:
    """Yield the tables of a model's simple effects and bias checks, if it has any."""
    if named.model.simple_effects:
        yield _simple_effects_table(named)
    if named.model.bias_checks:
        yield _bias_checks_table(named)


def effects_table(named: NamedModel) -> Table:
    """Tabulate a regression with one row for each effect, leaving out the control terms."""
    model = named.model
    rows = [
        {"term": mark_if_robustness_checked(named.wording.label(effect), effect.factor, model)}
        | _effect_cells(effect)
        for effect in model.terms
    ]
    notes = [*dagger_notes(named), *_model_labelled_notes(model)]
    if model.controls:
        notes.append(
            f"The model also has {format_count(len(model.controls), 'control')} for drift."
        )
    return _build_table(
        model,
        name=named.name,
        title=model_title(named),
        columns=("term", *_EFFECT_COLUMNS),
        rows=rows,
        notes=notes,
    )


def paper_table(named: NamedModel) -> Table:
    """Make a journal-style table of a regression, with counts, estimates and tests.

    Each factor's heading row holds its likelihood-ratio test.
    """
    model = named.model
    counts = (plural(model.unit), "%", "speakers")
    columns = ("factor", "level", *counts, *_ODDS_COLUMNS, "log odds", "SE", *_TEST_COLUMNS)
    title = model_title(named)
    if model.intercept is None:
        return _build_table(
            model, name=named.name, title=title, columns=columns, rows=[], notes=model.warnings
        )
    notes = [f"{_wald_note(model)} {_LIKELIHOOD_RATIO_NOTE}"]
    if any(factor.is_in_interaction for factor in model.factors.values()):
        notes.append(_INTERACTION_NOTE)
    notes += correction_notes(model, named.wording)
    notes += dagger_notes(named)
    notes += omission_notes(model)
    rows = list(_paper_rows(named))
    return _build_table(
        model, name=named.name, title=title, columns=columns, rows=rows, notes=notes
    )


def correction_notes(model: Model, wording: Wording, has_standard_errors: bool = True) -> list[str]:
    """Return a table note on the small-sample correction of standard errors and p-values.

    It gives the formulas, and each corrected factor's n and degrees of freedom. The list is empty
    if no factor is corrected.
    """
    titles: dict[Correction, list[str]] = {}
    for factor in model.factors.values():
        if factor.correction:
            titles.setdefault(factor.correction, []).append(wording.title(factor.name))
    if not titles:
        return []
    clauses = [
        f"n = {correction.n_units:,} and df = {correction.df:,} for {format_list(names, 40)}, by "
        f"{correction.unit}"
        for correction, names in titles.items()
    ]
    standard_errors = ""
    if has_standard_errors:
        standard_errors = "Its SE is that of maximum likelihood times the square root of n / df. "
    return [
        "A term that rests on n comparisons between speakers or other groups has between-within "
        f"degrees of freedom (df). {standard_errors}Its test's p is that of F = "
        "(exp(chi-square / n) − 1) × df / the chi-square's df. "
        f"Here {'; '.join(clauses)}."
    ]


def omission_notes(model: Model) -> list[str]:
    """Return table notes that say which observations and terms a regression leaves out."""
    notes = [*_model_labelled_notes(model), *model.omissions]
    if model.missing:
        missing_counts = ", ".join(
            f"{count:,} with no “{name}”" for name, count in model.missing.items()
        )
        notes.append(f"{plural(model.unit).capitalize()} left out: {missing_counts}.")
    return notes


def _model_labelled_notes(model: Model) -> list[str]:
    if not model.model_labelled:
        return []
    return [
        f"Only {plural(model.unit)} that a person coded are used, and "
        f"{model.model_labelled:,} model-labelled ones are left out."
    ]


def dagger_notes(named: NamedModel) -> list[str]:
    """Return the footnotes for †, which marks factors that also depend on a robustness check.

    The check is a refit with controls for topic drift, or a test against a known bias, and has its
    own table.
    """
    model = named.model
    notes = []
    if model.checked_factors:
        notes.append(
            f"{_DAGGER} Topic drift could explain this term. Its finding is from the table that "
            "controls for topic drift."
        )
    if model.bias_checks:
        check_name = model.bias_checks[0].name
        notes.append(f"{_DAGGER} The finding also rests on the table of the {check_name} check.")
    return notes


def mark_if_robustness_checked(title: str, factor: str, model: Model) -> str:
    """Append the footnote mark † to a predictor's title if a robustness check applies to it.

    The check is a refit with controls for topic drift, or a test of the effect against the size
    that a known bias alone would give.
    """
    is_checked = any(check.factor == factor for check in model.bias_checks)
    return f"{title} {_DAGGER}" if is_checked or factor in model.checked_factors else title


def model_title(named: NamedModel) -> str:
    """Return a regression table's title, with its numbers of rows, speakers and conversations."""
    model = named.model
    title = (
        f"{named.wording.heading}: {format_count(model.rows, model.unit)} of "
        f"{format_count(model.speakers, 'speaker')}"
    )
    if model.conversations:
        title += f" in {format_count(model.conversations, 'conversation')}"
    return title


def has_too_few_speakers_to_anonymise(model: Model) -> bool:
    """Tell whether a model has fewer than three speakers, so its tables can't be anonymous."""
    return 0 < model.speakers < MIN_PEOPLE_PER_VALUE


def _wald_note(model: Model) -> str:
    return _WALD_NOTE.format("estimate" if model.is_linear else "log odds")


def _build_table(
    model: Model,
    *,
    name: str,
    title: str,
    columns: Sequence[str],
    rows: Sequence[Row],
    notes: Sequence[str],
) -> Table:
    """Build a regression's table from rows that map column names to cells.

    For a linear model, the estimate replaces the odds ratio and log odds, and "mean" replaces "%".
    """
    headings = columns
    if model.is_linear:  # its estimate, under the key "log odds", takes the odds ratio's place
        columns = [column for column in columns if column != "log odds"]
        columns[columns.index("odds ratio")] = "log odds"
        headings = [_LINEAR_HEADINGS.get(column, column) for column in columns]
    cells = [[row.get(column, FormattedNumber("")) for column in columns] for row in rows]
    table = Table(
        name=name,
        title=title,
        columns=headings,
        rows=cells,
        names=2 if "level" in columns else 1,
        notes=notes,
        is_personal=has_too_few_speakers_to_anonymise(model),
    )
    return table.with_even_decimals()


def _interval_cells(effect: Effect, step: float = 1) -> Row:
    """Return an effect's odds ratio or difference and its 95% bounds, as cells by column name.

    They are for a change of `step` in the predictor.
    """
    columns = ("log odds", *_ODDS_COLUMNS[1:]) if effect.is_linear else _ODDS_COLUMNS
    return dict(zip(columns, format_effect_and_bounds(effect, step), strict=True))


def _effect_cells(effect: Effect) -> Row:
    """Return an effect's size, interval, estimate, SE, df and p, as table cells by column name.

    They have enough decimals for a reader to recompute the p-value.
    """
    decimals = 2 - floor(log10(effect.standard_error))  # three significant figures of the SE
    decimals = min(max(decimals, 4), 12)
    return {
        **_interval_cells(effect),
        "log odds": number_cell(effect.estimate, f".{decimals}f"),
        "SE": number_cell(effect.standard_error, f".{decimals}f"),
        "df": _df_cell(effect.df),
        "p": p_cell(effect.p),
    }


def _df_cell(df: float) -> Cell:
    return FormattedNumber("Inf") if isinf(df) else int(df)


def mean_cell(model: Model, mean: float) -> Cell:
    """Format a mean outcome: as a percentage, or in its own unit for a linear model."""
    if not model.is_linear:
        return percent_cell(mean)
    assert model.whole_design
    outcome = model.whole_design.outcome
    return number_cell(mean, f".{decimals_for_measurements([outcome.max() - outcome.min()])}f")


def _count_cells(model: Model, level: Level) -> Row:
    """Return a factor level's observation count, mean outcome and speaker count, by column name."""
    mean = mean_cell(model, level.mean)
    return {plural(model.unit): level.rows, "%": mean, "speakers": level.speakers}


def _paper_rows(named: NamedModel) -> Iterator[Row]:
    """Yield a regression table's rows: intercept, factors, controls and random effects."""
    model = named.model
    assert model.design
    all_rows = Level("", "", model.rows, model.outcomes, model.speakers, model.design.mean())
    intercept = number_cell(model.intercept, ".4f")
    yield {"factor": "intercept", "log odds": intercept} | _count_cells(model, all_rows)

    knocked_out = (knockout.factor for knockout in model.knockouts)
    for name in dict.fromkeys([*model.factors, *knocked_out]):
        if name in model.controls:
            continue
        heading: Row = {
            "factor": mark_if_robustness_checked(named.wording.title(name), name, model)
        }
        factor = model.factors.get(name)
        if factor:
            yield heading | _likelihood_ratio_cells(factor)
            yield from _level_rows(model, factor, named.wording)
        else:
            yield heading
        for knockout in model.knockouts:
            if knockout.factor == name:
                level = _YES_OR_NO.get(knockout.level, knockout.level)
                yield {"level": f"{level} (knockout)"} | _count_cells(model, knockout)

    yield from _control_rows(model)
    yield from _random_effect_rows(model)


def _control_rows(model: Model) -> Iterator[Row]:
    """Yield a regression table's rows for any terms that control for topic drift.

    Those terms are sums over neighbouring observations, weighted by nearness.
    """
    if model.control_effects:
        yield {"factor": "controls for drift"}
    for effect in model.control_effects:
        cells = _effect_cells(effect)
        yield {
            "level": effect.term.replace("_", " "),
            "log odds": cells["log odds"],
            "SE": cells["SE"],
        }


def _random_effect_rows(model: Model) -> Iterator[Row]:
    """Yield the rows of the random effects' standard deviations and correlations."""
    yield {"factor": "random effects' standard deviations"}
    for name, deviation in model.deviations.items():
        yield {
            "level": f"{name} ({model.groups[name]:,})",
            "log odds": number_cell(deviation, ".4f"),
        }
    if model.is_linear:
        yield {"level": "residual", "log odds": number_cell(model.residual_deviation, ".4f")}
    if model.correlations:
        yield {"factor": "random effects' correlations"}
    for name, correlation in model.correlations.items():
        yield {"level": name, "log odds": number_cell(correlation, ".2f")}


def _likelihood_ratio_cells(factor: Factor) -> Row:
    """Return the table cells for a factor's likelihood-ratio test: chi-square, df and p.

    A test with a small-sample correction also gets its F statistic and denominator df.
    """
    test = factor.test
    if test is None:
        return {}
    cells: Row = {
        "chi-square": number_cell(test.chi_square, ".2f"),
        "df": test.df,
        "p": p_cell(test.p),
    }
    if test.f is not None:
        cells |= {"F": number_cell(test.f, ".2f"), "F's error df": _df_cell(test.denominator_df)}
    return cells


def _level_rows(model: Model, factor: Factor, wording: Wording) -> Iterator[Row]:
    """Yield a regression table's rows for one factor: one per level, or else one per effect."""
    effects = {effect.level or "1": effect for effect in factor.effects}
    by_name = {level.level: level for level in model.levels if level.factor == factor.name}
    reference = list(by_name)[:1]
    levels = [by_name[name] for name in dict.fromkeys(reference + in_reading_order(by_name))]
    assert model.design
    for level in levels:
        is_named = model.design.is_category(factor.name) and level.level not in TRUTH_VALUES
        row: Row = {"level": level.level if is_named else _YES_OR_NO[level.level]}
        row |= _count_cells(model, level)
        if level.level in effects:
            row |= _effect_cells(effects[level.level])
        yield row

    listed_levels = {level.level for level in levels}
    for effect in factor.effects:
        if (effect.level or "1") in listed_levels:
            continue
        value_range = model.ranges.get(factor.name)
        label = f"{value_range[0]:.4g} to {value_range[1]:.4g}" if value_range else effect.contrast
        if value_range and factor.name.startswith("log("):
            label = f"logarithm, {label}"
        yield {"level": label} | _effect_cells(effect)
        step = effect_step(model, effect, wording)
        if step.size != 1:
            yield {"level": step.words, **_interval_cells(effect, step.size)}


def _simple_effects_table(named: NamedModel) -> Table:
    """Tabulate each interacting variable's effect at each value of the other variables."""
    rows = [
        {
            "term": named.wording.label(effect),
            "where": conditions_text(named.model, conditions, named.wording),
            **_effect_cells(effect),
        }
        for effect, conditions in named.model.simple_effects
    ]
    title = f"{named.wording.heading}: each variable of an interaction, at the others' values"
    columns = ("term", "where", *_EFFECT_COLUMNS)
    return _build_table(
        named.model,
        name=f"{named.name}_simple_effects",
        title=title,
        columns=columns,
        rows=rows,
        notes=[_wald_note(named.model)],
    )


def _bias_checks_table(named: NamedModel) -> Table:
    """Tabulate Wald tests of whether a regression's effects differ from what bias alone gives.

    The bias is estimated by a check such as a placebo or measurement-error analysis. A row has the
    log odds minus the bias, or a joint F test if the factor has several coefficients. For a
    significant factor, "survived" says whether it stays so, in the same direction, net of the bias.
    """
    rows = []
    for check in named.model.bias_checks:
        row: Row = {"factor": named.wording.title(check.factor), "bias from": check.source}
        if check.net:
            row |= {"bias": number_cell(check.bias, ".4f"), **_effect_cells(check.net)}
        else:
            row |= {"F": number_cell(check.f, ".2f"), "df": check.df, "p": p_cell(check.p)}
            row["F's error df"] = _df_cell(check.denominator_df)
        if named.model.finding_p(check.factor) < SIGNIFICANCE_LEVEL:
            row["survived"] = "yes" if check.is_survived else "no"
        rows.append(row)

    columns = ["factor", "bias from", "bias", "log odds", "SE", "df"]
    note = "The log odds are the model's, minus the bias. Their p is by Student's t with the df."
    if not all(check.net for check in named.model.bias_checks):
        columns += ["F", "F's error df"]
        note += " A factor with several effects has one Wald test of them all."
    title = f"{named.wording.heading}: the {named.model.bias_checks[0].name} check"
    return _build_table(
        named.model,
        name=f"{named.name}_check",
        title=title,
        columns=[*columns, "p", "survived"],
        rows=rows,
        notes=[note],
    )
