"""A `--where` condition selects the rows that R's `subset` would."""

import pandas as pd
import pytest

from sociolect import SociolectError
from sociolect.statistics.conditions import MAX_LENGTH, matching_row_mask, parse_conditions

PEOPLE = pd.DataFrame(
    {"age": [20, 40, None], "born": ["Lima", "Quito", "Lima"], "lives": ["Lima", "Lima", None]}
)


def selected_rows(text):
    return PEOPLE.index[matching_row_mask(parse_conditions(text, PEOPLE.columns), PEOPLE)].tolist()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("is.na(age)", [2]),
        ("!is.na(lives)", [0, 1]),
        ("30 < age", [1]),
        ("born == lives", [0]),
        ("born != lives", [1]),
    ],
)
def test_a_condition_selects_its_rows_and_none_where_it_is_unknown(text, rows):
    assert selected_rows(text) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age", "a comparison such as =="),
        ("age > 3 ; age", "; has no meaning here"),
        ("1 < 2", '"2" is a value, where a column is needed'),
        (" " * MAX_LENGTH + "age > 3", "it may have up to"),
    ],
    ids=["no comparison", "stray sign", "no column", "too long"],
)
def test_a_malformed_condition_says_what_is_wrong(text, message):
    with pytest.raises(SociolectError, match=message):
        selected_rows(text)
