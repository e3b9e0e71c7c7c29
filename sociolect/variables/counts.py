"""Count the variants and their shares: overall, by speaker, and by each level of each factor."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pandas import DataFrame, Series, concat

from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.corpora.tables import cell_text
from sociolect.corpora.word_table import prefix_reserved_columns, quartile_groups
from sociolect.results.level_order import in_reading_order
from sociolect.statistics.expressions import as_factor
from sociolect.statistics.regression import is_model_labelled
from sociolect.variables.tokens import VARIANT

MEASUREMENT = "measurement"
_MAX_LEVELS = 100  # a column with more, such as a comment, isn't tabulated


class FactorLevels(NamedTuple):
    """A factor to count the variants by.

    Attributes:
        name: The factor's column.
        levels: Its level in each row.
        person_column: `speaker` or `partner`, if the factor is an attribute of that person.
    """

    name: str
    levels: Series
    person_column: str | None = None


def to_ordered_levels(values: Series) -> Series:
    """Convert a column to categories, sorted for display. A numeric one is cut into quartiles."""
    if values.dtype != float:
        factor = as_factor(values)
        return factor.cat.reorder_categories(in_reading_order(factor.cat.categories))
    quartiles = quartile_groups(values)
    order = values.groupby(quartiles).first().sort_values().index
    return quartiles.astype(object).astype("category").cat.set_categories(order)


class VariantCounts:
    """Tabulates the counts and proportions of a variable's variants, or a numeric outcome's means.

    Args:
        rows: A row for each token or, for a rate, each utterance, with its `speaker` and factors.
        outcomes: For each row, its `total` and the count of each variant, as `n_um`. With no
            variants, it has the column `MEASUREMENT` in place of the counts.
        variants: The variants' names.
    """

    def __init__(self, rows: DataFrame, outcomes: DataFrame, variants: Sequence[str]) -> None:
        self._rows = rows
        self._outcomes = outcomes
        self._variants = variants

    def corpus_totals(self) -> DataFrame:
        """Return a one-row table of the corpus's variant counts and proportions, or its mean."""
        single_group = Series(0, index=self._rows.index)
        table = self._tabulate(single_group).reset_index(drop=True)
        if "conversation" in self._rows:
            table["conversations"] = self._rows["conversation"].nunique()
        return table

    def by_speaker(self, attribute_columns: Sequence[str]) -> tuple[DataFrame, DataFrame]:
        """Return two tables by speaker: one of attributes and counts, and one of attributes alone.

        The counts are of each variant. `attribute_columns` name the attributes, such as age.
        """
        speakers = self._rows["speaker"]
        counts = self._tabulate(speakers).drop(columns="people")
        attributes = self._rows[list(attribute_columns)].groupby(speakers).first()
        attributes = attributes.reindex(counts.index)
        table = concat([prefix_reserved_columns(attributes, counts), counts], axis=1)
        return table.reset_index(names="speaker"), attributes.reset_index(drop=True)

    def by_level(self, factors: Iterable[FactorLevels]) -> DataFrame:
        """Return a table of the variants' counts and proportions at each level of each factor.

        A level of an attribute is left out if so few people have it that it could identify them.
        """
        empty_table = self._tabulate(Series(dtype=object)).assign(factor="", level="")
        tables = [empty_table]  # so that the columns exist even with no factor
        for name, levels, person_column in factors:
            if not 0 < levels.nunique() <= _MAX_LEVELS:
                continue
            table = self._tabulate(levels)
            if person_column:
                n_people = self._rows[person_column].groupby(levels, observed=True).nunique()
                table = table[n_people.reindex(table.index) >= MIN_PEOPLE_PER_VALUE]
            tables.append(table.assign(factor=name, level=table.index.map(cell_text)))
        return concat(tables).set_index(["factor", "level"]).reset_index()

    def rare_variants(self) -> list[str]:
        """List the variants that so few people use that they could identify a speaker."""
        speakers = self._rows["speaker"]
        return [
            variant
            for variant in self._variants
            if speakers[self._outcomes[f"n_{variant}"] > 0].nunique() < MIN_PEOPLE_PER_VALUE
        ]

    def count_model_labels(self, columns: Sequence[str], n_variant_labels: int) -> dict[str, int]:
        """Count, for each column, the tokens that were labelled by a model and not by a person.

        `n_variant_labels` is the number of tokens whose variant a model assigned. It comes first in
        the result, under `variant`. Counts of 0 are left out.
        """
        counts = {VARIANT: n_variant_labels}
        for column in columns:
            is_by_model = is_model_labelled(self._rows, [column])
            counts[column] = int(self._outcomes["total"][is_by_model].sum())
        return {column: count for column, count in counts.items() if count}

    def _tabulate(self, groups: Series) -> DataFrame:
        """Return a table of variant counts with a row for each group, given each data row's group.

        Its columns are the number of speakers (`people`), the `total` of tokens or words, and each
        variant's count and proportion or, for a numeric outcome, the mean and standard deviation.
        """
        groups = groups.reindex(self._rows.index).rename(None)
        grouped = self._outcomes.groupby(groups, observed=True)
        if self._variants:
            table = grouped.sum().astype(int)
            for variant in self._variants:
                table[f"share_{variant}"] = table[f"n_{variant}"] / table["total"]
        else:
            table = grouped[MEASUREMENT].agg(total="size", mean="mean", standard_deviation="std")
        table.insert(0, "people", self._rows["speaker"].groupby(groups, observed=True).nunique())
        return table.set_axis(table.index.astype(object))
