"""Regressions and triggers: against lme4, on planted effects, and on data that can't tell."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom

from sociolect import SociolectError, describe
from sociolect.mixing.talk import TaggedTalk
from sociolect.mixing.triggers import triggers
from sociolect.statistics import laplace
from sociolect.statistics.formulas import quoted, read_formula
from sociolect.statistics.regression import regress
from tests.bilinguals import bilinguals
from tests.builders import conversation

# From lme4 1.1.31 on the sample's utterances.csv, with glmerControl("bobyqa", tolPwrss = 1e-13).
LME4 = {
    "mixed ~ age + gender + heard_mixed + log(clear) + (1 | speaker) + (1 | conversation)": (
        {"age": (-0.00779, 0.02838), "gender": (0.70549, 0.93960)}
        | {"heard_mixed": (0.97937, 0.26507), "log(clear)": (0.08729, 0.79356)},
        [-1.45709, 2.9248, 1.6574],
    ),
    'in_eng ~ scale(age) * prefers + relevel(factor(switches), ref = "sometimes") + I(words > 6)'
    " + (1 + own_mixed || speaker)": (
        {"scale(age)": (0.44074, 0.49106), "prefers": (-2.99598, 0.67043)}
        | {"switches[never]": (-0.25086, 0.83025), "switches[often]": (0.44760, 0.75950)}
        | {"I(words>6)": (-1.96554, 0.28114), "scale(age):prefers": (-1.01262, 0.67108)},
        [1.62641, 2.2894, 0],
    ),
    "mixed ~ prefers / own_mixed + sqrt(age) + (1 | conversation/speaker)": (
        {"prefers": (0.76400, 0.90001), "sqrt(age)": (-0.13210, 0.38498)}
        | {"prefers[English]:own_mixed": (-0.65127, 0.39491)}
        | {"prefers[Spanish]:own_mixed": (0.40425, 0.32122)},
        [-0.50704, 2.1040, 2.7222],
    ),
}


def test_the_estimates_are_those_of_lme4():
    rows = describe("sample/chat", "sample/speakers.csv").utterances
    for formula, (terms, rest) in LME4.items():
        model = regress(formula, rows)
        estimates, errors = zip(*terms.values(), strict=True)
        assert model.effects["term"].tolist() == list(terms)
        assert model.effects["estimate"].tolist() == pytest.approx(estimates, abs=1e-3)
        assert model.effects["standard_error"].tolist() == pytest.approx(errors, rel=0.02)
        assert [model.intercept, *model.deviations.values()] == pytest.approx(rest, abs=2e-3)


def test_the_default_models_table_is_that_of_lme4():
    found = describe(bilinguals(15, 60, age=-0.03, heard=1.0, school=lambda n: "abc"[n % 3]))
    model, rows = found.mixing_model, found.utterances
    estimates = [-0.0225, -0.1878, 0.1888, 0.2753, 0.4286, 0.6722, -0.062, 0.2061, -0.3372, 0.3804]
    assert found.effects["estimate"][:10].tolist() == pytest.approx(estimates, abs=3e-3)
    drop1 = [7.966, 0.5785, 0.9002, 2.8943, 6.7477, 0.1059, 0.6362, 1.4612, 1.0845, 0.1623, 0.2]
    assert model.tests["chi_square"][:11].tolist() == pytest.approx(drop1, abs=2e-3)

    table = next(one for one in found.paper_tables() if one.name == "mixing_model").to_pandas()
    table = table.assign(factor=table["factor"].replace("", None).ffill()).set_index("factor")
    schools = rows.groupby("school").agg({"mixed": ["size", "mean"], "speaker": "nunique"})
    shown = table.loc["school", ["utterances", "%", "speakers"]][1:].to_numpy(float)
    assert shown == pytest.approx(schools.to_numpy() * [1, 100, 1])
    assert table.loc["school", "df"].tolist() == [2, "", "", ""]
    figures = table["log odds"].iloc[[0, -2]].astype(float)  # the intercept, and speakers' spread
    assert figures.tolist() == pytest.approx([-0.7472, 0.4909], abs=0.01)
    # drop1's p is 0.009. The table's are those that allow for drift.
    tested, _, heard = table.loc["right after hearing a mixed utterance", "p"]
    assert tested == heard == f"{model.term('heard_mixed').p:.4f}" and float(heard) > 0.02


@pytest.mark.parametrize(
    ("term", "in_r"),
    [
        ("I((x > 0) + (z > 0))", [1, 2, 1, 2]),
        ("I(-(x > 0))", [0, -1, -1, -1]),
        ("I((x > 0) - (z > 0))", [-1, 0, 1, 0]),
        ('I(x == "1")', [0, 1, 0, 0]),
        ("I(factor(x) == 2)", [0, 0, 1, 0]),
        ("I(-x^2)", [0, -1, -4, -9]),
        ('I(g > "a")', [1, 0, 1, 0]),
        ("relevel(factor(x), ref = 2)", ["1", "0", "2", "3"]),
        ('relevel(factor(x), ref = "2")', ["2", "0", "1", "3"]),
        ("relevel(factor(g), ref = 3)", ["c", "a", "b"]),
    ],
)
def test_a_term_has_the_values_or_the_levels_that_r_gives_it(term, in_r):
    table = pd.DataFrame({"x": range(4), "z": [1, 1, 0, 2], "g": list("baca")})
    values = read_formula(f"z ~ {term} + (1 | g)", list(table)).variables[0].values(table)
    assert list(values.cat.categories if values.dtype == "category" else values) == in_r


def test_planted_effects_and_a_trigger_are_found():
    planted = {"age": -0.04, "heard": 1.0, "follow": 1.5, "trigger": 0.2}
    found = describe(bilinguals(30, 120, **planted, school=lambda n: "abc"[n % 3]))
    terms = pd.concat([found.effects, found.language_choice[:2]]).set_index("term")
    truth = pd.Series({"age": -0.04, "heard_mixed": 1.0, "partner_in_spa": 1.5})
    distance = (terms["estimate"] - truth.reindex(terms.index).fillna(0)) / terms["standard_error"]
    assert (distance.abs() < 3).all() and (terms.loc[truth.index, "p"] < 1e-4).all()
    assert terms.loc["school[b]", "contrast"] == "b against a" and found.warnings == []
    assert "People follow their partner's language" in " ".join(found.findings)

    words = found.triggers.set_index("word")
    assert words.index[words["q"] < 0.05].tolist() == ["like"]


def test_a_pet_word_of_the_keenest_switchers_is_no_trigger():
    talks = bilinguals(20, 120, age=-0.06).conversations.values()
    words = triggers(TaggedTalk(talks, ("eng", "spa"))).set_index("word")
    overall, pet = words["observed"].sum() / words["uses"].sum(), words.loc["dude"]
    assert binom.sf(pet["observed"], pet["uses"], overall) < 1e-4  # against everyone's rate
    assert words["q"].min() > 0.05 and pet["p"] > 0.05


def test_a_words_counts_are_of_switches_out_of_the_host_in_its_own_utterances():
    talks = bilinguals(4, 40, trigger=0.3).conversations.values()
    uses, speakers = np.zeros(3), set()
    for said in (said for talk in talks for said in talk.utterances):
        words = [one for one in zip(said.words, said.languages, strict=True) if "&" not in one[1]]
        host = words[0][1]
        steps = [
            (word, after != host) for (word, own), (_, after) in pairwise(words) if own == host
        ]
        for word, leaves in steps:
            if word == "like":
                uses += [1, leaves, np.mean([leaves for _, leaves in steps])]
                speakers.add(said.speaker)
    row = triggers(TaggedTalk(talks, ("eng", "spa"))).set_index("word").loc["like"]
    found = row[["uses", "observed", "expected", "speakers"]].tolist()
    assert found == pytest.approx([*uses, len(speakers)])


def test_a_switched_word_is_no_word_before_a_switch():
    lines = [f"P{n % 8}: we went pues/s to town" for n in range(80)]
    words = triggers(TaggedTalk([conversation(*lines)], ("eng", "spa"))).set_index("word")
    assert words.index[words["q"] < 0.05].tolist() == ["went"] and "pues" not in words.index


def test_one_speakers_habit_is_no_trigger():
    talks = [*bilinguals(10, 100).conversations.values()]
    talks[0] = bilinguals(1, 3000, trigger=1).conversations["c00"]
    row = triggers(TaggedTalk(talks, ("eng", "spa"))).set_index("word").loc["like"]
    assert row["ratio"] > 3 and row["q"] > 0.05


@pytest.fixture
def rows():
    """Utterances of 30 people, in which x has an effect of 1."""
    random, person = np.random.default_rng(0), np.arange(900) % 30
    x = random.integers(2, size=900)
    mixed = random.random(900) < expit(x - 1 + random.normal(0, 0.5, 30)[person])
    columns = {"speaker": person, "partner": person ^ 1, "conversation": person // 2}
    return pd.DataFrame(columns | {"x": x, "mixed": mixed.astype(int)})


@pytest.mark.parametrize(
    ("column", "sentence"),
    [
        (lambda t: 1, "z has one value throughout"),
        (lambda t: "a", "z has one value throughout"),
        (lambda t: 3 - 2 * t.x, "z is collinear with x"),
        (lambda t: t.mixed * (t.index % 7 == 0), "always happens where z is 1 (separation). So 52"),
        (
            lambda t: np.where((t.mixed == 0) & (t.index % 7 == 0), "a", "b"),
            "it never happens where z is a",
        ),
        (lambda t: t.speaker < 2, "z rests on 2 speakers"),
        (lambda t: (t.mixed + t.index // 30 % 5) / 1e4, "over 1,000-fold"),
        (lambda t: t.x + 1e-3 * np.sin(t.index), None),
    ],
)
def test_a_term_that_the_data_cant_support_gets_a_sentence(rows, column, sentence):
    model = regress("mixed ~ x + z + (1 | speaker)", rows.assign(z=column))
    assert (sentence or "too uncertain") in " ".join(model.warnings)
    assert model.effects["term"].tolist() == ["x"] * bool(sentence)
    assert (
        (model.effects["low"] < np.e) & (np.e < model.effects["high"]) & (model.effects["high"] < 6)
    ).all()


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (lambda t: t[t.speaker < 4], "too few speakers"),
        (lambda t: t[:0], "its rows have 0."),
        (lambda t: t.assign(x=t.x.where(t.speaker < 2)), "have 30, but only 2 without those that"),
        (lambda t: t.assign(mixed=1 * (t.index < 9)), "happens in 9 of the 900"),
        (lambda t: t.assign(x=t.mixed + t.index / 1000), "x foretells the outcome without"),
        (lambda t: t.assign(mixed=t.speaker % 2), "every speaker has one outcome"),
    ],
)
def test_a_model_that_the_data_cant_support_gets_a_sentence(rows, change, sentence):
    model = regress("mixed ~ x + (1 | speaker)", change(rows))
    assert model.effects.empty and model.intercept is None and sentence in model.warnings[0]


def test_a_fit_that_is_cut_short_gives_no_estimate(rows, monkeypatch):
    monkeypatch.setattr(laplace, "_OPTIMIZER", {"maxit": 1})
    model = regress("mixed ~ x + (1 | speaker)", rows)
    assert model.effects.empty and "did not converge" in model.warnings[0]


def test_two_interviewers_say_nothing_of_partners_at_large(rows):
    rows["partner"] = rows.index // 30 % 2
    model = regress("mixed ~ x + woman + (1 | speaker)", rows.assign(woman=rows["partner"]))
    assert model.effects["term"].tolist() == ["x"] and "1 partner, too few" in model.warnings[0]


def test_few_speakers_widen_the_interval_of_what_only_differs_between_them(rows):
    model = regress("mixed ~ x + z + (1 | speaker)", rows[rows.speaker < 8].assign(z=rows.speaker))
    widths = np.log(model.effects["high"] / model.effects["odds_ratio"])
    t_with_6 = 2.4469 * (8 / 6) ** 0.5
    assert (widths / model.effects["standard_error"]).tolist() == pytest.approx(
        [1.96, t_with_6], 1e-3
    )


def test_a_columns_name_stays_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["open('x','w')", "a+b|c~`d`\\", "if", "log", "años", "v0"]
    corpus = bilinguals(
        25, 30, **{name: lambda n, k=k: "xy"[n * (k + 3) // 7 % 2] for k, name in enumerate(names)}
    )
    found = describe(corpus)
    assert set(names) < set(found.effects["term"]) and not list(tmp_path.iterdir())
    own = regress(f"~ {quoted(names[1])} + `LOG` + (1 | speaker)", found.utterances)
    assert own.effects["term"].tolist() == [names[1], "log"]


def test_codes_are_categories_by_default_and_numbers_in_a_formula_as_in_r():
    found = describe(bilinguals(15, 30, region=lambda n: n % 3 + 1, nickname=lambda n: f"n{n}"))
    assert "factor(region)" in found.mixing_model.formula
    assert "singles people out: nickname" in " ".join(found.notes)
    own = regress("mixed ~ region + (1 | speaker)", found.utterances)
    assert own.effects["term"].tolist() == ["region"] and "put it in factor()" in own.warnings[0]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("mixed ~ xx + (1 | speaker)", 'no column is named "xx". The closest is x'),
        ("mixed ~ open(x) + (1 | speaker)", 'no function is named "open"'),
        ("mixed ~ x$y + (1 | speaker)", "$ has no meaning"),
        ("mixed ~ x", "needs a random effect"),
        ("mixed ~ x + (1 | speaker", "a bracket has no partner"),
        ("mixed ~ x + (1 + x | speaker)", "Write ||"),
        ("mixed ~ x - 1 + (1 | speaker)", "keep the intercept"),
        ("mixed ~ x partner + (1 | speaker)", "between them"),
        ("mixed ~ x + + (1 | speaker)", "no term beside it"),
        ("mixed ~ log(x) + (1 | speaker)", "log(x) is infinite or undefined in 418 rows"),
        ("mixed ~ sqrt(x - 1) + (1 | speaker)", "undefined in 418 rows"),
        ("mixed ~ I(1 / x) + (1 | speaker)", "infinite or undefined"),
        ("mixed ~ relevel(factor(x), ref = 0) + (1 | speaker)", 'write ref = "0"'),
        ("mixed ~ log(x, x) + (1 | speaker)", "can't be computed"),
        ("speaker ~ x + (1 | speaker)", "must be 0 or 1"),
        ("mixed ~ factor(speaker):factor(partner) + (1 | speaker)", "the most is 200"),
        ("mixed ~ (x + partner)^9 + (1 | speaker)", "too many interactions"),
        ("mixed ~ " + "(" * 1500 + "x" + ")" * 1500 + " + x x + (1 | speaker)", "between them"),
    ],
    ids=range(18),
)
def test_a_formula_that_cant_be_read_says_why(rows, formula, message):
    with pytest.raises(SociolectError) as error:
        regress(formula, rows)
    assert message in str(error.value)
