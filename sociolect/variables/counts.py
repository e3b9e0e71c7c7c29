"""Counts and shares of the variants: for each speaker, and for each level of each factor."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pandas import DataFrame, Series, concat

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.corpora.tables import cell_text
from sociolect.corpora.word_table import prefix_reserved_columns, quartile_groups
from sociolect.results.level_order import in_reading_order
from sociolect.statistics.expressions import as_factor
from sociolect.statistics.regression import is_model_labelled
from sociolect.variables.tokens import VARIANT

MEASUREMENT = "measurement"
_MOST_LEVELS = 100  # a factor with more, such as a comment, has no table


class Grouping(NamedTuple):
    """A factor's level in each row, and whose attribute it is: `speaker`, `partner` or nobody's."""

    name: str
    levels: Series
    whose: str | None = None


def levels_in(values: Series) -> Series:
    """Turn a column into categories in their order. A quantity is cut into quarters."""
    if values.dtype != float:
        factor = as_factor(values)
        return factor.cat.reorder_categories(in_reading_order(factor.cat.categories))
    groups = quartile_groups(values)
    order = values.groupby(groups).first().sort_values().index
    return groups.astype(object).astype("category").cat.set_categories(order)


class Counts:
    """Adds up the occasions of a variable.

    Args:
        rows: One for each occasion.
        amounts: For each of those, its `total` and how many of it are each variant, as `n_um`.
            With no variants, it has the `MEASUREMENT` instead.
        variants: Their names.
    """

    def __init__(self, rows: DataFrame, amounts: DataFrame, variants: Sequence[str]) -> None:
        self._rows = rows
        self._amounts = amounts
        self._variants = variants

    def whole(self) -> DataFrame:
        """Make one row, for the whole corpus."""
        table = self._by(Series(0, self._rows.index)).reset_index(drop=True)
        if "conversation" in self._rows:
            table["conversations"] = self._rows["conversation"].nunique()
        return table

    def speakers(self, attributes: Sequence[str]) -> tuple[DataFrame, DataFrame]:
        """Make a row for each person with some of her attributes, and those attributes alone."""
        table = self._by(self._rows["speaker"]).drop(columns="people")
        facts = self._rows[list(attributes)].groupby(self._rows["speaker"]).first()
        facts = facts.reindex(table.index)
        table = concat([prefix_reserved_columns(facts, table), table], axis=1).reset_index(
            names="speaker"
        )
        return table, facts.reset_index(drop=True)

    def levels(self, groupings: Iterable[Grouping]) -> DataFrame:
        """Make a row for each level of each factor. An attribute's level needs three people."""
        tables = [self._by(Series(dtype=object)).assign(factor="", level="")]
        for name, levels, whose in groupings:
            if 0 < levels.nunique() <= _MOST_LEVELS:
                table = self._by(levels)
                if whose:
                    behind = self._rows[whose].groupby(levels, observed=True).nunique()
                    table = table[behind.reindex(table.index) >= FEWEST_IN_A_GROUP]
                tables.append(table.assign(factor=name, level=table.index.map(cell_text)))
        return concat(tables).set_index(["factor", "level"]).reset_index()

    def rare_variants(self) -> list[str]:
        """List the variants that under three people use."""
        speakers = self._rows["speaker"]
        return [
            name
            for name in self._variants
            if speakers[self._amounts[f"n_{name}"] > 0].nunique() < FEWEST_IN_A_GROUP
        ]

    def model_labelled(self, codes: Sequence[str], n_variants: int) -> dict[str, int]:
        """Count the labels that a model gave of each code, beside `n_variants` of the variant."""
        counts = {VARIANT: n_variants}
        for name in codes:
            counts[name] = int(self._amounts["total"][is_model_labelled(self._rows, [name])].sum())
        return {name: count for name, count in counts.items() if count}

    def _by(self, key: Series) -> DataFrame:
        key = key.reindex(self._rows.index).rename(None)
        groups = self._amounts.groupby(key, observed=True)
        if self._variants:
            table = groups.sum().astype(int)
            for name in self._variants:
                table[f"share_{name}"] = table[f"n_{name}"] / table["total"]
        else:
            table = groups[MEASUREMENT].agg(total="size", mean="mean", standard_deviation="std")
        table.insert(0, "people", self._rows["speaker"].groupby(key, observed=True).nunique())
        return table.set_axis(table.index.astype(object))
