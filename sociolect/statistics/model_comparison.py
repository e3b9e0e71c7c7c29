"""Compare several formulas by AIC, and by a likelihood-ratio test where they are nested."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import permutations
from typing import NamedTuple

from pandas import DataFrame, Index

from sociolect.errors import SociolectError
from sociolect.statistics.design import Design
from sociolect.statistics.estimability import fixed_part
from sociolect.statistics.fitting import coordinates_in, orthonormal
from sociolect.statistics.formulas import RandomTerm
from sociolect.statistics.inference import ratio_test
from sociolect.statistics.model import Model, RatioTest


class NestedTest(NamedTuple):
    """A test of one model against a smaller one inside it. Models are numbered from 1."""

    larger: int
    smaller: int
    test: RatioTest


@dataclass(frozen=True)
class ModelComparison:
    """Some models of the same rows.

    Attributes:
        models: In the order given. One that had further rows was fitted again without them.
        tests: One for each pair of which one model holds the other.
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
    """Compare models on the rows that all of them use, as likelihoods of other rows say nothing.

    Args:
        models: Fitted to `table`.
        table: Their rows, each with a label of its own.
        fit: Fits a formula to some of those rows.

    Returns:
        None if there is one model, or if one has no fit.

    Raises:
        SociolectError: If their outcomes differ.
    """
    outcomes = list(dict.fromkeys(model.outcome for model in models))
    if len(outcomes) > 1:
        raise different_outcomes(outcomes)
    row_labels = [model.design.origins.index for model in models if model.design]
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


def different_outcomes(outcomes: Sequence[str]) -> SociolectError:
    """Make the error for formulas that can't be compared."""
    return SociolectError(
        f"formula: only models of one outcome can be compared, and these are of "
        f"{' and '.join(outcomes)}. Give each the same left side."
    )


def _nested_test(larger: Model, smaller: Model) -> RatioTest | None:
    """Test two models if one holds the other, with the strictest correction of what it adds."""
    assert larger.design and larger.quality and smaller.design and smaller.quality
    df = larger.quality.n_parameters - smaller.quality.n_parameters
    added_terms = _terms_outside(larger.design, smaller.design)
    if df <= 0 or _terms_outside(smaller.design, larger.design):
        return None
    for random in smaller.design.formula.random:
        if not any(_holds(other, random) for other in larger.design.formula.random):
            return None

    corrections = [
        larger.factors[name].correction for name in added_terms if name in larger.factors
    ]
    if len(corrections) < len(added_terms):  # a term has too few people for any figure
        return None
    strictest = min(filter(None, corrections), key=lambda correction: correction.df, default=None)
    chi_square = max(2 * (larger.quality.log_likelihood - smaller.quality.log_likelihood), 0.0)
    return ratio_test(" + ".join(added_terms), chi_square, df, strictest)


def _terms_outside(design: Design, other: Design) -> list[str]:
    """Name a design's fixed terms that those of another design, of the same rows, can't express."""
    fixed = fixed_part(design)
    other_fixed = fixed_part(other)
    other_rows = other.origins.loc[design.origins.index].to_numpy()
    span, _ = orthonormal(other_fixed.matrix[other_rows][:, other_fixed.is_fitted])
    _, is_inside = coordinates_in(span, fixed.matrix[design.origins.to_numpy()])
    outside = zip(fixed.coefficients, ~is_inside, strict=True)
    return list(dict.fromkeys(coefficient.factor for coefficient, is_out in outside if is_out))


def _holds(larger: RandomTerm, smaller: RandomTerm) -> bool:
    return (
        set(larger.group) == set(smaller.group)
        and larger.has_intercept >= smaller.has_intercept
        and set(larger.slopes) >= set(smaller.slopes)
    )
