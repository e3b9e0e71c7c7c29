"""`variable`: its tokens against literal versions, a coded sheet, its verdicts, and its page."""

import json
import re
from collections import Counter
from dataclasses import replace
from math import log, nan
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from openpyxl import load_workbook

from benchmarks import variables
from benchmarks.worlds import World, make_filler_corpus
from sociolect import Corpus, SociolectError, Speaker, read_corpus, variable
from sociolect.corpora.word_table import WordTable
from sociolect.statistics.regression import regress
from sociolect.variables import patterns
from sociolect.variables.patterns import find_tokens, parse_variants
from tests.browser import opened
from tests.builders import conversation, lines

TALK = conversation(
    "A: Yeah you know um I like that",
    "B: yep ummm you",
    "A: know uh huh like uh",
    "B: yes I’m sure",
)


def token_texts(variants, talk=TALK):
    word_table = WordTable([talk])
    named = parse_variants(variants)
    spans = find_tokens(word_table, named).to_numpy()
    return [(" ".join(word_table.words[start:stop]), named[n].name) for start, stop, n in spans]


@pytest.mark.parametrize(
    ("variants", "tokens"),
    [
        (["yes=yes, yep", "YEAH"], [("Yeah", "YEAH"), ("yep", "yes"), ("yes", "yes")]),
        ({"yes": ["yes", "yep"]}, [("yep", "yes"), ("yes", "yes")]),
        ("you know", [("you know", "you know")]),
        (["um=u+m+"], [("um", "um"), ("ummm", "um")]),
        (["um=/um.*/"], [("um", "um"), ("ummm", "um")]),
        (["uh", "uh huh"], [("uh huh", "uh huh"), ("uh", "uh")]),
        (["x=uh,uh huh"], [("uh huh", "x"), ("uh", "x")]),
        (["x=like(?= that)"], [("like", "x")]),
        ([r"x=you\s+know|z*"], [("you know", "x")]),
    ],
)
def test_variants_are_words_phrases_or_patterns_inside_one_utterance(variants, tokens):
    assert token_texts(variants) == tokens


@settings(max_examples=40)
@given(lines)
def test_the_tokens_are_those_of_a_search_word_by_word(turns):
    talk, expected = conversation(*turns), []
    for words in (list(one.words) for one in talk.utterances):
        while words:
            size = 2 if words[:2] == ["the", "bread"] else 1
            if (text := " ".join(words[:size])) in ("the bread", "bread", "I'm"):
                expected.append(text)
            del words[:size]
    assert [text for text, _ in token_texts(["the bread", "bread", "i’m"], talk)] == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"variants": ["um", "umm"]},
            "“umm” never occurs in the corpus. The closest word is “ummm”",
        ),
        ({"variants": ["z+"]}, "never occurs in the corpus. A pattern must match whole words"),
        ({"variants": ["um("]}, "is not a valid regular expression: missing )"),
        ({"variants": ["um", "UM"]}, "two are named"),
        ({"variants": ["um", "u.*"]}, "“um” counts as both “um” and “u.*”"),
        ({"variants": ["um="]}, "needs a form"),
        ({"variants": list("abcdefghi")}, "give 1 to 8"),
        ({"variants": ["((a{999}){999}){999}"]}, "1,000 repeats"),
        ({"variants": ["(?R)"]}, "calls itself"),
        ({"annotation": "act"}, 'no annotation is named "act"'),
        ({}, "name the variants"),
        ({"variants": ["um", "uh"], "formula": "uh ~ (1 | speaker)"}, 'put "uh" first'),
    ],
)
def test_a_variable_that_cant_be_studied_says_why(options, message):
    with pytest.raises(SociolectError, match=re.escape(message)):
        variable(TALK, **options)


def test_a_pattern_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "_TIMEOUT_SECONDS", 0.1)
    with pytest.raises(SociolectError, match="takes too long"):
        variable(conversation(f"A: {'a' * 60}b"), variants=["(a|aa)+"])


def test_a_token_has_its_context_and_too_few_people_get_counts_but_no_model():
    analysis = variable(TALK, variants=["um=um+", "uh"])
    columns = ["utterance", "position", "left", "word", "own_last", "partner_last", "word_after"]
    assert analysis.tokens[columns].fillna("").to_numpy().tolist()[:3] == [
        [1, 4, "Yeah you know", "um", "", "", "i"],
        [2, 2, "Yeah you know um I like that / yep", "ummm", "", "um", "you"],
        [3, 2, "Yeah you know um I like that / yep ummm you / know", "uh", "um", "um", "huh"],
    ]
    assert analysis.speakers[["total", "n_um"]].to_numpy().tolist() == [[3, 1], [1, 1]]
    assert analysis.effects.empty and "A regression needs 5" in " ".join(analysis.warnings)


@pytest.fixture(scope="module")
def small():
    return make_filler_corpus(
        World(people=20, rounds=4, typical_utterances=30, planted={"gender": -1.5}), 0
    )


def test_a_habit_is_the_log_odds_in_the_partners_talk_with_others(small):
    tokens = variable(small, variants=["um", "uh"], formula="~ (1 | speaker)").tokens
    for (speaker, partner), own in tokens.groupby(["speaker", "partner"]):
        met = tokens.loc[tokens["speaker"] == speaker, "conversation"]
        others = tokens[(tokens["speaker"] == partner) & ~tokens["conversation"].isin(met)]
        counts = others["variant"].value_counts().reindex(["um", "uh"], fill_value=0) + 0.5
        habit = log(counts["um"] / counts["uh"]) if len(others) >= 10 else nan
        assert own["partner_habit"].tolist() == pytest.approx([habit] * len(own), nan_ok=True)


def test_one_variant_is_a_rate_and_three_are_each_set_against_the_rest(small):
    formula = "~ gender + (1 | speaker)"
    rate = variable(small, variants="um", formula=formula)
    words = small.to_pandas("words").merge(small.to_pandas("speakers"))
    assert (rate.model.rows, rate.model.outcomes) == (len(words), (words["word"] == "um").sum())
    shares = (words["word"] == "um").groupby(words["gender"]).mean().tolist()
    assert rate.levels.query("factor == 'gender'")["share_um"].tolist() == pytest.approx(shares)
    assert "Men use “um” less than women" in rate.findings[1]

    three = variable(small, variants=["um", "uh", "w=w1.?"], formula=formula)
    signs = np.sign(three.effects.set_index("variant")["estimate"])
    assert list(signs.index) == ["um", "uh", "w"] and signs[:2].tolist() == [-1, 1]


def test_a_coded_sheet_is_used_and_nothing_of_hers_is_lost(cli, refused):
    corpus = make_filler_corpus(World(people=8, typical_utterances=40), 0)
    corpus.to_pandas().merge(corpus.to_pandas("speakers")).to_csv("talk.csv", index=False)
    command = ["variable", "talk.csv", "--variants", "um", "uh", "--out=out"]
    cli(*command, "--formula=~ (1 | speaker)")
    sheet = pd.read_excel("out/tokens.xlsx")
    sheet["Context"] = np.where((sheet["variant"] == "um") ^ (sheet.index % 4 == 0), "slow", "fast")
    sheet["partner_role"] = "friend"
    sheet.loc[:4, "variant"] = sheet["variant"][:5].map({"um": "UH", "uh": "um"})
    sheet["exclude"] = ["a name" if 10 <= n < 17 else "no" for n in sheet.index]
    sheet = sheet.drop(index=[20, 21]).sample(frac=1, random_state=0)
    sheet.to_excel("out/tokens.xlsx", index=False)
    hers = Path("out/tokens.xlsx").read_bytes()

    formula = "variant ~ context + (1 | speaker)"
    command += ["--codes=out/tokens.xlsx", f"--formula={formula}"]
    printed = cli(*command).out
    assert "corrects or adds 5 tokens and excludes 7" in printed and "variant for 2 of" in printed
    assert "People use “um” more where “context” is “slow” than where it is “fast”" in printed
    assert Path("out.earlier_0/tokens.xlsx").read_bytes() == hers
    first = json.loads(Path("out/metrics.json").read_text("utf-8"))
    used = sheet[sheet["exclude"] == "no"]["variant"].str.lower()
    assert (first["total"], first["n_um"]) == (len(used), (used == "um").sum())
    assert set(pd.read_excel("out/tokens.xlsx")["partner_role"].dropna()) == {"friend"}

    # The sheet that it has just written can take the place of hers.
    again = variable("talk.csv", variants=["um", "uh"], codes="out/tokens.xlsx", formula=formula)
    assert again.model.effects["estimate"].tolist() == [
        first["models"]["um"]["model"]["effects"][0]["estimate"]
    ]
    codes = "out/tokens.csv"
    for _ in range(2):
        options = {
            "annotation": "Context",
            "variants": ["slow", "fast"],
            "formula": "~ (1 | speaker)",
        }
        by_code = variable("talk.csv", codes=codes, **options)
        assert by_code.corpus["total"].item() == len(used)
        codes = by_code.tokens

    sheet.assign(variant=sheet["variant"].replace("uh", "hu")).to_csv("slip.csv", index=False)
    assert 'the variant "hu" in utterance' in refused(*command, "--codes=slip.csv")


def test_an_utterances_annotation_can_be_the_variable():
    acts = ["ask", "tell", "ask", "thank"]
    talk = [replace(u, annotations={"act": a}) for u, a in zip(TALK.utterances, acts, strict=True)]
    talk = replace(TALK, utterances=tuple(talk))
    analysis = variable(talk, annotation="act", variants=["ask", "rest=tell,thank"])
    assert analysis.tokens["variant"].tolist() == ["ask", "rest"] * 2
    assert analysis.tokens["word"][1] == "yep ummm you"
    corrected = analysis.tokens.assign(variant=["ask", "ask", "ask", "rest"])
    again = variable(talk, annotation="act", variants=["ask", "rest=tell,thank"], codes=corrected)
    assert again.tokens["variant"].tolist() == corrected["variant"].tolist()
    rate = variable(talk, annotation="act", variants="ask")
    assert (
        rate.findings[0].startswith("The corpus has 4 utterances") and "50.00%" in rate.findings[0]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shared topics", "audience design", "matching", "last token"])
def test_each_kind_of_talk_gets_its_true_verdict(name):
    case = variables.CASES[name]
    claims = variables.variable_claims(
        variable(make_filler_corpus(case.world, 1), variants=case.variants)
    )
    claimed = {subject for (_, subject), is_made in claims.items() if is_made}
    assert set(case.truths) <= claimed
    false_sentences = {
        subject.removeprefix("matching ")
        for (place, subject), is_made in claims.items()
        if is_made and place in ("verdict", "sentence") and subject not in case.truths
    }
    assert len(false_sentences) <= 1


def test_the_sample_agrees_with_lme4_and_its_planted_matching():
    analysis = variable("sample/fillers.csv", variants=["um", "uh"])
    # From lme4 1.1.31, on tokens.csv.
    assert analysis.matching["estimate"].tolist() == pytest.approx(
        [-0.01582, -1.39826, -0.00467, -0.1495, 0.44275], abs=1e-4
    )
    assert (
        analysis.verdict == "matching"
        and "partner's gender is no longer significant" in analysis.findings[2]
    )


@pytest.mark.long
def test_um_and_uh_in_switchboard(data):
    tables = data("switchboard/utterances.csv.gz"), data("switchboard/speakers.csv")
    analysis = variable(*tables, variants=["um", "uh"])
    assert (len(analysis.tokens), analysis.model.rows, analysis.model.speakers) == (
        39344,
        39338,
        438,
    )
    # From lme4 1.1.31, by model.R.
    terms = ["gender", "birth_year", "partner_gender", "partner_birth_year"]
    estimates = analysis.effects.set_index("term")["estimate"][terms]
    assert estimates.tolist() == pytest.approx([-1.5021, 0.04684, -0.275, -0.00491], abs=5e-4)
    chi_squares = [85.65, 38.41, 13.34, 9.30, 1.45, 17.58]
    assert analysis.model.tests["chi_square"].tolist() == pytest.approx(chi_squares, abs=0.01)
    estimates = analysis.matching.set_index("term")["estimate"][[*terms[2:], "partner_habit"]]
    assert estimates.tolist() == pytest.approx([-0.0923, -0.00886, 0.1362], abs=5e-4)
    assert analysis.model.factors["dialect_area"].test.df == 7


@pytest.mark.slow
def test_the_sheet_and_the_page_show_a_users_text_as_text(small, tmp_path):
    awkward = "=1+1</script><b>&\x07"
    talks = {
        name: replace(
            talk,
            speakers={
                code: Speaker(code, {"gender": awkward if code < "P10" else "x"}, shared=True)
                for code in talk.speakers
            },
        )
        for name, talk in small.conversations.items()
    }
    analysis = variable(
        read_corpus(Corpus(talks, Counter())), variants=["<i>=um", "uh"], out=tmp_path
    )
    cells = [cell for row in load_workbook(tmp_path / "tokens.xlsx").active for cell in row]
    assert {c.data_type for c in cells if str(c.value).startswith("=1+1</script><b>&")} == {"s"}

    with opened(tmp_path / "report.html") as page:
        assert page.locator(".findings p").count() == len(analysis.findings)
        assert not page.locator("b, i").count() and page.locator("figure:visible").count() == 5
        part = page.locator(".concordance")
        part.get_by_label("Variant").select_option("uh")
        counts = analysis.corpus.iloc[0]
        assert part.locator("output").inner_text() == f"{counts.n_uh:,.0f} of {counts.total:,.0f}"


def test_people_who_talk_alone_get_a_model_and_no_claim_about_partners(small):
    talk = small.to_pandas().merge(small.to_pandas("speakers"))
    alone = talk.assign(conversation=talk["speaker"] + talk["conversation"])
    analysis = variable(alone.drop(columns="utterance"), variants=["um", "uh"])
    assert "Men use “um” less than women" in analysis.findings[1]
    assert analysis.matching.empty and analysis.verdict == "unknown" and analysis.warnings == []


def test_a_coded_sheet_of_the_first_format_is_read_whole():
    sheet = Path(__file__).parent / "fixtures/tokens.xlsx"
    tokens = variable(TALK, variants=["um=um+", "uh"], codes=sheet).tokens
    assert tokens[["variant", "exclude", "mood"]].fillna("").to_numpy().tolist() == [
        *(["uh", "", "calm"], ["um", "", "calm"], ["uh", "a nod", ""], ["uh", "", "cross"])
    ]


def test_a_formulas_terms_about_the_partners_talk_are_checked_against_drift():
    corpus = make_filler_corpus(
        World(people=20, rounds=2, typical_utterances=80, topic_length=10), 0
    )
    terms = "gender + partner_last + partner_habit + (1 | speaker) + (1 | conversation)"
    analysis = variable(corpus, variants=["um", "uh"], formula=f"variant ~ {terms}")
    as_written = regress(f'I(variant == "um") ~ {terms}', analysis.tokens)
    assert analysis.effects["estimate"].tolist() == as_written.effects["estimate"].tolist()
    assert analysis.effects["checks"].tolist() == ["", "drift", "drift"]
    assert list(analysis.model.checked.deviations) == ["speaker", "speaker:conversation"]
    assert as_written.has_finding("partner_last") and not analysis.model.has_finding("partner_last")
    assert "“partner_last”, which doesn't survive the check for drift" in analysis.findings[1]


def test_a_term_whose_check_cant_be_fitted_gets_no_finding(small, monkeypatch):
    def failing(formula, table, *rest, **options):
        rows = table[:0] if "speaker:conversation" in formula else table
        return regress(formula, rows, *rest, **options)

    monkeypatch.setattr("sociolect.variables.models.regress", failing)
    formula = "~ partner_habit + (1 | speaker) + (1 | conversation)"
    analysis = variable(small, variants=["um", "uh"], formula=formula)
    assert analysis.verdict == "unknown" and "elsewhere" not in " ".join(analysis.findings)
    assert "they have no finding: “partner_habit”" in " ".join(analysis.warnings)


def test_a_long_fit_shows_its_progress(small, monkeypatch, caplog):
    monkeypatch.setattr("sociolect.statistics.regression._MANY_ROWS", 100)
    monkeypatch.setattr("sociolect.statistics.regression._MANY_SPEAKERS", 10)
    with caplog.at_level("INFO"):
        n_tokens = variable(
            small, variants=["um", "uh"], formula="~ age + (1 | speaker)"
        ).model.rows
    assert caplog.messages == [f"Fitting a model of “um” to {n_tokens:,} tokens.", "Testing “age”."]
