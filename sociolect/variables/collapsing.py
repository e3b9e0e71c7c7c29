"""Join some levels of a factor into one, without editing the data."""

from collections.abc import Mapping, Sequence

from pandas import DataFrame

from sociolect.corpora.tables import cell_text
from sociolect.errors import SociolectError, format_list
from sociolect.statistics.formulas import find_column
from sociolect.statistics.regression import mark_of

Collapse = Mapping[str, Mapping[str, Sequence[str]]]
"""For some columns, each new level with the levels that it joins."""


def collapsed(rows: DataFrame, collapse: Collapse) -> tuple[DataFrame, list[str]]:
    """Give some rows their new levels, and write a sentence on each of those."""
    sentences = []
    for written, new_levels in collapse.items():
        name = find_column(written, list(rows), "collapse")
        new_names = _new_names(name, new_levels, set(rows[name].dropna().map(cell_text)))
        # A model's label must stay the same as its mark, or it would pass for a person's.
        for column in filter(None, [name, mark_of(name, rows)]):
            texts = rows[column].map(cell_text, na_action="ignore").astype(object)
            rows = rows.assign(**{column: texts.map(new_names).fillna(texts).astype(object)})
        for new in new_levels:
            joined = " and ".join(f"“{old}”" for old in new_names if new_names[old] == new)
            sentences.append(f"In “{name}”, “{new}” stands for {joined}.")
    return rows, sentences


def _new_names(
    column: str, new_levels: Mapping[str, Sequence[str]], known: set[str]
) -> dict[str, str]:
    new_names: dict[str, str] = {}
    for new, old_levels in new_levels.items():
        for old in map(cell_text, [old_levels] if isinstance(old_levels, str) else old_levels):
            if old not in known:
                raise SociolectError(
                    f'collapse: no {column} is "{old}". There are: '
                    f"{format_list(sorted(known), 20)}."
                )
            if new_names.setdefault(old, new) != new:
                raise SociolectError(f'collapse: "{old}" is in both {new_names[old]} and {new}.')
    return new_names
