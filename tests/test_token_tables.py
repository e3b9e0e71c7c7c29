"""A study from a token table: against lme4, against other codings, and on awkward input."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.token_tables import Community, null_table
from sociolect import SociolectError, variable
from sociolect.packaged import locate
from sociolect.results.page import render
from sociolect.statistics.regression import regress

CASES = Path(__file__).with_name("cases")
ING = {"outcome": "Ending", "variants": ["in", "ing"]}


@pytest.fixture(scope="module")
def ing():
    return pd.read_csv(locate("sample/ing.csv"))


def study(cli, path, *options):
    metrics = json.loads(cli("variable", path, *options, "--out=out", "--json").out)
    (models,) = metrics["models"].values()
    return models["model"], pd.read_csv("out/effects.csv", index_col="term")


def test_t_d_deletion_gives_lme4s_table(data, cli):
    formula = "Dep.Var ~ After + Morph.Type + Stress + Sex + (1 | Speaker)"
    options = ("--outcome=Dep.Var", "--variants", "Deletion", "Realized", f"--formula={formula}")
    model, _ = study(cli, data("tokens/deletiondata.txt"), *options)
    assert (model["tokens"], model["speakers"]) == (6989, 66)
    fit = [model[name] for name in ("input", "log_likelihood", "r2_fixed", "r2_total")]
    assert fit == pytest.approx([0.434, -2897.885, 0.224, 0.430], abs=1e-3)
    assert model["aic"] == pytest.approx(5813.77, abs=0.01)
    assert model["deviations"] == pytest.approx({"Speaker": 1.090}, abs=1e-3)
    tests = [test["chi_square"] for test in model["tests"]]
    assert tests == pytest.approx([1125.62, 4.45, 90.27, 4.64], abs=0.01)

    weights = pd.read_csv("out/weights.csv")
    assert weights["tokens"].tolist() == [
        709,
        246,
        5248,
        786,
        434,
        6555,
        3213,
        3776,
        971,
        5236,
        782,
    ]
    log_odds = [2.425, -0.357, -0.884, -1.183, 0.641, -0.641, 0.307, -0.307, 0.107, 0.066, -0.172]
    assert weights["log_odds"].tolist() == pytest.approx(log_odds, abs=1e-3)
    assert weights["weight"][:4].tolist() == pytest.approx([0.919, 0.412, 0.292, 0.234], abs=1e-3)
    assert weights["range"].round().unique().tolist() == [68, 31, 15, 7]
    assert not re.search("partner|conversation", Path("out/tables/model.md").read_text("utf-8"))


def test_the_datives_give_lme4s_estimates(data):
    terms = "AnimacyOfRec + AnimacyOfTheme + PronomOfRec + log(LengthOfTheme)"
    model = variable(
        data("tokens/dative.csv"),
        outcome="RealizationOfRecipient",
        variants=["PP", "NP"],
        formula=f"~ {terms} + (1 | Verb) + (1 | Speaker)",
    ).model
    assert model.rows == 2360
    estimates = model.effects["estimate"].tolist()
    assert estimates == pytest.approx([1.114, -1.857, -2.584, -1.263], abs=2e-3)


def test_reaction_times_give_lmers_figures(data, cli):
    formula = "RT ~ Frequency + NativeLanguage + Class + (1 | Subject) + (1 | Word)"
    options = ("--outcome=RT", "--columns", "speaker=Subject", f"--formula={formula}")
    model, effects = study(cli, data("tokens/lexdec.csv"), *options)
    assert effects["estimate"].tolist() == pytest.approx([-0.04916, 0.15582, -0.04823], abs=1e-5)
    uncorrected = effects["standard_error"] * np.sqrt(effects["df"] / [79, 21, 79])
    assert uncorrected.tolist() == pytest.approx([0.00576, 0.05763, 0.01478], abs=1e-5)
    assert effects.loc["NativeLanguage", "standard_error"] == pytest.approx(
        0.06053, abs=1e-4
    )  # REML
    deviations = [*model["deviations"].values(), model["residual_deviation"]]
    assert deviations == pytest.approx([0.1292, 0.0486, 0.1727], abs=1e-4)
    assert model["log_likelihood"] == pytest.approx(480.833, abs=1e-3)
    assert effects["odds_ratio"].isna().all() and effects.loc["Class", "high"] < 0


def test_a_recoding_of_the_outcome_is_no_default_factor(data):
    analysis = variable(data("tokens/deletiondata.txt"), outcome="Dep.Var")
    assert "“Phoneme.Dep.Var”: nearly a recoding of the outcome" in " ".join(analysis.notes)
    assert analysis.model.centred[0].name == "After" and analysis.model.rows == 6989


def test_speakers_with_few_datives_each_get_a_default_model_without_slopes(data):
    model = variable(data("tokens/dative.csv"), outcome="RealizationOfRecipient").model
    assert list(model.deviations) == ["Speaker", "Verb"] and model.has_finding("PronomOfTheme")


def test_in_a_balanced_design_the_linear_models_tests_are_the_exact_t_tests():
    random = np.random.default_rng(0)
    speaker = np.repeat(np.arange(10), 8)
    rows = pd.DataFrame({"speaker": speaker, "sex": speaker % 2, "style": list("ab") * 40})
    by_style = random.normal(0, 20, (10, 2))[speaker, np.arange(80) % 2]
    rows["f0"] = random.normal(200, 300, 10)[speaker] + by_style + random.normal(0, 5, 80)
    model = regress("f0 ~ sex + style + (1 | speaker) + (1 | speaker:style)", rows)

    means = rows.pivot_table("f0", "speaker", "style")
    between = stats.ttest_ind(means.mean(axis=1)[1::2], means.mean(axis=1)[::2])
    for name, test in (("sex", between), ("style", stats.ttest_rel(means["b"], means["a"]))):
        effect = model.term(name)
        assert (effect.low, effect.high) == pytest.approx(test.confidence_interval(), rel=1e-3)
        assert model.factors[name].test.p == pytest.approx(test.pvalue, rel=1e-3)


def test_speakers_who_differ_in_a_factor_get_their_own_effect_of_it():
    table = null_table(Community(slope_deviation=1.5), seed=0)
    analysis = variable(table.assign(Token=range(len(table)), Note=None), outcome="Outcome")
    assert "(1 | Word) + (1 | Speaker:Style)" in analysis.model.formula
    assert list(analysis.model.factors) == ["Sex", "Class", "Style", "Following"]
    assert "“Token”: only a row number" in " ".join(analysis.notes)


def test_weights_with_an_interaction_are_the_coefficients_of_sum_contrasts(ing):
    model = variable(ing, **ING, formula="~ Sex * Class + Duration + (1 | Speaker)").model
    coded = ing.assign(speaker=ing["Speaker"], y=1 * (ing["Ending"] == "in"))
    coded = coded.assign(
        m=np.where(ing["Sex"] == "M", 1, -1), v=np.where(ing["Class"] == "verb", 1, -1)
    )
    expected = regress("y ~ m * v + Duration + (1 | speaker)", coded).fit.coefficients
    levels = {(f.name, level.level): level.estimate for f in model.centred for level in f.levels}
    places = [("Sex", "M"), ("Class", "verb"), ("Duration", "+1"), ("Sex:Class", "M:verb")]
    assert [model.centred_intercept, *map(levels.get, places)] == pytest.approx(expected, abs=1e-4)


def test_knockouts_and_empty_cells_are_marked_and_formulas_are_compared_on_the_same_rows(ing):
    table = ing[(ing["Following"] != "pause") | (ing["Class"] == "verb")]
    table = table.assign(Ending=table["Ending"].mask(table["Following"] == "velar", "ing"))
    formulas = [f"~ {terms} + (1 | Speaker)" for terms in ("Class + Following", "Class", "Sex")]
    analysis = variable(table, **ING, formula=formulas)

    velar = analysis.weights.set_index("level").loc["velar"]
    assert (velar["tokens"], velar["share"], velar["knockout"]) == (385, 0, "yes")
    cells = analysis.crosstabs.set_index(["level", "other_level"])
    assert cells["tokens"].unstack().equals(pd.crosstab(table["Class"], table["Following"]))
    assert cells["mark"]["noun"].tolist() == ["", "empty", "knockout", ""]

    assert analysis.comparison["tokens"].tolist() == [len(table) - 385] * 3
    ((larger, smaller, test),) = analysis.fits["in"].comparison.tests
    dropped = analysis.model.factors["Following"].test
    assert (larger, smaller, test.df) == (1, 2, 2)
    assert test.chi_square == pytest.approx(dropped.chi_square, abs=1e-3)


def test_where_and_collapse_do_what_editing_the_table_does(ing):
    options = {**ING, "formula": "~ Following + (1 | Speaker)"}
    where = 'Style == "casual" & !(Speaker %in% c("P01", "P02") | Duration < 100)'
    joined = {"following": {"other": ["pause", "vowel"]}}
    edited = ing.query("Style == 'casual' and Speaker not in ('P01', 'P02') and Duration >= 100")
    edited = edited.replace({"Following": {"pause": "other", "vowel": "other"}})
    analysis = variable(ing, **options, where=where, collapse=joined)
    pd.testing.assert_frame_equal(analysis.weights, variable(edited, **options).weights)
    assert analysis.findings[0].startswith(f"The selection has {len(edited):,} tokens")


def test_a_speaker_table_joins_and_a_page_for_sharing_names_nobody(ing):
    people = pd.DataFrame(
        {"speaker": ing["Speaker"].unique(), "Home Town": ["a", "b"] * 19 + ["zq", "b"]}
    )
    people["Name"] = "zq" + people["speaker"]
    formula = "~ `Home Town` + Style + (1 | Speaker)"
    analysis = variable(ing, people, **ING, formula=formula, where='Speaker != "P07"')
    assert set(analysis.weights["level"]) == {"a", "b", "casual", "careful"}
    page = re.sub(r'data:image[^"]*|sha256-\S*', "", render(analysis.page().without_talk()))
    assert not re.search(r"zq|P07|morning", page) and "Home Town: a" in page


def test_a_models_labels_are_counted_and_not_modelled(ing):
    table = ing.assign(Ending_by_model=ing["Ending"].where(ing.index % 2 == 0))
    analysis = variable(table, **ING, formula="~ Sex + (1 | Speaker)")
    assert analysis.model.rows == analysis.model.model_labelled == len(ing) / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": None}, "--outcome COLUMN"),
        ({"outcome": "Endng"}, "The closest is Ending"),
        ({"outcome": "Speaker"}, "is the speaker column"),
        ({"outcome": "Rating"}, "If those are codes"),
        ({"outcome": "F1"}, 'has numbers, but also "--undefined--"'),
        ({"variants": ["IN"]}, '"Ending" has no value "IN"'),
        ({"annotation": "Ending"}, "but not both"),
        ({"codes": "mine.csv"}, "--codes is for transcripts"),
        ({"formula": "Duration ~ Sex + (1 | Speaker)"}, 'the outcome is "Ending"'),
        ({"formula": '~ relevel(Sex, ref = "m") + (1 | Speaker)'}, 'no value is "m"'),
        ({"collapse": {"Class": {"x": ["Noun"]}}}, '"Class" has no level "Noun"'),
        ({"where": 'Sex == "f"'}, 'no Sex is "f". There are: F, M'),
        ({"where": "Sex == F"}, "A value needs quotation marks"),
        ({"where": "Sex < 3"}, "needs numbers"),
        ({"where": "Duration < 0"}, "none of the 200 tokens"),
        ({"where": '__import__("os")'}, "stands in place of a column"),
        ({"where": "(Duration > 3"}, "the end stands in place of )"),
        ({"where": "(" * 2000}, "too many brackets"),
    ],
)
def test_what_cant_be_studied_says_why(ing, options, message):
    table = ing[:200].assign(Rating=np.arange(200) % 5, F1=["--undefined--", *range(199)])
    with pytest.raises(SociolectError, match=re.escape(message)):
        variable(table, **{"outcome": "Ending"} | options)


def test_a_table_without_a_speaker_column_is_told_how_to_name_one(ing):
    with pytest.raises(SociolectError, match="--columns speaker=Subject"):
        variable(ing.rename(columns={"Speaker": "Informant"}), **ING)


def test_a_measurement_that_cant_be_modelled_gets_counts_and_a_reason(ing, tmp_path):
    table = ing.assign(Rate=ing.groupby("Speaker")["Duration"].transform("mean"))
    analysis = variable(table, outcome="Rate", formula="~ Sex + (1 | Speaker)", out=tmp_path)
    assert "never varies within one “Speaker”" in analysis.warnings[0] and analysis.effects.empty
    assert analysis.corpus["mean"].item() == pytest.approx(ing["Duration"].mean())


def test_a_code_that_two_speakers_have_gets_its_estimate_and_a_warning():
    formula = "variant ~ setting + (1|speaker)"
    analysis = variable(CASES / "rare-code.csv", variants=["um", "uh"], formula=formula)
    assert analysis.model.rows == 120 and "under 3 speakers" in " ".join(analysis.warnings)
    assert analysis.effects["estimate"].item() == pytest.approx(2.474, abs=2e-3)  # lme4's
    assert analysis.levels["factor"][0] == "setting"


@pytest.mark.parametrize("option", ["annotation", "outcome"])
@pytest.mark.parametrize(
    ("name", "column", "counts"),
    [
        ("token-runs.csv", "ending", {"in": 4, "ing": 3}),
        ("tokens-sorted.csv", "ending", {"ing": 80, "in": 64}),
        ("case-codes.csv", "code", {"N": 4, "n": 4}),
        ("token-table.txt", "Outcome", {"Kept": 63, "Dropped": 57}),
    ],
)
def test_each_row_is_a_token_and_nobody_has_a_partner(option, name, column, counts):
    analysis = variable(CASES / name, **{option: column})
    assert {variant: analysis.corpus[f"n_{variant}"].item() for variant in counts} == counts
    assert analysis.matching.empty and "partner" not in analysis.model.formula


def test_na_is_no_speaker():
    analysis = variable(CASES / "na-speaker.csv", variants=["um", "uh"])
    assert len(analysis.speakers) == 3 and analysis.tokens["speaker"].isna().sum() == 2


def test_an_outcome_value_with_a_quotation_mark_is_named_and_can_be_renamed(ing):
    tokens = ing.replace({"Ending": {"in": 'in"'}})
    with pytest.raises(SociolectError, match='"Ending" has the value “in"”'):
        variable(tokens, outcome="Ending")
    renamed = variable(tokens, outcome="Ending", variants=['in=in"', "ing"])
    pd.testing.assert_frame_equal(renamed.effects, variable(ing, **ING).effects)


def test_a_notebook_shows_the_weights_and_the_comparison_of_formulas(ing):
    formulas = ["Ending ~ Style + (1 | speaker)", "Ending ~ 1 + (1 | speaker)"]
    with_gaps = ing.assign(Style=ing["Style"].mask(ing.index % 7 == 0))
    analysis = variable(with_gaps, formula=formulas, **ING)
    shown = analysis._repr_html_()
    n_complete_rows = with_gaps["Style"].count()
    assert "weight" in shown and f"on the same {n_complete_rows:,} tokens" in shown
    assert "on the rows that all can use" in render(analysis.page())
