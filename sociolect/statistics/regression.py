"""Fit logistic and linear mixed models, and report only the estimates that the data supports."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame, Series

from sociolect.arrays import Floats, Mask, count_distinct_by_group
from sociolect.corpora.model_labels import BY_MODEL
from sociolect.corpora.tables import cell_text, column_name
from sociolect.errors import SociolectError, format_count, format_list, plural
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL, NoFitError
from sociolect.statistics.clusters import Clusters
from sociolect.statistics.design import WEIGHT_COLUMN, Design, build_design, design_matrix
from sociolect.statistics.estimability import MIN_EVENTS, make_estimable
from sociolect.statistics.expressions import has_numeric_codes, readable_variable_name
from sociolect.statistics.factor_weights import SumContrasts
from sociolect.statistics.fitting import Fit, LogisticMixedModel
from sociolect.statistics.formulas import (
    Formula,
    RandomTerm,
    parse_formula,
    term_name,
    variables_in,
)
from sociolect.statistics.inference import Inference
from sociolect.statistics.linear import LinearMixedModel
from sociolect.statistics.model import GoodnessOfFit, Level, Model, OutcomeWords
from sociolect.statistics.random_effects import RandomBlock

_MAX_MISSING_SHARE = 0.2  # a variable that is missing in more of the rows gets a warning
# If more of the speakers have one outcome throughout, a failed fit is put down to separation.
_MAX_INVARIANT_SPEAKER_SHARE = 0.8
_MAX_RANDOM_EFFECTS = 12  # random intercepts and slopes for one row
_MAX_RANDOM_EFFECT_SD = 6  # in log odds; beyond it, nearly every group has only one outcome
# Progress is logged for a fit with this many rows, and for each test with this many speakers.
_MANY_ROWS = 10_000
_MANY_SPEAKERS = 500

logger = logging.getLogger(__name__)


def regress(
    formula: str,
    table: DataFrame,
    unit: str = "utterance",
    *,
    outcome_words: Mapping[str, OutcomeWords] | None = None,
    controls: Collection[str] = (),
    n_model_labelled: int = 0,
) -> Model:
    """Fit a mixed-effects regression to a table, given a formula in lme4's notation.

    A binary outcome gets a logistic model, and a continuous one a linear model. A row is left out
    if one of its values that the formula uses is model-labelled.

    Args:
        formula: The formula, such as `mixed ~ age + (1 | speaker)`.
        table: The rows, with a `speaker` column and optionally `partner`, `conversation` and
            frequency weights in `WEIGHT_COLUMN`.
        unit: The word for one row in messages, such as "token".
        outcome_words: The wording of each known outcome in warnings.
        controls: The terms that are only control variables, and so get no test.
        n_model_labelled: How many model-labelled rows the caller has already left out.

    Raises:
        SociolectError: If the formula is invalid. Too little data gives a warning, not an error.
    """
    parsed = parse_formula(formula, [name for name in table if name != WEIGHT_COLUMN])
    outcome = parsed.outcome.name
    default_words = OutcomeWords(
        noun=f"“{readable_variable_name(outcome)}”",
        predicate=f"meets “{readable_variable_name(outcome)}”",
    )
    words = (outcome_words or {}).get(outcome, default_words)

    weights = table[WEIGHT_COLUMN] if WEIGHT_COLUMN in table else Series(1, table.index)
    by_model = is_model_labelled(table, parsed.columns)
    if by_model.any():
        table = table[~by_model]
    design, missing = build_design(parsed, table)
    unfitted = Model(
        formula=parsed.text,
        outcome=outcome,
        unit=unit,
        controls=[name for name in map(term_name, parsed.terms) if name in controls],
        missing=missing,
        whole_design=design,
        model_labelled=n_model_labelled + int(weights[by_model].sum()),
    )
    too_few = _too_few_speakers_message(design, table["speaker"].nunique(), missing)
    if too_few:
        return replace(unfitted, warnings=[f"There is no model of {words.noun}: {too_few}"])

    clauses = [
        *_missing_data_warnings(missing, weights.sum(), unit),
        *_numeric_code_warnings(parsed, table),
    ]
    warnings = [f"In the model of {words.noun}, {clause}" for clause in clauses]
    return _fit_design(replace(unfitted, warnings=warnings), design, words)


def is_model_labelled(table: DataFrame, columns: Collection[str]) -> Mask:
    """Return a mask of the rows where a classifier gave the value of any of the columns."""
    by_model = np.zeros(len(table), bool)
    for name in columns:
        mark = model_label_column(name, table)
        if mark:
            labels = _cell_texts(table[name])
            by_model |= (labels != "") & (labels == _cell_texts(table[mark]))
    return by_model


def model_label_column(column: str, table: DataFrame) -> str | None:
    """Return the name of the column with a classifier's predictions of `column`, or None.

    Such a column's name ends in `_by_model`.
    """
    mark = column_name(column).removeprefix("original_") + BY_MODEL
    return next((name for name in table if column_name(name) == mark), None)


def _cell_texts(column: Series) -> NDArray[np.str_]:
    return np.array([cell_text(cell) for cell in column.to_numpy(object, na_value=None)])


def _too_few_speakers_message(
    design: Design, n_in_table: int, missing: Mapping[str, int]
) -> str | None:
    """Return why a design has too few speakers for a model, or None if it has enough."""
    n_speakers = design.count("speaker")
    if design.n_independent_groups >= MIN_CLUSTERS_FOR_INTERVAL:
        return None
    problem = (
        f"too few speakers. A regression needs {MIN_CLUSTERS_FOR_INTERVAL}, and the data has "
        f"{n_in_table:,}"
    )
    if n_speakers < n_in_table:
        lacking = format_list(sorted(missing, key=missing.__getitem__, reverse=True), 3)
        problem += f", but only {n_speakers} without those that lack {lacking}"
    if design.count("conversation") >= MIN_CLUSTERS_FOR_INTERVAL:
        problem += ". One speaker alone, whom --where can choose, needs that many conversations"
    return f"{problem}."


def _missing_data_warnings(missing: Mapping[str, int], n_rows: float, unit: str) -> Iterator[str]:
    """Yield a warning if any variable is missing in a large share of the rows."""
    shares = {name: count / n_rows for name, count in missing.items()}
    many = [
        f"“{name}” ({share:.0%})" for name, share in shares.items() if share > _MAX_MISSING_SHARE
    ]
    if many:
        yield f"many {plural(unit)} are left out for lack of {format_list(many)}."


def _numeric_code_warnings(formula: Formula, table: DataFrame) -> Iterator[str]:
    """Yield a warning for each column of numeric codes that the formula treats as a number."""
    for name, variable in formula.variables.items():
        if (
            len(variable.tokens) == 1
            and has_numeric_codes(table[name])
            and table[name].nunique() > 2
        ):
            yield (
                f"“{name}” is taken as a quantity, as in R. If its numbers are codes, put it in "
                "factor()."
            )


def _fit_design(unfitted: Model, whole_design: Design, words: OutcomeWords) -> Model:
    """Fit a design, and return `unfitted` with its estimates, tests and warnings filled in.

    If an interaction isn't significant, the model without it is fitted too, as `simplified`.
    """
    unit = unfitted.unit
    try:
        design, fixed, omissions = make_estimable(whole_design, unit, words)
        if design.n_observations >= _MANY_ROWS:
            logger.info(
                f"Fitting a model of {words.noun} to {format_count(design.n_observations, unit)}."
            )
        matrix = fixed.matrix[:, fixed.is_fitted]
        blocks = _random_blocks(design)
        regression = _fit_mixed_model(design, matrix, blocks)
    except NoFitError as reason:
        return replace(unfitted, warnings=[f"There is no model of {words.noun}: {reason}"])

    inference = Inference(design, fixed, regression, unit)
    show_progress = design.count("speaker") >= _MANY_SPEAKERS
    factors = inference.factors(untested=unfitted.controls, show_progress=show_progress)
    random_effects = _summarise_random_effects(design, regression.fit)
    n_effects = matrix.shape[1] - 1 - len(unfitted.controls)
    clauses = [
        *omissions.term_notes,
        *inference.warnings,
        *_model_warnings(design, n_effects, unit),
    ]
    warnings = [f"In the model of {words.noun}, {clause}" for clause in dict.fromkeys(clauses)]
    variables = variables_in(design.formula.terms)
    contrasts = SumContrasts(design, fixed, regression.fit, inference.clusters)
    reported = [factor for name, factor in factors.items() if name not in unfitted.controls]
    term_sentences = [note[0].upper() + note[1:] for note in omissions.term_notes]
    levels: list[Level] = []
    for name in variables:
        levels += _level_counts(design, name, inference.clusters)
    model = replace(
        unfitted,
        factors=factors,
        rows=design.n_observations,
        outcomes=0 if design.is_linear else design.n_outcomes,
        speakers=design.count("speaker"),
        conversations=design.count("conversation"),
        knockouts=omissions.knockouts,
        omissions=[*omissions.row_notes, *term_sentences],
        deviations=random_effects.standard_deviations,
        correlations=random_effects.correlations,
        groups=random_effects.n_groups,
        levels=levels,
        ranges={
            name: (float(design.values[name].min()), float(design.values[name].max()))
            for name in variables
            if design.as_categorical(name) is None
        },
        warnings=[*unfitted.warnings, *omissions.row_notes, *warnings],
        centred=contrasts.factors(reported, omissions.knockouts),
        centred_intercept=contrasts.intercept(),
        quality=_goodness_of_fit(design, matrix, blocks, regression.fit),
        design=design,
        fit=regression.fit,
    )

    simpler = _without_nonsignificant_interactions(model, whole_design.formula)
    if simpler is None:
        return replace(model, simple_effects=inference.simple_effects())
    simplified = _fit_design(
        replace(unfitted, formula=simpler.text), replace(whole_design, formula=simpler), words
    )
    all_warnings = list(dict.fromkeys([*model.warnings, *simplified.warnings]))
    return replace(model, simplified=simplified, warnings=all_warnings)


def _without_nonsignificant_interactions(model: Model, formula: Formula) -> Formula | None:
    """Return the formula without its non-significant highest-order interactions, if any."""
    assert model.design
    fitted = model.design.formula.terms
    nonsignificant = []
    for term in fitted:
        factor = model.factors.get(term_name(term))
        is_largest = not any(set(term) < set(other) for other in fitted)
        if len(term) > 1 and is_largest and not (factor and factor.is_significant):
            nonsignificant.append(term)
    if not nonsignificant:
        return None
    return formula.with_terms(
        [term for term in fitted if term not in nonsignificant], formula.random
    )


def _random_blocks(design: Design) -> list[RandomBlock]:
    """Build the design of each random-effects term, and raise if there are too many effects."""
    blocks = []
    for random in design.formula.random:
        columns, _ = design_matrix(design.values, random.slopes, random.has_intercept)
        if not columns.any(axis=0).all():
            raise NoFitError(f"the random slope {random.name} has an empty cell. Leave it out.")
        blocks.append(RandomBlock(design.group_codes(random.group), columns))
    n_effects = sum(block.columns.shape[1] for block in blocks)
    if n_effects > _MAX_RANDOM_EFFECTS:
        raise SociolectError(
            f"formula: it has {n_effects} random intercepts and slopes, counting one for each "
            f"level of a category, and the most is {_MAX_RANDOM_EFFECTS}. Leave some slopes out."
        )
    return blocks


def _fit_mixed_model(
    design: Design, matrix: Floats, blocks: Sequence[RandomBlock]
) -> LogisticMixedModel | LinearMixedModel:
    """Fit a linear or logistic mixed model, and raise if its groups separate the outcome."""
    if design.is_linear:
        return LinearMixedModel(design.outcome, design.weights, matrix, blocks)
    separation = "nearly every {} has one outcome throughout (separation)."
    try:
        regression = LogisticMixedModel(design.outcome, design.weights, matrix, blocks)
    except NoFitError as error:
        n_outcomes = Series(design.outcome).groupby(design.groups["speaker"]).nunique()
        if (n_outcomes == 1).mean() > _MAX_INVARIANT_SPEAKER_SHARE:
            raise NoFitError(separation.format("speaker")) from error
        raise
    cov_factors = regression.fit.cov_factors
    for random, block, cov_factor in zip(design.formula.random, blocks, cov_factors, strict=True):
        variances = ((block.columns @ cov_factor) ** 2).sum(axis=1)
        if variances.mean() > _MAX_RANDOM_EFFECT_SD**2:
            raise NoFitError(separation.format(term_name(random.group)))
    return regression


def _goodness_of_fit(
    design: Design, matrix: Floats, blocks: Sequence[RandomBlock], fit: Fit
) -> GoodnessOfFit:
    """Return a fit's log likelihood, parameter count, and Nakagawa and Schielzeth's R²."""
    counts = design.weights.astype(np.int64)
    fixed_variance = float(np.cov(matrix @ fit.coefficients, fweights=counts))
    random_variance = 0.0
    n_parameters = matrix.shape[1]
    for block, cov_factor in zip(blocks, fit.cov_factors, strict=True):
        variances = ((block.columns @ cov_factor) ** 2).sum(axis=1)
        random_variance += float(np.average(variances, weights=counts))
        n_parameters += len(cov_factor) * (len(cov_factor) + 1) // 2

    residual_variance = np.pi**2 / 3  # of the logistic distribution
    if fit.residual_deviation is not None:
        residual_variance = fit.residual_deviation**2
        n_parameters += 1
    total = fixed_variance + random_variance + residual_variance
    return GoodnessOfFit(
        log_likelihood=-fit.deviance / 2,
        n_parameters=n_parameters,
        r2_fixed=fixed_variance / total,
        r2_total=(fixed_variance + random_variance) / total,
    )


class _RandomEffectSummary(NamedTuple):
    """The estimates of a model's random effects, each keyed by the effect's name."""

    standard_deviations: dict[str, float]
    correlations: dict[str, float]
    n_groups: dict[str, int]


def _summarise_random_effects(design: Design, fit: Fit) -> _RandomEffectSummary:
    """Return the random effects' standard deviations, correlations and numbers of groups."""
    summary = _RandomEffectSummary(standard_deviations={}, correlations={}, n_groups={})
    for random, cov_factor in zip(design.formula.random, fit.cov_factors, strict=True):
        effects = _random_effect_names(design, random)
        group = term_name(random.group)
        covariance = cov_factor @ cov_factor.T
        standard_deviations = np.sqrt(covariance.diagonal())
        for effect, standard_deviation in zip(effects, standard_deviations, strict=True):
            name = group if effect == "intercept" else f"{effect} | {group}"
            summary.standard_deviations[name] = float(standard_deviation)
            summary.n_groups[name] = design.n_groups(random.group)
        for first, second in combinations(range(len(effects)), 2):
            name = f"{effects[first]}, {effects[second]} | {group}"
            scale = standard_deviations[first] * standard_deviations[second]
            summary.correlations[name] = float(covariance[first, second] / scale)
    return summary


def _random_effect_names(design: Design, random: RandomTerm) -> list[str]:
    _, coefficients = design_matrix(design.values[:0], random.slopes, random.has_intercept)
    return [coefficient.name for coefficient in coefficients]


def _model_warnings(design: Design, n_effects: int, unit: str) -> Iterator[str]:
    """Yield a warning clause for each problem that affects all of a model's estimates."""
    if design.is_single_speaker:
        yield "all the rows are one speaker's, so the findings are about her and nobody else."
    elif not _has_speaker_intercept(design):
        yield "speakers have no random intercept, so the intervals may be too narrow."
    if not design.is_linear and design.n_rarer_outcome < MIN_EVENTS * n_effects:
        yield (
            f"the rarer outcome has {format_count(design.n_rarer_outcome, unit)}, which is few for "
            f"{format_count(n_effects, 'term')}. The estimates may be too large."
        )


def _has_speaker_intercept(design: Design) -> bool:
    """Return whether each speaker has a random intercept, or one for each level of a factor."""
    speakers = design.group_codes(["speaker"])
    for random in design.formula.random:
        has_factor_slope = any(design.is_category(slope[0]) for slope in random.slopes)
        is_by_speaker = np.array_equal(design.group_codes(random.group), speakers)
        if is_by_speaker and (random.has_intercept or has_factor_slope):
            return True
    return False


def _level_counts(design: Design, variable: str, clusters: Clusters) -> Iterator[Level]:
    """Yield the row, outcome and speaker counts for each level of a variable.

    Levels that so few people have that they could be identified are skipped.
    """
    categories = design.as_categorical(variable)
    if categories is None:
        return
    codes = categories.codes.astype(np.int64)
    speakers = design.groups["speaker"].to_numpy()
    names = categories.categories
    n_speakers = count_distinct_by_group(codes[speakers >= 0], speakers[speakers >= 0], len(names))
    for code, name in enumerate(names):
        in_level = codes == code
        if in_level.any() and not clusters.is_identifying((variable,), in_level):
            n_outcomes = int(design.weights[in_level] @ design.outcome[in_level])
            yield Level(
                factor=variable,
                level=name,
                rows=int(design.weights[in_level].sum()),
                outcomes=None if design.is_linear else n_outcomes,
                speakers=int(n_speakers[code]),
                mean=design.mean(in_level),
            )
