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
from tests.bilinguals import bilinguals


@pytest.mark.slow
def test_few_claims_are_made_of_talk_with_no_effect():
    names = ("topics of 10", "habits, no topics", "recurring people")
    made = []
    for world in map(findings.NULL.get, names):
        claims = findings.rates(replace(world, turns=world.turns // 2), 2)
        made += [rate for kind, rate in claims.items() if findings.is_false(kind, world)]
    assert len(made) > 60 and np.mean(made) < 0.06


def test_drift_is_not_taken_for_priming_in_a_formula_of_ones_own():
    plain = "mixed ~ own_mixed + heard_mixed + (1 | speaker)"
    found = describe(findings.bilinguals(World(topic=10), 0), formula=plain)
    own = found.effects
    assert (own["estimate"] > 2 * own["standard_error"]).all() and (own["p"] > 0.05).all()
    assert "; nor right after hearing a mixed utterance" in " ".join(found.findings)


@pytest.mark.slow
@pytest.mark.parametrize("name", findings.PLANTED)
def test_each_planted_effect_is_told_with_its_direction(name):
    world = replace(findings.PLANTED[name], people=60)
    text = " ".join(findings.described(world, 0).findings)
    told = {
        "people": [
            "Younger people mix more: the odds fall by",
            "Men mix more than women",
            "People whose school is b mix more than people whose school is a",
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
            "People mix more in longer utterances",
            "People follow their partner's language: they speak Spanish more often",
            "(q < 0.05): “like”",
            "Age makes no clear difference to mixing (odds ratio",
        ],
    }
    assert [sentence for sentence in told[name] if sentence not in text] == []
    assert not re.search(r"_|\b(eng|spa)\b|log\(", text)


def test_a_term_in_an_interaction_is_not_told_as_if_it_held_for_all():
    formula = "mixed ~ age * gender + scale(partner_age) + partner_gender + (1 | speaker)"
    found = describe(bilinguals(20, 60, age=-0.05), formula=formula)
    assert "The effect of age depends on another term" in found.findings[1]
    assert "Younger" not in found.findings[1] and "age" not in set(
        found.mixing_model.tests["factor"]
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
            assert neighbours.recent(values)[whose][row] == sum(known[-3:])
            faded = sum(max(1 - (row - n - 1) / 5, 0) * centred[n] for n in before)
            assert neighbours.fading(values, 5, 8)[whose][row] == pytest.approx(faded)
        coming = sum(max(1 - (n - row) / 5, 0) * centred[n] for n in range(row, end))
        assert neighbours.coming(centred, 5)[row] == pytest.approx(coming)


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
    assert "hill (English and Welsh)" in printed and printed.count("The corpora differ in") == 1
    assert "differ in the effect “age”" in printed and "leave out school: not every" in printed

    out, alone = Path("runs/mixing/bay-hill"), describe("bay.csv").corpus["m_index"].item()
    assert pd.read_csv(out / "corpus.csv", index_col="corpus")["m_index"]["bay"] == pytest.approx(
        alone
    )
    assert json.loads((out / "hill/metrics.json").read_text("utf-8"))["languages"] == ["eng", "cym"]
    assert "one for each of the 3" in refused("describe", "bay.csv", "hill.csv", "bay.csv", *tables)


def test_two_communities_are_not_pooled_unasked():
    talks = bilinguals(3, 20).conversations | welsh(bilinguals(3, 20)).conversations
    with pytest.raises(SociolectError, match=r"two communities.* describe A B.* --languages eng"):
        describe(Corpus(talks, Counter()))
    pooled = describe(Corpus(talks, Counter()), languages=["eng", "spa", "cym"])
    assert "M-index is out of 3 languages" in " ".join(pooled.warnings)
