"""Counts and shares of the variants: for each speaker, and for each level of each factor."""

from collections.abc import Iterator, Sequence

from pandas import DataFrame, Series, concat

from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.corpora.tables import cell_text
from sociolect.corpora.talk import Attributes, Talk, renamed
from sociolect.statistics.expressions import as_factor
from sociolect.statistics.regression import is_model_labelled
from sociolect.variables.choices import Choices
from sociolect.variables.tokens import VARIANT

_MOST_LEVELS = 100  # a factor with more, such as a comment, has no table


class Counts:
    """Adds up the occasions of a variable, which each have a row in `rows`."""

    def __init__(
        self, talk: Talk, choices: Choices, rows: DataFrame, variants: Sequence[str]
    ) -> None:
        self._talk, self._rows, self._variants = talk, rows, variants
        self._said = talk.said.iloc[choices.utterances]
        self._counts = DataFrame(choices.hits, columns=[f"n_{name}" for name in variants])
        self._counts.insert(0, "total", choices.totals)

    def whole(self) -> DataFrame:
        """One row, for the whole corpus."""
        table = self._by(Series(0, self._rows.index)).reset_index(drop=True)
        return table.assign(conversations=self._rows["conversation"].nunique())

    def speakers(self, attributes: Attributes) -> tuple[DataFrame, DataFrame]:
        """A row for each person with her attributes, and those attributes alone."""
        table = self._by(self._rows["speaker"]).drop(columns="people")
        facts = attributes.table[list(attributes.personal)].groupby(self._talk.people).first()
        facts = facts.reindex(table.index)
        table = concat([renamed(facts, table), table], axis=1).reset_index(names="speaker")
        return table, facts.reset_index(drop=True)

    def levels(self, attributes: Attributes, codes: Sequence[str]) -> DataFrame:
        """A row for each level of each factor. An attribute's level needs three people."""
        tables = [self._by(Series(dtype=object)).assign(factor="", level="")]
        for name, levels, whose in self._factors(attributes, codes):
            if 0 < levels.nunique() <= _MOST_LEVELS:
                table = self._by(levels)
                if whose:
                    behind = self._rows[whose].groupby(levels, observed=True).nunique()
                    table = table[behind.reindex(table.index) >= FEWEST_IN_A_GROUP]
                tables.append(table.assign(factor=name, level=table.index.map(cell_text)))
        return concat(tables).set_index(["factor", "level"]).reset_index()

    def model_labelled(self, codes: Sequence[str], n_variants: int) -> dict[str, int]:
        """Count the labels that a model gave of each code, beside `n_variants` of the variant."""
        counts = {VARIANT: n_variants}
        for name in codes:
            counts[name] = int(self._counts["total"][is_model_labelled(self._rows, [name])].sum())
        return {name: count for name, count in counts.items() if count}

    def _factors(
        self, attributes: Attributes, codes: Sequence[str]
    ) -> Iterator[tuple[str, Series, str | None]]:
        """Each factor's name, its level on each occasion, and whose attribute it is."""
        sides = [(name, "role", "speaker") for name in attributes.table]
        for name, role, whose in sides + [(n, "partner", "partner") for n in attributes.personal]:
            groups, values = attributes.groups(name), attributes.table[name]
            order = as_factor(values.dropna().groupby(groups).first()).sort_values().index
            levels = groups.astype(object).astype("category").cat.set_categories(order)
            own = levels.reindex(self._said[role]).set_axis(self._rows.index)
            yield "partner_" * (role == "partner") + name, own, whose
        yield from ((name, as_factor(self._rows[name]), None) for name in codes)

    def _by(self, key: Series) -> DataFrame:
        key = key.reindex(self._rows.index).rename(None)
        table = self._counts.groupby(key, observed=True).sum().astype(int)
        table.insert(0, "people", self._rows["speaker"].groupby(key, observed=True).nunique())
        shares = {f"share_{name}": table[f"n_{name}"] / table["total"] for name in self._variants}
        return table.assign(**shares).set_axis(table.index.astype(object))
