"""What a reviewer would check: each row of a table, its notes, its sentences, and `model.R`."""

import re
import shutil
import subprocess
from dataclasses import replace
from math import exp, expm1
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from benchmarks.describe import differences_from_r, run_model_r
from benchmarks.worlds import World, make_bilingual_corpus, make_filler_corpus
from sociolect import describe, variable
from sociolect.results.effects import finding_sentences
from sociolect.results.model_blocks import methods_text
from sociolect.results.model_tables import NamedModel, full_model_tables
from sociolect.results.r_script import write_r_script
from sociolect.results.tables import format_cell
from sociolect.results.wording import Wording
from sociolect.statistics.regression import regress

CASES = Path(__file__).with_name("cases")
WORDING = Wording(noun="mixing", verb="mix", speaker_attributes=["gender", "region", "age"])
FORMULAS = [
    "mixed ~ region + gender + age + slot + (1 | speaker) + (1 | conversation)",
    "mixed ~ region * slot + x + (1 | speaker)",
    "mixed ~ gender/slot + x:I(age > 40) + (1 | speaker) + (1 | word)",
    "mixed ~ slot + gender + (1 + gender || word) + (x - 1 | speaker) + (1 | speaker)",
    "mixed ~ gender:x + slot:x + (1 | speaker)",
]


def made_up(seed=0, interaction=0.0):
    """Rows of 24 people. One has a region of her own, and one slot is a knockout."""
    random = np.random.default_rng(seed)
    speaker = np.arange(720) % 24
    rows = pd.DataFrame({"speaker": speaker, "partner": speaker ^ 1, "conversation": speaker // 2})
    rows["region"] = np.where(
        speaker == 0, "abroad", np.array(["east", "north", "west"])[speaker % 3]
    )
    rows["gender"] = np.array(["female", "male"])[speaker // 3 % 2]
    rows["age"] = random.integers(18, 80, 24)[speaker].astype(float)
    rows["slot"] = random.choice(["alone", "end", "inside", "start"], 720, p=[0.04, *[0.32] * 3])
    rows["word"] = random.integers(12, size=720)
    rows["x"] = random.normal(size=720)
    is_start = rows["slot"] == "start"
    log_odds = random.normal(-0.5, 0.6, 24)[speaker] + random.normal(0, 0.5, 12)[rows["word"]]
    log_odds += 0.4 * rows["x"] + is_start * (1.2 + interaction * (rows["gender"] == "male"))
    rows["mixed"] = 1 * ((random.random(720) < expit(log_odds)) & (rows["slot"] != "alone"))
    return rows


def rounding_bounds(cell):
    """The numbers that would be printed as a cell is."""
    half = 0.5001 * 10 ** -len(str(cell).partition(".")[2])
    return float(cell) - half, float(cell) + half


def assert_printed_as(cell, values):
    cell = format_cell(cell)
    low, high = (0, 0.0001) if cell == "<0.0001" else rounding_bounds(cell)
    assert min(values) <= high and max(values) >= low, (cell, values)


def check_rows(table):
    """Work out each row's figures from its others, as its notes say. Return how many had a p."""
    sizes = {int(df): int(n) for n, df in re.findall(r"n = (\d+) and df = (\d+)", str(table.notes))}
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    rows = [{name: cell for name, cell in row.items() if cell != ""} for row in rows]
    for row in (row for row in rows if "p" in row):
        df = float(row["df"])
        if "SE" in row:
            ends = [
                (b, se)
                for b in rounding_bounds(row["log odds"])
                for se in rounding_bounds(row["SE"])
            ]
            assert_printed_as(row["p"], [2 * stats.t.sf(abs(b / se), df) for b, se in ends])
            quantile = stats.t.ppf(0.975, df)
            for column, sign in (("odds ratio", 0), ("95% low", -1), ("95% high", 1)):
                if column in row:
                    assert_printed_as(
                        row[column], [exp(b + sign * quantile * se) for b, se in ends]
                    )
        elif "F" in row:
            error_df = float(row["F's error df"])
            assert_printed_as(row["p"], stats.f.sf(rounding_bounds(row["F"]), df, error_df))
            if "chi-square" in row:
                ratios = [
                    expm1(end / sizes[error_df]) for end in rounding_bounds(row["chi-square"])
                ]
                assert_printed_as(row["F"], [ratio * error_df / df for ratio in ratios])
        else:
            assert_printed_as(row["p"], stats.chi2.sf(rounding_bounds(row["chi-square"]), df))
    return sum("p" in row for row in rows)


def likelihood_ratio_figures(model):
    """Every figure of every test, in a model and in those that are simplified from it."""
    return {
        (place, name, column): value
        for place, member in enumerate(model.simplifications())
        for name, row in member.tests.set_index("factor").fillna(0).iterrows()
        for column, value in row.items()
    }


@pytest.mark.parametrize("formula", FORMULAS)
@settings(max_examples=2)
@given(seed=st.integers(0, 999))
def test_rows_agree_with_themselves_and_no_test_depends_on_names_or_order(formula, seed):
    rows = made_up(seed, interaction=1.5)
    model = regress(formula, rows)
    assert sum(map(check_rows, full_model_tables(NamedModel("model", model, WORDING)))) >= 5

    other = rows.sample(frac=1, random_state=seed).assign(mixed=1 - rows["mixed"])
    random = np.random.default_rng(seed)
    for column in ("region", "gender", "slot"):
        names = rows[column].unique()
        other[column] = other[column].map(dict(zip(names, random.permutation(names), strict=True)))
    assert likelihood_ratio_figures(regress(formula, other)) == pytest.approx(
        likelihood_ratio_figures(model), abs=2e-3, rel=1e-3
    )


def test_every_commands_tables_agree_with_themselves_whichever_outcome_is_first():
    mixing = make_bilingual_corpus(World(people=16, typical_utterances=120), 0)
    in_turn = [describe(mixing, languages=tags) for tags in (["eng", "spa"], ["spa", "eng"])]
    analyses = [*in_turn, describe(mixing, formula="~ own_mixed + shared + (1 | speaker)")]
    pairs = [[description.choice_model for description in in_turn]]
    for world in (
        World(people=20, rounds=4, typical_utterances=30),
        World(people=16, typical_utterances=60),
    ):
        corpus = make_filler_corpus(replace(world, planted={"gender": -1}), 0)
        swapped = [variable(corpus, variants=order) for order in (["um", "uh"], ["uh", "um"])]
        pairs.append([analysis.fits[analysis.variants[0]].matching for analysis in swapped])
        analyses.append(swapped[0])

    for analysis in analyses:
        tables = [table for table in analysis.paper_tables() if "SE" in table.columns]
        assert sum(map(check_rows, tables)) >= 15
    for first, second in pairs:
        assert list(likelihood_ratio_figures(first).values()) == pytest.approx(
            list(likelihood_ratio_figures(second).values()), abs=2e-3
        )


def test_renaming_a_region_leaves_its_p():
    models = [
        variable(CASES / f"renamed-level-{name}.csv.gz", variants=["um", "uh"]).model
        for name in "ab"
    ]
    first, second = (model.factors["region"].p for model in models)
    assert first == pytest.approx(second, abs=1e-5)


def test_a_knockout_in_the_first_level_and_one_persons_value_leave_the_rest_to_be_tested():
    rows = made_up()
    model = regress("mixed ~ slot + region + (1 | speaker)", rows)
    n_alone = (rows["slot"] == "alone").sum()
    assert model.warnings[0].endswith(f"“alone” (a knockout), so those {n_alone} are left out.")
    assert model.effects["contrast"].tolist() == [
        "inside against end",
        "start against end",
        "north against east",
        "west against east",
    ]
    without = regress("mixed ~ slot + region + (1 | speaker)", rows[rows["slot"] != "alone"])
    assert likelihood_ratio_figures(model) == pytest.approx(
        likelihood_ratio_figures(without), abs=1e-4
    )

    named = NamedModel("model", model, WORDING)
    (table,) = full_model_tables(named)
    counts = table.to_pandas().set_index("level").loc["alone (knockout)", ["utterances", "%"]]
    assert counts.tolist() == [n_alone, 0]
    assert "(a knockout)" in methods_text([named])
    assert "abroad" not in table.as_markdown() + methods_text([named]) + str(model.warnings)


@pytest.mark.parametrize(
    ("term", "has_no_mixing", "sentence"),
    [
        ("slot * gender", "slot == 'end' and gender == 'male'", "“end” and “gender” is “male”"),
        ("(0 + slot | word)", "slot == 'end'", "where “slot” is “end” (a knockout)"),
        ("I(x > 2)", "x > 2", "where “I(x>2)” is true (a knockout)"),
        ("region", "region == 'abroad'", "“region” has a value that under 3 people have"),
    ],
)
def test_other_kinds_of_knockout_lose_only_their_rows(term, has_no_mixing, sentence):
    rows = made_up().query("slot != 'alone'")
    is_knocked_out = rows.eval(has_no_mixing)
    rows = rows.assign(mixed=rows["mixed"].mask(is_knocked_out, 0))
    model = regress(f"mixed ~ age + {term} + (1 | speaker)", rows)
    assert sentence in model.warnings[0] and model.term("age")
    assert model.rows == (~is_knocked_out).sum()


def test_a_default_model_keeps_an_attribute_of_which_one_person_has_a_value_of_her_own():
    corpus = make_filler_corpus(World(people=30, rounds=2, typical_utterances=20), 0)
    people = corpus.to_pandas("speakers")
    people.loc[people["speaker"] == "P00", "school"] = "UNK"
    analysis = variable(corpus.to_pandas().merge(people), variants=["um", "uh"])
    tokens = analysis.tokens
    assert analysis.model.factors["school"].test.df == 2
    assert analysis.model.rows == (tokens[["speaker", "partner"]] != "P00").all(axis=1).sum()
    assert "value of “school” that under 3 people have" in " ".join(analysis.notes)


def test_the_terms_of_an_idle_interaction_get_their_findings_from_a_model_without_it():
    rows = made_up().query("slot in ('inside', 'start')")
    model = regress("mixed ~ slot * gender + (1 | speaker)", rows)
    additive = regress("mixed ~ slot + gender + (1 | speaker)", rows)
    first, *_, last = finding_sentences(model, WORDING)
    assert (
        first == finding_sentences(additive, WORDING)[0] and "more where “slot” is “start”" in first
    )
    assert last.startswith("The interaction of “slot” and gender is not significant (p = ")
    names = [table.name for table in full_model_tables(NamedModel("model", model, WORDING))]
    assert names == ["model", "model_simplified"]


def test_a_real_interaction_is_told_for_each_group():
    rows = made_up(interaction=-2.4).query("slot in ('inside', 'start')")
    model = regress("mixed ~ slot * gender + (1 | speaker)", rows)
    text = " ".join(finding_sentences(model, WORDING))
    assert "Among women, people mix more where “slot” is “start”" in text
    assert "Among men, people mix less where “slot” is “start”" in text
    assert "Where “slot” is “start”, men mix less than women" in text

    for_men = model.simple_effects[1].effect
    recoded = regress('mixed ~ slot * relevel(factor(gender), ref = "male") + (1 | speaker)', rows)
    assert for_men[1:7] == pytest.approx(recoded.term("slot")[1:7], rel=1e-3)


def test_nested_terms_name_their_group_and_a_factor_has_a_random_slope():
    def analyse_terms(terms):
        return variable(CASES / "nested.csv", variants=["um", "uh"], formula=f"variant ~ {terms}")

    nested = analyse_terms("gender/slot + (1|speaker)")
    assert re.findall(r"Among (\w+), [^(]*\(odds ratio ([\d.]+)", nested.findings[1]) == [
        ("women", "11.27"),
        ("men", "23.50"),
    ]
    assert len(nested.findings) == 3 and "artner" not in " ".join(nested.findings)
    slope = analyse_terms("slot + (1 + slot || speaker)").model.term("slot")
    assert slope.estimate == pytest.approx(2.751, abs=1e-3) and slope.df == 11


@pytest.fixture(scope="module")
def lme4():
    check = ["Rscript", "-e", "stopifnot(nzchar(system.file(package = 'lme4')))"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        pytest.skip("needs Rscript with lme4, as Debian's r-cran-lme4 has it")


@pytest.mark.slow
def test_model_r_gives_each_table_and_runs_no_text_of_a_users(lme4, tmp_path):
    attack = '"); file.create("ran"); ("\\ `é\n'
    rows = made_up(interaction=1.5)
    rows["slot"] = rows["slot"].replace({"end": attack, "inside": "NA", "start": "=1+1"})
    rows = rows.assign(
        **{"function": rows["x"], "count": rows["age"] * 100, "a`); q(": rows["word"]}
    )
    formulas = {
        "nested": "mixed ~ gender/slot + count + (1 | speaker) + (1 | `a\\`); q(`)",
        "slopes": "mixed ~ gender:function + slot:function + (1 + function | speaker)",
        "linear": "I(100 * x + count / 99) ~ gender + slot + (1 + mixed | speaker) + (1 | word)",
    }
    models = [NamedModel(name, regress(text, rows), WORDING) for name, text in formulas.items()]
    write_r_script(tmp_path, models)
    tables = [table for named in models for table in full_model_tables(named)]
    for table in tables:
        table.save(tmp_path / "tables")

    differences = differences_from_r(tmp_path, run_model_r(tmp_path))
    assert list(differences.index) == [t.name for t in tables if "chi-square" in t.columns]
    assert differences["estimate difference"].max() < 2e-3
    assert differences["chi-square difference"].max() < 0.011
    assert not (tmp_path / "ran").exists()
