"""Regressions and triggers: against lme4, on planted effects, and on data that can't tell."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom, false_discovery_control

from sociolect import SociolectError, describe
from sociolect.corpora.word_table import build_role_attributes
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.mixing.triggers import find_trigger_words
from sociolect.mixing.utterances import UtteranceTable
from sociolect.statistics import fitting
from sociolect.statistics.expressions import quote_column_name
from sociolect.statistics.formulas import parse_formula
from sociolect.statistics.regression import regress
from tests.bilinguals import bilinguals
from tests.builders import conversation
from tests.test_regression_tables import made_up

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


def test_the_estimates_are_those_of_lme4(sample):
    talk = TaggedWordTable(sample.values(), ("spa", "eng"))
    rows = UtteranceTable(talk, build_role_attributes(talk, ())).table
    for formula, (terms, rest) in LME4.items():
        model = regress(formula, rows)
        estimates, errors = zip(*terms.values(), strict=True)
        assert model.effects["term"].tolist() == list(terms)
        assert model.effects["estimate"].tolist() == pytest.approx(estimates, abs=1e-3)
        assert np.sqrt(model.fit.covariance.diagonal()[1:]) == pytest.approx(errors, rel=0.02)
        assert [model.intercept, *model.deviations.values()] == pytest.approx(rest, abs=2e-3)


# From lme4 1.1.31's glmer and drop1: the estimates, and each test's chi-square and df.
DROP1 = {
    "x:I(age > 4e1) + (1 | speaker)": ([0.1576, 0.4712, 0.1726], [13.6746], [2]),
    "gender:x + slot:x + (1 | speaker)": (
        [0.1538, 0.0619, 0.4589, 0.0624, -0.0515],
        [5.6006, 0.3282],
        [1, 2],
    ),
    "slot + x + (x - 1 | speaker) + (1 | word)": (
        [-0.2647, -3e-04, 1.1625, 0.259],
        [48.6553, 6.8912],
        [2, 1],
    ),
    "x + (1 + x | speaker)": ([0.1447, 0.2584], [6.3019], [1]),
}


@pytest.mark.parametrize("terms", DROP1)
def test_a_formula_means_what_it_does_in_r(terms):
    estimates, chi_squares, dfs = DROP1[terms]
    model = regress(f"mixed ~ {terms}", made_up().query("slot != 'alone'"))
    assert model.fit.coefficients == pytest.approx(estimates, abs=1e-3)
    assert model.tests["chi_square"].tolist() == pytest.approx(chi_squares, abs=2e-3)
    assert model.tests["df"].tolist() == dfs


@pytest.mark.parametrize(
    ("term", "in_r"),
    [
        ("I((x > 0) + (z > 0))", [1, 2, 1, 2]),
        ("I(-(x > 0))", [0, -1, -1, -1]),
        ("I((x > 0) - (z > 0))", [-1, 0, 1, 0]),
        ('I(x == "1")', [0, 1, 0, 0]),
        ("I(factor(x) == 2)", [0, 0, 1, 0]),
        ("I(x * 1e3 + 5E-1)", [0.5, 1000.5, 2000.5, 3000.5]),
        ("I(-x^2)", [0, -1, -4, -9]),
        ('I(g > "a")', [1, 0, 1, 0]),
        ("relevel(factor(x), ref = 2)", ["1", "0", "2", "3"]),
        ('relevel(factor(x), ref = "2")', ["2", "0", "1", "3"]),
        ("relevel(factor(g), ref = 3)", ["c", "a", "b"]),
    ],
)
def test_a_term_has_the_values_or_the_levels_that_r_gives_it(term, in_r):
    table = pd.DataFrame({"x": range(4), "z": [1, 1, 0, 2], "g": list("baca")})
    (variable,) = parse_formula(f"z ~ {term} + (1 | g)", list(table)).variables.values()
    values = variable.values(table)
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
    assert words["q"].tolist() == pytest.approx(false_discovery_control(words["p"]))

    # The default model's table counts its rows as pandas does.
    table = next(table for table in found.paper_tables() if table.name == "mixing_model")
    levels = table.to_pandas().set_index("level").loc[list("abc"), ["utterances", "%", "speakers"]]
    schools = found.utterances.groupby("school")
    counts = schools.agg({"mixed": ["size", "mean"], "speaker": "nunique"}).to_numpy()
    assert levels.to_numpy(float) == pytest.approx(counts * [1, 100, 1])


def test_a_pet_word_of_the_keenest_switchers_is_no_trigger():
    talks = bilinguals(20, 120, age=-0.06).conversations.values()
    words = find_trigger_words(TaggedWordTable(talks, ("eng", "spa"))).set_index("word")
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
    row = find_trigger_words(TaggedWordTable(talks, ("eng", "spa"))).set_index("word").loc["like"]
    found = row[["uses", "observed", "expected", "speakers"]].tolist()
    assert found == pytest.approx([*uses, len(speakers)])


def test_a_switched_word_is_no_word_before_a_switch():
    lines = [f"P{n % 8}: we went pues/s to town" for n in range(80)]
    words = find_trigger_words(TaggedWordTable([conversation(*lines)], ("eng", "spa"))).set_index(
        "word"
    )
    assert words.index[words["q"] < 0.05].tolist() == ["went"] and "pues" not in words.index


def test_one_speakers_habit_is_no_trigger():
    talks = [*bilinguals(10, 100).conversations.values()]
    talks[0] = bilinguals(1, 3000, trigger=1).conversations["c00"]
    row = find_trigger_words(TaggedWordTable(talks, ("eng", "spa"))).set_index("word").loc["like"]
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
        (lambda t: 1, "“z” has one value throughout"),
        (lambda t: "a", "“z” has one value throughout"),
        (lambda t: 3 - 2 * t.x, "“z” is collinear with “x”"),
        (lambda t: t.mixed * (t.index % 7 == 0), "“z” is 1 (a knockout), so those 52"),
        (
            lambda t: np.where((t.mixed == 0) & (t.index % 7 == 0), "a", "b"),
            "No utterance meets “mixed” where “z” is “a”",
        ),
        (lambda t: t.speaker < 2, "“z” rests on too few speakers"),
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
        (lambda t: t[:0], "the data has 0."),
        (lambda t: t.assign(x=t.x.where(t.speaker < 2)), "has 30, but only 2 without those that"),
        (lambda t: t.assign(mixed=1 * (t.index < 9)), "happens in 9 of the 900"),
        (lambda t: t.assign(x=t.mixed + t.index / 1000), "is perfectly predicted by “x”"),
        (lambda t: t.assign(mixed=t.speaker % 2), "every speaker has one outcome"),
    ],
)
def test_a_model_that_the_data_cant_support_gets_a_sentence(rows, change, sentence):
    model = regress("mixed ~ x + (1 | speaker)", change(rows))
    assert model.effects.empty and model.intercept is None and sentence in model.warnings[0]


def test_a_fit_that_is_cut_short_gives_no_estimate(rows, monkeypatch):
    monkeypatch.setattr(fitting, "_MAX_OPTIMIZER_STEPS", 1)
    model = regress("mixed ~ x + (1 | speaker)", rows)
    assert model.effects.empty and "did not converge" in model.warnings[0]


def test_two_interviewers_say_nothing_of_partners_at_large(rows):
    rows["partner"] = rows.index // 30 % 2
    model = regress("mixed ~ x + woman + (1 | speaker)", rows.assign(woman=rows["partner"]))
    assert model.effects["term"].tolist() == ["x"] and "too few partners" in model.warnings[0]


def test_few_speakers_widen_the_interval_of_what_only_differs_between_them(rows):
    model = regress(
        "mixed ~ x + z + (1 | speaker)", rows[rows.speaker < 8].assign(z=rows.speaker % 3)
    )
    assert model.effects["df"].tolist() == [np.inf, 6]
    scales = model.effects["standard_error"] / np.sqrt(model.fit.covariance.diagonal()[1:])
    assert scales.tolist() == pytest.approx([1, (8 / 6) ** 0.5])

    # So it is for an interaction that has to stand in for its main effect.
    coded = rows.assign(z=rows.speaker % 2)
    assert regress("mixed ~ factor(z):factor(x) + (1 | speaker)", coded).tests["f"].notna().all()

    # The same goes for any other group with a random effect.
    rows = rows.assign(word=rows.index // 30 % 10, z=rows.index // 30 % 10)
    assert regress("mixed ~ z + (1 | speaker) + (1 | word)", rows).term("z").df == 8


def test_a_columns_name_stays_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["open('x','w')", "a+b|c~`d`\\", "if", "log", "años", "v0"]
    corpus = bilinguals(
        25, 30, **{name: lambda n, k=k: "xy"[n * (k + 3) // 7 % 2] for k, name in enumerate(names)}
    )
    found = describe(corpus)
    assert set(names) < set(found.effects["term"]) and not list(tmp_path.iterdir())
    own = regress(f"~ {quote_column_name(names[1])} + `LOG` + (1 | speaker)", found.utterances)
    assert own.effects["term"].tolist() == [names[1], "log"]


def test_codes_are_categories_by_default_and_numbers_in_a_formula_as_in_r():
    found = describe(bilinguals(15, 30, region=lambda n: n % 3 + 1, nickname=lambda n: f"n{n}"))
    assert "factor(region)" in found.mixing_model.formula
    assert "could identify people: nickname" in " ".join(found.notes)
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
        ("mixed ~ x + (0 | speaker)", "a 1 or a column must stand before the |"),
        ("mixed ~ x + factor(x) + (1 | speaker)", "two codings of one column"),
        ("mixed ~ x + (factor(partner) | speaker)", "the most is 12"),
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
    ids=range(20),
)
def test_a_formula_that_cant_be_read_says_why(rows, formula, message):
    with pytest.raises(SociolectError) as error:
        regress(formula, rows)
    assert message in str(error.value)
