"""Count the clusters behind each term of a regression, which decide its degrees of freedom.

A term that is constant within a speaker, such as gender, is known only as well as the number of
speakers allows. The same goes for partners, conversations and any other *grouping* with a random
effect. One speaker or conversation is a *cluster*. Nothing depends on the names or order of levels.
"""

from collections.abc import Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_array, coo_array
from scipy.sparse.csgraph import connected_components

from sociolect.arrays import Ints, Mask, count_distinct_by_group
from sociolect.statistics.design import STANDARD_GROUPINGS, Coefficient, Design, combination_codes
from sociolect.statistics.formulas import Term, term_name

MIN_CLUSTERS = 3  # on each side of a comparison
# A variable is between clusters if at most this share of its variance is within them. So an age
# that rises between conversations still counts as an attribute of the speaker.
_MAX_WITHIN_SHARE = 0.1


class Correction(NamedTuple):
    """A term's small-sample correction, by the between-within method for degrees of freedom.

    Attributes:
        unit: The grouping between whose clusters the term is compared, such as `speaker`.
        n_units: The number of independent comparisons that those clusters give.
        df: That number, minus the coefficients that are estimated between the same clusters.
    """

    unit: str
    n_units: int
    df: int

    @property
    def scale(self) -> float:
        """The small-sample multiplier of a standard error: `sqrt(n_units / df)`.

        It is needed because maximum likelihood divides a variance by n and not by df.
        """
        return sqrt(self.n_units / self.df)


class Clusters:
    """Counts the speakers, conversations and other clusters behind each term of a design."""

    def __init__(self, design: Design) -> None:
        self._design = design
        groupings = [(grouping,) for grouping in STANDARD_GROUPINGS] + [
            term.group for term in design.formula.random
        ]
        self._cluster_codes = {
            term_name(columns): design.group_codes(columns) for columns in dict.fromkeys(groupings)
        }
        self._is_between_clusters = cache(self._varies_only_between)
        self._n_components = cache(self._count_connected_groups)

    def correction(self, term: Term, fitted: Sequence[Coefficient]) -> Correction | None:
        """Return a term's small-sample correction to its df, by the between-within method.

        Each grouping (such as speaker) between whose clusters the term is estimated gives a
        correction, and so may its random slopes. The one with the fewest df is returned.

        Args:
            term: One of the design's fixed-effects terms.
            fitted: The fitted coefficients, without the intercept.

        Returns:
            None for a logistic model's term that varies within the clusters of every grouping.
        """
        corrections = []
        for grouping in self._cluster_codes:
            between = [
                coefficient
                for coefficient in fitted
                if self._is_between_coefficient(coefficient, grouping)
            ]
            if not any(coefficient.term == term for coefficient in between):
                continue
            n_coefficients = len(between)
            n_clusters = int(self._cluster_codes[grouping].max()) + 1
            n_components = self._n_components(grouping)
            if 1 < n_components < n_clusters:
                # Each connected group of people has its own mean, which replaces the intercept.
                n_clusters = max(n_clusters - n_components, n_components)
            else:
                n_coefficients += 1
            corrections.append(
                Correction(grouping, n_clusters, max(n_clusters - n_coefficients, 1))
            )
        corrections += self._slope_corrections(term, fitted)
        if self._design.is_linear and not corrections:
            return self._residual_correction(fitted)
        return min(corrections, key=lambda correction: correction.df, default=None)

    def _slope_corrections(self, term: Term, fitted: Sequence[Coefficient]) -> list[Correction]:
        """Return degrees-of-freedom corrections for a term whose effect varies between groups.

        Each group then counts as one observation of the effect. A formula lets an effect vary by a
        random slope, or by an intercept such as `(1 | speaker:style)`.
        """
        variables = self._design.formula.variables

        def columns_used_by(names: Term) -> set[str]:
            return {column for name in names for column in variables[name].columns}

        corrections = []
        for random in self._design.formula.random:
            if any(columns_used_by(slope) <= columns_used_by(term) for slope in random.slopes):
                n_clusters = self._design.n_groups(random.group)
                corrections.append(Correction(term_name(random.group), n_clusters, n_clusters - 1))
            elif columns_used_by(term) < set(random.group):
                group = tuple(name for name in random.group if name not in columns_used_by(term))
                n_groups = self._design.n_groups(group)
                n_coefficients = sum(coefficient.term == term for coefficient in fitted)
                df = max(n_coefficients * (n_groups - 1), 1)
                corrections.append(Correction(term_name(group), n_coefficients * n_groups, df))
        return corrections

    def _residual_correction(self, fitted: Sequence[Coefficient]) -> Correction:
        """Return the correction that gives a linear mixed model's residual degrees of freedom.

        Each group's mean uses one degree of freedom, as does each within-group coefficient.
        """
        groups = (random.group for random in self._design.formula.random)
        finest = max(groups, key=self._design.n_groups)
        n_free_rows = self._design.n_observations - self._design.n_groups(finest)
        n_within = sum(
            not self._is_between_coefficient(coefficient, term_name(finest))
            for coefficient in fitted
        )
        return Correction("row", n_free_rows, max(n_free_rows - n_within, 1))

    def rare_cells(self, term: Term) -> dict[tuple[str, ...], str]:
        """Find a term's combinations of levels that occur in too few speakers or other clusters.

        Each is mapped to the grouping, such as `speaker`, of which it has too few.
        """
        return self._rare_cells(term, self._between_groupings(term))

    def grouping_with_little_variation(self, term: Term) -> str | None:
        """Return a grouping, such as `speaker`, across which a term's variable hardly varies.

        That is so if a numeric variable has the same value in all but a few of the grouping's
        clusters. The result is None if there is no such grouping.
        """
        for name in term:
            for grouping in self._between_groupings((name,)):
                if self._has_little_variation(name, grouping):
                    return grouping
        return None

    def has_few_speakers(self, term: Term) -> bool:
        """Return whether some value of a term comes from very few of several speakers."""
        if self._design.is_single_speaker:
            return False
        has_rare_number = any(self._has_little_variation(name, "speaker") for name in term)
        return has_rare_number or bool(self._rare_cells(term, ["speaker"]))

    def people_described(self, term: Term) -> list[str]:
        """Return which of `speaker` and `partner` a term describes, as `age` does the speaker.

        A term describes a person if one of its variables barely varies within that person's rows.
        """
        return [
            grouping
            for grouping in ("speaker", "partner")
            if grouping in self._between_groupings(term)
        ]

    def is_identifying(self, term: Term, rows: Mask) -> bool:
        """Return whether reporting a term's levels in `rows` could identify individuals.

        It could if the term is a personal attribute and fewer than three people are in those rows.
        """
        people = (self._cluster_codes[grouping][rows] for grouping in self.people_described(term))
        return any(len(np.unique(numbers)) < MIN_CLUSTERS for numbers in people)

    def _rare_cells(self, term: Term, groupings: Sequence[str]) -> dict[tuple[str, ...], str]:
        """Find a term's combinations of levels that occur in too few speakers or other clusters.

        Each is mapped to the first of `groupings`, such as `speaker`, of which it has too few.
        """
        categories = [self._design.values[name] for name in term if self._design.is_category(name)]
        if not categories:
            return {}
        cells = combination_codes([column.array.codes for column in categories])
        _, first_rows = np.unique(cells, return_index=True)
        rare_cells = {}
        for grouping in reversed(groupings):
            is_known = self._cluster_codes[grouping] >= 0
            n_clusters = count_distinct_by_group(
                cells[is_known], self._cluster_codes[grouping][is_known], len(first_rows)
            )
            for row in first_rows[n_clusters < MIN_CLUSTERS]:
                rare_cells[tuple(column.iloc[row] for column in categories)] = grouping
        return rare_cells

    def _has_little_variation(self, variable: str, grouping: str) -> bool:
        """Return whether a numeric variable has one constant value in all but a few clusters."""
        if self._design.is_category(variable):
            return False
        values = self._design.values[variable].to_numpy()
        codes = self._cluster_codes[grouping]
        lowest = np.full(codes.max() + 1, np.inf)
        highest = -lowest
        np.minimum.at(lowest, codes[codes >= 0], values[codes >= 0])
        np.maximum.at(highest, codes[codes >= 0], values[codes >= 0])
        _, n_with_value = np.unique(lowest[lowest == highest], return_counts=True)
        return bool(len(lowest) - n_with_value.max(initial=0) < MIN_CLUSTERS)

    def _is_between_coefficient(self, coefficient: Coefficient, grouping: str) -> bool:
        """Return whether a coefficient is estimated from differences between clusters.

        At least one of its variables must be constant within the clusters of `grouping`, as gender
        is within speakers. Any other variable may only select rows, with no contrast against a
        reference level. So `gender:topic` counts in a formula without `gender`, since it then
        compares men with women separately in each topic.
        """
        within = [
            name for name in coefficient.term if not self._is_between_clusters(name, grouping)
        ]
        is_only_split = all(
            name in coefficient.levels and name not in coefficient.references for name in within
        )
        return is_only_split and len(within) < len(coefficient.term)

    def _between_groupings(self, term: Term) -> list[str]:
        """Return the groupings within whose clusters some variable of a term barely varies."""
        return [
            grouping
            for grouping in self._cluster_codes
            if any(self._is_between_clusters(name, grouping) for name in term)
        ]

    def _varies_only_between(self, variable: str, grouping: str) -> bool:
        """Return whether nearly all of a variable's variance is between a grouping's clusters."""
        is_known = self._cluster_codes[grouping] >= 0
        if not is_known.any():
            return False
        codes = self._cluster_codes[grouping][is_known]
        weights = self._design.weights[is_known]
        cluster_sizes = np.bincount(codes, weights)
        column = self._design.values[variable]
        if self._design.is_category(variable):
            # The sums of squares of all the levels' indicators together.
            levels = column.array.codes[is_known]
            counts = coo_array((weights, (codes, levels))).tocsr()
            total = weights.sum() - (np.bincount(levels, weights) ** 2).sum() / weights.sum()
            within = weights.sum() - (counts.power(2).sum(axis=1) / cluster_sizes).sum()
        else:
            values = column.to_numpy()[is_known]
            values = values - values[0]  # so that a constant has no rounding error
            total = weights @ values**2 - (weights @ values) ** 2 / weights.sum()
            cluster_sums = np.bincount(codes, weights * values)
            within = weights @ values**2 - (cluster_sums**2 / cluster_sizes).sum()
        return bool(total > 0 and within <= _MAX_WITHIN_SHARE * total)

    def _count_connected_groups(self, grouping: str) -> int:
        """Count the groups of people who are linked by shared conversations.

        People who talk only with each other share the conversation's random effect, so a couple is
        one comparison. Without that random effect, or for another grouping, the count is 1.
        """
        has_effect = any(term.group == ("conversation",) for term in self._design.formula.random)
        if not has_effect or grouping not in ("speaker", "partner"):
            return 1
        is_known = self._cluster_codes[grouping] >= 0
        return _count_components(
            self._cluster_codes[grouping][is_known], self._cluster_codes["conversation"][is_known]
        )


def _count_components(people: Ints, conversations: Ints) -> int:
    """Count the connected components of the bipartite graph of people and conversations."""
    _, conversations = np.unique(conversations, return_inverse=True)
    meetings = coo_array((np.ones(len(people)), (people, conversations))).tocsr()
    n_components, _ = connected_components(block_array([[None, meetings], [meetings.T, None]]))
    return int(n_components)
