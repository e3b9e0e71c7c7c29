"""Logistic and linear mixed models, which give only the estimates that their data can support."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from pandas import DataFrame, Series

from sociolect.arrays import Floats, Mask, count_distinct_by_group
from sociolect.corpora.model_labels import BY_MODEL
from sociolect.corpora.tables import cell_text, column_name
from sociolect.errors import SociolectError, format_count, format_list, plural
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, NoFitError
from sociolect.statistics.design import WEIGHT, Design, build_design, model_matrix
from sociolect.statistics.estimability import FEWEST_EVENTS, make_estimable
from sociolect.statistics.expressions import is_coded, readable
from sociolect.statistics.factor_weights import SumContrasts
from sociolect.statistics.fitting import Fit, MixedLogit
from sociolect.statistics.formulas import Formula, RandomTerm, read_formula, term_name
from sociolect.statistics.inference import Inference
from sociolect.statistics.linear import MixedLinear
from sociolect.statistics.model import Level, Model, OutcomeWords, Quality
from sociolect.statistics.random_effects import RandomBlock
from sociolect.statistics.support import Support

_MANY_MISSING = 0.2  # of the rows
_NEARLY_ALL = 0.8  # of the speakers
_MOST_RANDOM_EFFECTS = 12  # that one row has
_WIDEST = 6  # a random effect's deviation, at which nearly every group has one outcome only
# From this many rows a fit says that it has begun, and from this many speakers each test does.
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
    """Fit a formula to a table, with a `speaker`, and perhaps a `partner` and a `conversation`.

    An outcome of 0 and 1 gets a logistic model, and a measurement a linear one. A row is left out
    if a model gave it a label that the formula uses.

    Args:
        formula: In the notation of R.
        table: The rows. With a `WEIGHT` column, each stands for so many.
        unit: What a row is.
        outcome_words: For the table's own outcomes, how warnings should speak of them.
        controls: The terms that are there for the others' sake, and need no test.
        n_model_labelled: How many such rows the caller has left out already.

    Raises:
        SociolectError: If the formula can't be read. What the data can't support is a warning.
    """
    parsed = read_formula(formula, [name for name in table if name != WEIGHT])
    outcome = parsed.outcome.name
    unnamed = OutcomeWords(noun=f"“{readable(outcome)}”", predicate=f"meets “{readable(outcome)}”")
    words = (outcome_words or {}).get(outcome, unnamed)

    weights = table[WEIGHT] if WEIGHT in table else Series(1, table.index)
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
    too_few = _too_few_speakers(design, table["speaker"].nunique(), missing)
    if too_few:
        return replace(unfitted, warnings=[f"There is no model of {words.noun}: {too_few}"])

    doubts = [*_many_missing(missing, weights.sum(), unit), *_coded_quantities(parsed, table)]
    warnings = [f"In the model of {words.noun}, {doubt}" for doubt in doubts]
    return _fit(replace(unfitted, warnings=warnings), design, words)


def is_model_labelled(table: DataFrame, columns: Collection[str]) -> Mask:
    """Find the rows in which a model, and no person, gave the value of one of some columns."""
    by_model = np.zeros(len(table), bool)
    for name in columns:
        mark = mark_of(name, table)
        if mark:
            labels = _texts(table[name])
            by_model |= (labels != "") & (labels == _texts(table[mark]))
    return by_model


def mark_of(column: str, table: DataFrame) -> str | None:
    """Name the column that holds what a model said of another column, if there is one."""
    mark = column_name(column).removeprefix("original_") + BY_MODEL
    return next((name for name in table if column_name(name) == mark), None)


def _texts(column: Series) -> np.ndarray:
    return np.array([cell_text(cell) for cell in column.to_numpy(object, na_value=None)])


def _too_few_speakers(design: Design, n_in_table: int, missing: Mapping[str, int]) -> str | None:
    """Say so if there are too few speakers, and whether rows with gaps had more."""
    n_speakers = design.count("speaker")
    if design.n_independent_groups >= FEWEST_FOR_AN_INTERVAL:
        return None
    problem = (
        f"too few speakers. It takes {FEWEST_FOR_AN_INTERVAL}, and its rows have {n_in_table:,}"
    )
    if n_speakers < n_in_table:
        lacking = format_list(sorted(missing, key=missing.__getitem__, reverse=True), 3)
        problem += f", but only {n_speakers} without those that lack {lacking}"
    if design.count("conversation") >= FEWEST_FOR_AN_INTERVAL:
        problem += ". One speaker alone, whom --where can choose, needs that many conversations"
    return f"{problem}."


def _many_missing(missing: Mapping[str, int], n_rows: float, unit: str) -> Iterator[str]:
    shares = {name: count / n_rows for name, count in missing.items()}
    many = [f"“{name}” ({share:.0%})" for name, share in shares.items() if share > _MANY_MISSING]
    if many:
        yield f"many {plural(unit)} are left out for lack of {format_list(many)}."


def _coded_quantities(formula: Formula, table: DataFrame) -> Iterator[str]:
    for name, variable in formula.variables.items():
        if len(variable.tokens) == 1 and is_coded(table[name]) and table[name].nunique() > 2:
            yield (
                f"“{name}” is taken as a quantity, as in R. If its numbers are codes, put it in "
                "factor()."
            )


def _fit(unfitted: Model, whole_design: Design, words: OutcomeWords) -> Model:
    """Fit a design, and fill in a model that so far only says what was asked for."""
    unit = unfitted.unit
    try:
        design, fixed, omissions = make_estimable(whole_design, unit, words)
        if design.n_observations >= _MANY_ROWS:
            logger.info(
                f"Fitting a model of {words.noun} to {format_count(design.n_observations, unit)}."
            )
        matrix = fixed.matrix[:, fixed.is_fitted]
        blocks = _random_blocks(design)
        regression = _maximise(design, matrix, blocks)
    except NoFitError as reason:
        return replace(unfitted, warnings=[f"There is no model of {words.noun}: {reason}"])

    inference = Inference(design, fixed, regression, unit)
    show_progress = design.count("speaker") >= _MANY_SPEAKERS
    factors = inference.factors(untested=unfitted.controls, show_progress=show_progress)
    deviations, correlations, groups = _random_effects(design, regression.fit)
    n_effects = matrix.shape[1] - 1 - len(unfitted.controls)
    doubts = [*omissions.term_notes, *inference.warnings, *_doubts(design, n_effects, unit)]
    warnings = [f"In the model of {words.noun}, {doubt}" for doubt in dict.fromkeys(doubts)]
    used = dict.fromkeys(name for term in design.formula.terms for name in term)
    contrasts = SumContrasts(design, fixed, regression.fit, inference.support)
    reported = [factor for name, factor in factors.items() if name not in unfitted.controls]
    model = replace(
        unfitted,
        factors=factors,
        rows=design.n_observations,
        outcomes=0 if design.is_linear else design.n_outcomes,
        speakers=design.count("speaker"),
        conversations=design.count("conversation"),
        knockouts=omissions.knockouts,
        omissions=[*omissions.row_notes, *(n[0].upper() + n[1:] for n in omissions.term_notes)],
        deviations=deviations,
        correlations=correlations,
        groups=groups,
        levels=[level for name in used for level in _levels(design, name, inference.support)],
        ranges={
            name: (float(design.values[name].min()), float(design.values[name].max()))
            for name in used
            if design.levels_of(name) is None
        },
        warnings=[*unfitted.warnings, *omissions.row_notes, *warnings],
        centred=contrasts.factors(reported, omissions.knockouts),
        centred_intercept=contrasts.intercept(),
        quality=_quality(design, matrix, blocks, regression.fit),
        design=design,
        fit=regression.fit,
    )

    simpler = _without_idle_interactions(model, whole_design.formula)
    if simpler is None:
        return replace(model, simple_effects=inference.simple_effects())
    simplified = _fit(
        replace(unfitted, formula=simpler.text), replace(whole_design, formula=simpler), words
    )
    all_warnings = list(dict.fromkeys([*model.warnings, *simplified.warnings]))
    return replace(model, simplified=simplified, warnings=all_warnings)


def _without_idle_interactions(model: Model, formula: Formula) -> Formula | None:
    """Take out the fitted interactions that no larger one holds and that aren't significant."""
    assert model.design
    fitted = model.design.formula.terms
    idle = []
    for term in fitted:
        factor = model.factors.get(term_name(term))
        is_largest = not any(set(term) < set(other) for other in fitted)
        if len(term) > 1 and is_largest and not (factor and factor.is_significant):
            idle.append(term)
    if not idle:
        return None
    return formula.with_terms([term for term in fitted if term not in idle], formula.random)


def _random_blocks(design: Design) -> list[RandomBlock]:
    blocks = []
    for random in design.formula.random:
        columns, _ = model_matrix(design.values, random.slopes, random.has_intercept)
        if not columns.any(axis=0).all():
            raise NoFitError(f"the random slope {random.name} has an empty cell. Leave it out.")
        blocks.append(RandomBlock(design.group_numbers(random.group), columns))
    n_effects = sum(block.columns.shape[1] for block in blocks)
    if n_effects > _MOST_RANDOM_EFFECTS:
        raise SociolectError(
            f"formula: it has {n_effects} random intercepts and slopes, counting one for each "
            f"level of a category, and the most is {_MOST_RANDOM_EFFECTS}. Leave some slopes out."
        )
    return blocks


def _maximise(
    design: Design, matrix: Floats, blocks: Sequence[RandomBlock]
) -> MixedLogit | MixedLinear:
    """Fit a design's model matrix, unless its random effects alone decide the outcome."""
    if design.is_linear:
        return MixedLinear(design.outcome, design.weights, matrix, blocks)
    separation = "nearly every {} has one outcome throughout (separation)."
    try:
        regression = MixedLogit(design.outcome, design.weights, matrix, blocks)
    except NoFitError as error:
        n_outcomes = Series(design.outcome).groupby(design.groups["speaker"]).nunique()
        if (n_outcomes == 1).mean() > _NEARLY_ALL:
            raise NoFitError(separation.format("speaker")) from error
        raise
    triangles = regression.fit.triangles
    for random, block, triangle in zip(design.formula.random, blocks, triangles, strict=True):
        variances = ((block.columns @ triangle) ** 2).sum(axis=1)
        if variances.mean() > _WIDEST**2:
            raise NoFitError(separation.format(term_name(random.group)))
    return regression


def _quality(design: Design, matrix: Floats, blocks: Sequence[RandomBlock], fit: Fit) -> Quality:
    """Count a fit's parameters, and divide the outcome's variance between its parts."""
    counts = design.weights.astype(np.int64)
    fixed_variance = float(np.cov(matrix @ fit.coefficients, fweights=counts))
    random_variance = 0.0
    n_parameters = matrix.shape[1]
    for block, triangle in zip(blocks, fit.triangles, strict=True):
        variances = ((block.columns @ triangle) ** 2).sum(axis=1)
        random_variance += float(np.average(variances, weights=counts))
        n_parameters += len(triangle) * (len(triangle) + 1) // 2

    residual_variance = np.pi**2 / 3  # of the logistic distribution
    if fit.residual_deviation is not None:
        residual_variance = fit.residual_deviation**2
        n_parameters += 1
    total = fixed_variance + random_variance + residual_variance
    return Quality(
        log_likelihood=-fit.deviance / 2,
        n_parameters=n_parameters,
        r2_fixed=fixed_variance / total,
        r2_total=(fixed_variance + random_variance) / total,
    )


def _random_effects(
    design: Design, fit: Fit
) -> tuple[dict[str, float], dict[str, float], dict[str, int]]:
    """Give the random effects' standard deviations, correlations and numbers of groups by name."""
    deviations = {}
    correlations = {}
    groups = {}
    for random, triangle in zip(design.formula.random, fit.triangles, strict=True):
        effects = _random_effect_names(design, random)
        group = term_name(random.group)
        covariance = triangle @ triangle.T
        sizes = np.sqrt(covariance.diagonal())
        for effect, size in zip(effects, sizes, strict=True):
            name = group if effect == "intercept" else f"{effect} | {group}"
            deviations[name] = float(size)
            groups[name] = design.n_groups(random.group)
        for first, second in combinations(range(len(effects)), 2):
            correlation = covariance[first, second] / (sizes[first] * sizes[second])
            correlations[f"{effects[first]}, {effects[second]} | {group}"] = float(correlation)
    return deviations, correlations, groups


def _random_effect_names(design: Design, random: RandomTerm) -> list[str]:
    _, coefficients = model_matrix(design.values[:0], random.slopes, random.has_intercept)
    return [coefficient.name for coefficient in coefficients]


def _doubts(design: Design, n_effects: int, unit: str) -> Iterator[str]:
    """Yield a clause for each reason to doubt all of a model's figures."""
    speakers = design.group_numbers(["speaker"])
    if design.is_case_study:
        yield "all the rows are one speaker's, so the findings are about her and nobody else."
    elif not any(
        np.array_equal(design.group_numbers(random.group), speakers)
        for random in design.formula.random
        if random.has_intercept or any(design.is_category(slope[0]) for slope in random.slopes)
    ):
        yield "speakers have no random intercept, so the intervals may be too narrow."
    n_events = min(design.n_outcomes, design.n_observations - design.n_outcomes)
    if not design.is_linear and n_events < FEWEST_EVENTS * n_effects:
        yield (
            f"the rarer outcome has {format_count(n_events, unit)}, which is few for "
            f"{format_count(n_effects, 'term')}. The estimates may be too large."
        )


def _levels(design: Design, variable: str, support: Support) -> Iterator[Level]:
    """Count the rows of each of a variable's levels, unless it is very few people's attribute."""
    categories = design.levels_of(variable)
    if categories is None:
        return
    codes = categories.codes.astype(np.int64)
    speakers = design.groups["speaker"].to_numpy()
    names = categories.categories
    n_speakers = count_distinct_by_group(codes[speakers >= 0], speakers[speakers >= 0], len(names))
    for code, name in enumerate(names):
        in_level = codes == code
        if in_level.any() and not support.singles_out((variable,), in_level):
            n_outcomes = int(design.weights[in_level] @ design.outcome[in_level])
            yield Level(
                factor=variable,
                level=name,
                rows=int(design.weights[in_level].sum()),
                outcomes=None if design.is_linear else n_outcomes,
                speakers=int(n_speakers[code]),
                mean=design.mean(in_level),
            )
