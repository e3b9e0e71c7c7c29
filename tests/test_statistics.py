"""Rank tests and Holm's correction, and the study tables that use them."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from sociolect.statistics.ranks import holm_adjust, mann_whitney_p_value, min_mann_whitney_p_value
from sociolect.studies.comparison import Outcome, compare
from sociolect.studies.report import mean_scores_table
from sociolect.studies.settings import TableSettings, read_study
from tests.builders import rows


@given(st.lists(st.integers(0, 99), min_size=4, max_size=8, unique=True), st.integers(2, 3))
def test_the_u_test_equals_counting_every_division(values, size):
    def distance(group):
        u = sum(a > b for a in group for b in values if b not in group)
        return abs(u - size * (len(values) - size) / 2)

    distances = [distance(group) for group in combinations(values, size)]
    expected = np.mean(np.array(distances) >= distance(values[:size]))
    assert mann_whitney_p_value(values[:size], values[size:]) == pytest.approx(expected)
    assert expected >= min_mann_whitney_p_value(size, len(values) - size) - 1e-12


@given(st.lists(st.floats(0, 1), max_size=6), st.floats(0.001, 0.9))
def test_holms_ps_reject_what_his_procedure_does(ps, level):
    rejected = 0
    while rejected < len(ps) and sorted(ps)[rejected] * (len(ps) - rejected) <= level:
        rejected += 1
    significant = [
        p for p, corrected in zip(ps, holm_adjust(ps), strict=True) if corrected <= level
    ]
    assert sorted(significant) == sorted(ps)[:rejected]


def test_each_row_is_tested_against_its_own_baseline_and_failures_show():
    outcomes = [
        Outcome({"size": size, "arm": arm}, "finished", {"test/f1": start + 2 * seed})
        for size, arm, start in [
            ("s", "old", 10),
            ("s", "new", 20),
            ("l", "old", 30),
            ("l", "new", 31),
        ]
        for seed in range(5)
    ]
    outcomes.append(Outcome({"size": "l", "arm": "new"}, "failed", {}))
    table = TableSettings(["test/f1"], paper={"s, new": [25.5]})
    comparison = compare("t", table, outcomes, {"arm": "old"})
    assert mean_scores_table(comparison).rows == [
        ["s", "old", "5", "14.0 ± 2.83", None],
        ["s", "new", "5", "24.0 ± 2.83*", "25.5"],
        ["l", "old", "5", "34.0 ± 2.83", None],
        ["l", "new", "5, 1 failed", "35.0 ± 2.83", None],
    ]
    assert comparison.rows[1].samples["test/f1"].corrected_p == pytest.approx(2 * 2 / 252)


def test_the_authors_predictions_give_the_papers_table_4(data):
    scores = {}
    for command, part in (("validate", "val"), ("test", "test")):
        table = rows(data(f"miami/published/{part}.csv"))
        label = np.array([int(row["label"]) for row in table])
        for column in (column for column in table[0] if "_ctx" in column):
            for seed, predicted in enumerate(np.array([list(r[column][1:]) for r in table], int).T):
                run_scores = scores.setdefault((*column.split("_ctx"), seed), {})
                run_scores[f"{command}/accuracy"] = 100 * np.mean(predicted == label)
                run_scores[f"{command}/f1"] = 100 * f1_score(label, predicted)
    names = {"xlmr": "XLM-R", "prompted": "Partner"}
    outcomes = [
        Outcome({"input": names[model], "data.context": context}, "finished", run_scores)
        for (model, context, _), run_scores in scores.items()
    ]
    study = read_study(["configs/studies/prompts.yaml"], {}, [])
    rows_by_name = {
        str(row): row for row in compare("", study.tables["table-4"], outcomes, study.baseline).rows
    }
    deviations = {"1": (2.84, 2.75), "2": (3.27, 2.23), "3": (1.92, 2.31), "5": (2.74, 2.39)}
    for context, published in deviations.items():
        samples = list(rows_by_name[f"{context}, XLM-R"].samples.values())
        assert [s.mean for s in samples] == pytest.approx([s.paper for s in samples], abs=0.051)
        assert [s.standard_deviation for s in samples[::2]] == pytest.approx(published, abs=0.0051)
    assert rows_by_name["5, SP-XLMR"].samples["test/accuracy"].p == pytest.approx(0.00033, abs=5e-6)
