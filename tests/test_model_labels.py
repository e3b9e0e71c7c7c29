"""No regression rests on a model's labels, in any command, and counts that include them say so."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.worlds import World, make_filler_corpus
from sociolect import describe, variable
from tests.bilinguals import bilinguals


def labelled(table):
    """Add acts to a table of utterances. A person coded a third of them, and a model the others.

    The true acts are random. The model calls nearly all that men say a question.
    """
    random = np.random.default_rng(0)
    by_person = random.random(len(table)) < 1 / 3
    is_question = random.random(len(table)) < np.where(table["gender"] == "male", 0.9, 0.1)
    guesses = np.where(is_question, "question", "statement")
    truth = random.choice(["question", "statement"], len(table))
    table["act"] = np.where(by_person, truth, guesses)
    table["act_by_model"] = np.where(by_person, None, guesses)
    return table


@pytest.fixture(scope="module")
def talk():
    corpus = make_filler_corpus(World(people=14, rounds=3, typical_utterances=40), 0)
    return labelled(corpus.to_pandas().merge(corpus.to_pandas("speakers")))


@pytest.mark.parametrize(
    "options",
    [
        {"annotation": "act", "variants": ["question", "statement"]},
        {"annotation": "act", "variants": ["question"]},
        {"variants": ["um", "uh"], "formula": "~ act + gender + (1 | speaker)"},
        {"variants": ["um"], "formula": '~ I(act == "question") + (1 | speaker)'},
    ],
    ids=["the variants", "a rate", "a factor", "a factor of a rate"],
)
def test_a_variables_tests_dont_change_when_the_models_labels_do(talk, options):
    by_model = talk["act_by_model"].notna()
    flipped = talk["act_by_model"].map({"question": "statement", "statement": "question"})
    other = talk.assign(act=talk["act"].mask(by_model, flipped), act_by_model=flipped)
    first, second = (variable(table, **options) for table in (talk, other))

    assert first.model.terms and not first.model.has_finding("gender")
    assert first.findings[1:] == second.findings[1:]
    for name in ("effects", "matching", "pairs"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name))
    assert first.model.rows + first.model.model_labelled == first.corpus["total"].item()
    assert "model-labelled" in first.findings[1] and "random sample" in first.findings[1]
    for table in first.paper_tables():
        if table.name in ("levels", "speakers", "model"):
            assert "model-labelled" in table.as_markdown()
    assert f"{first.model.model_labelled:,} model-labelled" in first.page().methods


def test_with_no_label_of_a_persons_there_are_counts_and_no_model(talk, tmp_path):
    analysis = variable(talk.assign(act_by_model=talk["act"]), annotation="act", out=tmp_path)
    assert f"The counts include {len(talk):,} model-labelled tokens" in analysis.findings[0]
    assert (
        analysis.effects.empty and analysis.pairs.empty and "random sample" in analysis.findings[1]
    )
    assert not (tmp_path / "model.R").exists()


def test_a_token_that_she_corrects_or_unmarks_in_her_sheet_is_hers(talk):
    options = {"annotation": "act", "formula": "~ (1 | speaker)"}
    before = variable(talk, **options)
    sheet = before.tokens.copy()
    corrected, confirmed = sheet.index[sheet["variant_by_model"] == "question"][:2]
    sheet.loc[corrected, "variant"] = "statement"
    sheet.loc[confirmed, "variant_by_model"] = None
    assert variable(talk, codes=sheet, **options).model.rows == before.model.rows + 2


@pytest.mark.parametrize("formula", ["mixed ~ act", 'I(act == "question") ~ gender + length'])
def test_describe_fits_a_formula_to_a_persons_labels_and_counts_the_others(formula):
    corpus = bilinguals(8, 60)
    sheet = labelled(corpus.to_pandas().merge(corpus.to_pandas("speakers")))
    codes = sheet[["conversation", "utterance", "text", "act", "act_by_model"]]
    description = describe(corpus, codes=codes, formula=f"{formula} + (1 | speaker)")
    model = description.mixing_model
    rows = description.stretches if model.unit == "stretch" else description.utterances
    assert model.rows == rows["act_by_model"].isna().sum() and not model.has_finding("gender")
    assert "random sample" in description.findings[1]
    assert description.codes["model_labelled"].sum() == sheet["act_by_model"].count()
