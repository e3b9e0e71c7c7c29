"""Mixed-effects logistic regression, which gives only the estimates that its data can support."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
from pandas import DataFrame, Series

from sociolect.arrays import Floats, Mask, distinct
from sociolect.corpora.model_labels import BY_MODEL
from sociolect.corpora.tables import cell_text
from sociolect.errors import SociolectError, counted, listed, plural
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL
from sociolect.statistics.design import WEIGHT, Design, build_design, model_matrix
from sociolect.statistics.estimability import FEWEST_EVENTS, make_estimable
from sociolect.statistics.expressions import is_coded, readable
from sociolect.statistics.fitting import Fit, MixedLogit
from sociolect.statistics.formulas import Formula, RandomTerm, read_formula, term_name
from sociolect.statistics.inference import Inference
from sociolect.statistics.laplace import NoFitError, RandomBlock
from sociolect.statistics.model import Level, Model, OutcomeWords
from sociolect.statistics.support import FEWEST_UNITS, Support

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
    """Fit a formula to a table, whose rows each have a speaker, a partner and a conversation.

    A row is left out if a model gave it a label that the formula uses.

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
    parsed = read_formula(formula, list(table))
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
        mark = name.removeprefix("original_") + BY_MODEL
        if mark in table:
            labels = _folded(table[name])
            by_model |= (labels != "") & (labels == _folded(table[mark]))
    return by_model


def _folded(column: Series) -> np.ndarray:
    return np.array([cell_text(cell).casefold() for cell in column.to_numpy(object, na_value=None)])


def _too_few_speakers(design: Design, n_in_table: int, missing: Mapping[str, int]) -> str | None:
    """Say so if there are too few speakers, and whether rows with gaps had more."""
    n_speakers = design.count("speaker")
    if n_speakers >= FEWEST_FOR_AN_INTERVAL:
        return None
    problem = (
        f"too few speakers. It takes {FEWEST_FOR_AN_INTERVAL}, and its rows have {n_in_table:,}"
    )
    if n_speakers < n_in_table:
        lacking = listed(sorted(missing, key=missing.__getitem__, reverse=True), 3)
        problem += f", but only {n_speakers} without those that lack {lacking}"
    return f"{problem}."


def _many_missing(missing: Mapping[str, int], n_rows: float, unit: str) -> Iterator[str]:
    shares = {name: count / n_rows for name, count in missing.items()}
    many = [f"“{name}” ({share:.0%})" for name, share in shares.items() if share > _MANY_MISSING]
    if many:
        yield f"many {plural(unit)} are left out for lack of {listed(many)}."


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
                f"Fitting a model of {words.noun} to {counted(design.n_observations, unit)}."
            )
        matrix = fixed.matrix[:, fixed.is_fitted]
        regression = _maximise(design, matrix)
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
    model = replace(
        unfitted,
        factors=factors,
        rows=design.n_observations,
        outcomes=design.n_outcomes,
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


def _maximise(design: Design, matrix: Floats) -> MixedLogit:
    """Fit a design's model matrix, unless its random effects alone decide the outcome."""
    blocks = _random_blocks(design)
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
            groups[name] = int(design.group_numbers(random.group).max()) + 1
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
    if not any(
        np.array_equal(design.group_numbers(random.group), speakers)
        for random in design.formula.random
        if random.has_intercept or any(design.is_category(slope[0]) for slope in random.slopes)
    ):
        yield "speakers have no random intercept, so the intervals may be too narrow."
    n_events = min(design.n_outcomes, design.n_observations - design.n_outcomes)
    if n_events < FEWEST_EVENTS * n_effects:
        yield (
            f"the rarer outcome has {counted(n_events, unit)}, which is few for "
            f"{counted(n_effects, 'term')}. The estimates may be too large."
        )


def _levels(design: Design, variable: str, support: Support) -> Iterator[Level]:
    """Count the rows of each of a variable's levels that enough people have."""
    categories = design.levels_of(variable)
    if categories is None:
        return
    codes = categories.codes.astype(np.int64)
    speakers = design.groups["speaker"].to_numpy()
    names = categories.categories
    n_speakers = distinct(codes[speakers >= 0], speakers[speakers >= 0], len(names))
    for code, name in enumerate(names):
        in_level = codes == code
        if n_speakers[code] >= FEWEST_UNITS and not support.singles_out((variable,), in_level):
            yield Level(
                factor=variable,
                level=name,
                rows=int(design.weights[in_level].sum()),
                outcomes=int(design.weights[in_level] @ design.outcome[in_level]),
                speakers=int(n_speakers[code]),
            )
