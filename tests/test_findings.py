"""`describe`'s sentences: silent where nothing is planted, and plain where something is."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import findings
from benchmarks.worlds import World
from sociolect import Corpus, SociolectError, describe
from sociolect.statistics.drift import Neighbours
from sociolect.statistics.regression import regress
from tests.bilinguals import bilinguals


@pytest.mark.slow
def test_few_claims_are_made_of_talk_with_no_effect():
    names = ("topics of 10", "habits, no topics", "recurring people")
    made = []
    for world in map(findings.NULL_WORLDS.get, names):
        for seed in range(2):
            description = findings.describe_made_up_corpus(
                replace(world, typical_utterances=world.typical_utterances // 3), seed
            )
            claims = findings.description_claims(description)
            made += [
                is_made
                for claim, is_made in claims.items()
                if findings.is_false_claim(claim, world)
            ]
    assert len(made) > 200 and np.mean(made) < 0.06


def test_a_users_formula_is_fitted_as_written_and_its_sentences_allow_for_drift():
    formula = "mixed ~ own_mixed + I(heard_mixed > 0) + gender + (1 | speaker)"
    description = describe(
        findings.make_bilingual_corpus(World(topic_length=10), 0), formula=formula
    )
    effects = description.effects
    as_written = regress(formula, description.utterances).effects
    pd.testing.assert_frame_equal(effects.drop(columns="checks"), as_written.drop(columns="checks"))
    assert effects["checks"].tolist() == ["drift", "drift", ""] and (effects["p"][:2] < 0.05).all()

    text = " ".join(description.findings)
    checked = description.mixing_model.checked.term("own_mixed")
    assert f"of their own (odds ratio {checked.odds_ratio:.2f}" in text
    assert "effect of “own_mixed” and of “heard_mixed > 0”, which doesn't survive" in text
    assert "People mix more" not in text and "artner" not in text
    tables = {table.name: table.as_markdown() for table in description.paper_tables()}
    assert "of their own †" in tables["mixing_model"]
    assert "own near mixed" in tables["mixing_model_checked"]
    assert "own_near_mixed" in description.page().methods


def test_a_shared_word_that_only_hides_switches_doesnt_survive_the_placebo():
    description = findings.describe_made_up_corpus(World(), 0)
    assert description.mixing_model.term("shared").is_significant
    assert "But that doesn't survive the placebo check" in " ".join(description.findings)


@pytest.mark.slow
@pytest.mark.parametrize("name", findings.PLANTED_WORLDS)
def test_each_planted_effect_is_told_with_its_direction(name):
    world = replace(findings.PLANTED_WORLDS[name], people=60)
    text = " ".join(findings.describe_made_up_corpus(world, 0).findings)
    told = {
        "people": [
            "Younger people mix more: the odds fall by",
            "Men mix more than women",
            "People whose “school” is “b” mix more than people whose “school” is “a”",
            "Younger people speak Spanish more often",
            "Men speak Spanish more often than women",
        ],
        "convergence": ["Partners grow more alike in speaking Spanish than people who never met"],
        "context": [
            "People mix more right after a mixed utterance of their own",
            "People mix more right after hearing a mixed utterance",
            "People mix more in utterances with a shared word",
            "People mix more right after saying a shared word",
            "People mix more right after hearing a shared word",
            "That survives the placebo check.",
            "People mix more in longer utterances",
            "People follow their partner's language: they speak Spanish more often",
            "(q < 0.05): “like”",
            "Age makes no significant difference to mixing (odds ratio",
        ],
    }
    assert [sentence for sentence in told[name] if sentence not in text] == []
    assert not re.search(r"_|\b(eng|spa)\b|log\(", text)


def test_an_outcome_of_a_users_is_quoted():
    formula = "I(length > 1) ~ place + (1 | speaker)"
    description = describe(findings.make_bilingual_corpus(World(people=12), 0), formula=formula)
    assert "“length > 1” is more likely where “place” is “inner” than" in " ".join(
        description.findings
    )


def test_the_sums_of_neighbours_equal_their_definitions():
    random = np.random.default_rng(0)
    speaker, values = random.integers(3, size=30), random.choice([0, 1, np.nan], 30)
    earlier = np.where(np.arange(30) == 12, -1, np.arange(30) - 1)
    neighbours, centred = Neighbours(earlier, speaker), np.nan_to_num(values - np.nanmean(values))
    for row in range(30):
        start, end = (0, 12) if row < 12 else (12, 30)
        for whose, own in enumerate((True, False)):
            before = [n for n in range(start, row) if (speaker[n] == speaker[row]) == own]
            known = [values[n] for n in before if not np.isnan(values[n])]
            last_three = ([np.nanmean(values)] * 3 + known)[-3:]
            assert neighbours.recent_sums(values)[whose][row] == pytest.approx(
                sum(last_three), abs=1e-6
            )
            faded = sum(max(1 - (row - n - 1) / 5, 0) * centred[n] for n in before)
            assert neighbours.decayed_past_sums(values, 5)[whose][row] == pytest.approx(
                faded, abs=1e-6
            )
        coming = sum(max(1 - (n - row) / 5, 0) * centred[n] for n in range(row, end))
        assert neighbours.decayed_future_sums(centred, 5)[row] == pytest.approx(coming, abs=1e-6)


def welsh(corpus):
    def retagged(said):
        return replace(said, languages=tuple(t.replace("spa", "cym") for t in said.languages))

    talks = [
        replace(talk, id=f"w{talk.id}", utterances=tuple(map(retagged, talk.utterances)))
        for talk in corpus.conversations.values()
    ]
    return Corpus({talk.id: talk for talk in talks}, Counter())


def test_communities_are_measured_in_their_own_languages_and_their_effects_compared(cli, refused):
    corpora = {
        "bay": bilinguals(15, 50, school=lambda n: "ab"[n % 2]),
        "hill": welsh(bilinguals(15, 50, age=-0.07, seed=1)),
    }
    for name, corpus in corpora.items():
        corpus.to_pandas("words").to_csv(f"{name}.csv", index=False)
        corpus.to_pandas("speakers").to_csv(f"{name}-people.csv", index=False)
    tables = [f"--speakers={name}-people.csv" for name in corpora]
    printed = cli("describe", "bay.csv", "hill.csv", *tables).out
    assert "These effects differ significantly: age.\n" in printed
    assert "leave out “school”: not every" in printed
    metrics = json.loads(Path("runs/mixing/bay-hill/metrics.json").read_text("utf-8"))
    text = " ".join(metrics["findings"])
    assert "hill (English and Welsh)" in text and text.count("The corpora differ in") == 1
    assert "differ in the effect “age”" in text
    shared = Path("runs/mixing/bay-hill/report-no-talk.html").read_text("utf-8")
    assert "in corpus 2" in shared and not re.search(
        r"\b(bay|hill)\b", re.sub('base64,[^"]*', "", shared)
    )

    out = Path("runs/mixing/bay-hill")
    m_index_alone = describe("bay.csv", formula="~ (1 | speaker)").corpus["m_index"].item()
    m_indices = pd.read_csv(out / "corpus.csv", index_col="corpus")["m_index"]
    assert m_indices["bay"] == pytest.approx(m_index_alone)
    assert json.loads((out / "hill/metrics.json").read_text("utf-8"))["languages"] == ["eng", "cym"]
    assert "one for each of the 3" in refused("describe", "bay.csv", "hill.csv", "bay.csv", *tables)


def test_two_communities_are_not_pooled_unasked():
    talks = bilinguals(3, 20).conversations | welsh(bilinguals(3, 20)).conversations
    with pytest.raises(SociolectError, match=r"two communities.* describe A B.* --languages eng"):
        describe(Corpus(talks, Counter()))
    pooled = describe(Corpus(talks, Counter()), languages=["eng", "spa", "cym"])
    assert "M-index is out of 3 languages" in " ".join(pooled.warnings)
