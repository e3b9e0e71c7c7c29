"""Compare several formulas by AIC, and by a likelihood-ratio test where they are nested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import permutations
from typing import NamedTuple

from pandas import DataFrame, Index

from sociolect.errors import SociolectError
from sociolect.statistics.design import Design
from sociolect.statistics.estimability import fixed_effects_matrix
from sociolect.statistics.fitting import orthonormalise, project_columns
from sociolect.statistics.formulas import RandomTerm
from sociolect.statistics.inference import likelihood_ratio_test
from sociolect.statistics.model import LikelihoodRatioTest, Model


class NestedTest(NamedTuple):
    """A likelihood-ratio test between two nested models, which are numbered from 1."""

    larger: int
    smaller: int
    test: LikelihoodRatioTest


@dataclass(frozen=True)
class ModelComparison:
    """Several models fitted to the same rows, with tests between those that are nested.

    Attributes:
        models: The models in the order given, refitted where needed to the rows that all share.
        tests: One test for each nested pair.
    """

    models: Sequence[Model]
    tests: Sequence[NestedTest]

    @property
    def aics(self) -> list[float]:
        """Each model's AIC."""
        return [model.quality.aic for model in self.models if model.quality]


def compare_models(
    models: Sequence[Model], table: DataFrame, fit: Callable[[str, DataFrame], Model]
) -> ModelComparison | None:
    """Compare models by AIC and likelihood-ratio tests, on the rows that all of them use.

    Likelihoods of different rows can't be compared, so a model with further rows is refitted.

    Args:
        models: The models, each fitted to `table`.
        table: The rows, with a unique index.
        fit: A function that fits a formula to a subset of those rows.

    Returns:
        None if there is one model, or if one has no fit.

    Raises:
        SociolectError: If their outcomes differ.
    """
    outcomes = list(dict.fromkeys(model.outcome for model in models))
    if len(outcomes) > 1:
        raise different_outcomes_error(outcomes)
    row_labels = [model.design.source_rows.index for model in models if model.design]
    if len(models) < 2 or len(row_labels) < len(models):
        return None

    common = reduce(Index.intersection, row_labels)
    if any(len(labels) > len(common) for labels in row_labels):
        refitted = [
            fit(model.formula, table.loc[common]) if len(labels) > len(common) else model
            for model, labels in zip(models, row_labels, strict=True)
        ]
        return compare_models(refitted, table, fit)  # fewer rows may have a new knockout

    tests = []
    for larger, smaller in permutations(range(len(models)), 2):
        test = _nested_test(models[larger], models[smaller])
        if test:
            tests.append(NestedTest(larger + 1, smaller + 1, test))
    return ModelComparison(models, tests)


def different_outcomes_error(outcomes: Sequence[str]) -> SociolectError:
    """Return the error for formulas that can't be compared because their outcomes differ."""
    return SociolectError(
        f"formula: only models of one outcome can be compared, and these are of "
        f"{' and '.join(outcomes)}. Give each the same left side."
    )


def _nested_test(larger: Model, smaller: Model) -> LikelihoodRatioTest | None:
    """Return the likelihood-ratio test of two models, or None unless they are nested.

    Of the added terms' small-sample corrections, it uses the one with the fewest df.
    """
    assert larger.design and larger.quality and smaller.design and smaller.quality
    df = larger.quality.n_parameters - smaller.quality.n_parameters
    added_terms = _terms_outside(larger.design, smaller.design)
    if df <= 0 or _terms_outside(smaller.design, larger.design):
        return None
    for random in smaller.design.formula.random:
        if not any(_contains_random_term(other, random) for other in larger.design.formula.random):
            return None

    corrections = [
        larger.factors[name].correction for name in added_terms if name in larger.factors
    ]
    if len(corrections) < len(added_terms):  # a term has too few people for any figure
        return None
    strictest = min(filter(None, corrections), key=lambda correction: correction.df, default=None)
    chi_square = max(2 * (larger.quality.log_likelihood - smaller.quality.log_likelihood), 0.0)
    return likelihood_ratio_test(" + ".join(added_terms), chi_square, df, strictest)


def _terms_outside(design: Design, other: Design) -> list[str]:
    """Return the fixed terms of `design` that lie outside the column space of `other`."""
    fixed = fixed_effects_matrix(design)
    other_fixed = fixed_effects_matrix(other)
    other_rows = other.source_rows.loc[design.source_rows.index].to_numpy()
    span, _ = orthonormalise(other_fixed.matrix[other_rows][:, other_fixed.is_fitted])
    _, is_inside = project_columns(span, fixed.matrix[design.source_rows.to_numpy()])
    outside = zip(fixed.coefficients, ~is_inside, strict=True)
    return list(
        dict.fromkeys(coefficient.factor for coefficient, is_outside in outside if is_outside)
    )


def _contains_random_term(larger: RandomTerm, smaller: RandomTerm) -> bool:
    """Return whether `larger` has the grouping and all the effects of `smaller`."""
    return (
        set(larger.group) == set(smaller.group)
        and (larger.has_intercept or not smaller.has_intercept)
        and set(larger.slopes) >= set(smaller.slopes)
    )
