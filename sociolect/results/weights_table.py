"""Build the table that variationist journals expect: factor weights, ranges and tests."""

from collections.abc import Iterator

from sociolect.errors import plural
from sociolect.results.model_tables import (
    NamedModel,
    Row,
    correction_notes,
    dagger_notes,
    has_too_few_speakers_to_anonymise,
    mark_if_robustness_checked,
    mean_cell,
    model_title,
    omission_notes,
)
from sociolect.results.tables import Cell, FormattedNumber, Table, number_cell
from sociolect.results.wording import decimals_for_measurements, p_cell
from sociolect.statistics.factor_weights import SLOPE_LABEL
from sociolect.statistics.model import CentredFactor, Model

_TEST_COLUMNS = ("range", "χ²", "df", "p")
_WEIGHTS_NOTE = (
    "Log odds are by sum contrasts, and a weight is their inverse logit: above 0.5, it favours the "
    "outcome. A range is a factor's largest weight minus its smallest, times 100."
)
_ESTIMATES_NOTE = (
    "Estimates are by sum contrasts, in the outcome's unit. A range is a factor's largest estimate "
    "minus its smallest."
)
_TESTS_NOTE = "χ² is the likelihood-ratio test of leaving the factor out."
_NUMERIC_PREDICTOR_NOTE = (
    f"{SLOPE_LABEL} is one unit of a quantity. The first row holds where each quantity is 0."
)


def weights_table(named: NamedModel) -> Table:
    """Tabulate a regression's factor weights as Goldvarb and Rbrul do, strongest factor first."""
    model = named.model
    keys = ["factor", "level", "rows", "mean", "estimate", "weight", *_TEST_COLUMNS]
    headings = {"rows": plural(model.unit)}
    if model.is_linear:
        keys.remove("weight")
    else:
        headings |= {"mean": "%", "estimate": "log odds"}

    method_notes = [_ESTIMATES_NOTE if model.is_linear else _WEIGHTS_NOTE, _TESTS_NOTE]
    if any(factor.has_quantity for factor in model.centred):
        method_notes.append(_NUMERIC_PREDICTOR_NOTE)
    table = Table(
        name="weights" + named.name.removeprefix("model"),
        title=f"{model_title(named)}, by level",
        columns=[headings.get(key, key) for key in keys],
        rows=[
            [row.get(key, FormattedNumber("")) for key in keys]
            for row in _weights_table_rows(named)
        ],
        notes=[
            _fit_note(model),
            " ".join(method_notes),
            *correction_notes(model, named.wording, has_standard_errors=False),
            *dagger_notes(named),
            *omission_notes(model),
        ],
        names=2,
        is_compact=True,
        is_personal=has_too_few_speakers_to_anonymise(model),
    )
    return table.with_even_decimals()


def _weights_table_rows(named: NamedModel) -> Iterator[Row]:
    """Yield a factor-weight table's rows: the intercept, then each factor and its levels."""
    model = named.model
    assert model.design
    yield {
        "factor": "intercept" if model.is_linear else "input",
        "rows": model.rows,
        "mean": mean_cell(model, model.design.mean()),
        "estimate": number_cell(model.centred_intercept, _estimate_format(model)),
        "weight": number_cell(model.input, ".3f"),
    }
    for factor in model.centred:
        yield _factor_row(named, factor)
        for level in factor.levels:
            row: Row = {"level": level.level, "rows": level.rows}
            row["mean"] = mean_cell(model, level.mean)
            if level.is_knockout:
                row["level"] = f"{level.level} (knockout)"
            elif factor.has_quantity:
                row["estimate"] = _slope_cell(level.estimate)
            else:
                row["estimate"] = number_cell(level.estimate, _estimate_format(model))
                row["weight"] = number_cell(level.weight, ".3f")
            yield row


def _factor_row(named: NamedModel, factor: CentredFactor) -> Row:
    """Return a factor's heading row in a factor-weight table: its range and likelihood-ratio test.

    The range is its largest weight minus its smallest, times 100. A linear model's is the spread of
    its estimates.
    """
    model = named.model
    row: Row = {
        "factor": mark_if_robustness_checked(named.wording.title(factor.name), factor.name, model)
    }
    if factor.range is not None:
        row["range"] = number_cell(
            factor.range, _estimate_format(model) if model.is_linear else ".0f"
        )
    test = model.factors[factor.name].test if factor.name in model.factors else None
    if test:
        row |= {"χ²": number_cell(test.chi_square, ".2f"), "df": test.df, "p": p_cell(test.p)}
    return row


def _slope_cell(slope: float | None) -> Cell:
    """Format a slope to at least three significant figures, as its predictor may have any unit."""
    return number_cell(slope, f".{max(decimals_for_measurements([slope]) - 1, 3)}f")


def _estimate_format(model: Model) -> str:
    """Return the format spec for estimates: three decimals, or to suit a linear model's scale."""
    return (
        f".{decimals_for_measurements([model.residual_deviation])}f" if model.is_linear else ".3f"
    )


def _fit_note(model: Model) -> str:
    """Return a table note with a regression's log likelihood, AIC, R² and random-effect SDs."""
    assert model.quality
    quality = model.quality
    number_format = _estimate_format(model)
    deviations = [
        f"{name} {deviation:{number_format}} ({model.groups[name]:,} groups)"
        for name, deviation in model.deviations.items()
    ]
    if model.residual_deviation is not None:
        deviations.append(f"residual {model.residual_deviation:{number_format}}")
    return (
        f"Log likelihood {quality.log_likelihood:.3f}; AIC {quality.aic:.2f}; R² "
        f"{quality.r2_fixed:.3f} for the fixed effects, and {quality.r2_total:.3f} in all. Random "
        f"effects' standard deviations: {'; '.join(deviations)}."
    )
