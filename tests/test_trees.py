"""The trees as a model, and the history in words."""

import json
import pickletools
import zipfile
from collections import Counter

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score

import sociolect
from sociolect import SociolectError
from sociolect.codeswitch import trees as forest
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.data.history import HISTORY_FEATURE_NAMES, N_HISTORY_FEATURES, History
from sociolect.codeswitch.data.lexicon import Lexicon
from sociolect.codeswitch.explain.facts import FACTS, FAMILIES, BoundaryHistory, family_columns
from sociolect.codeswitch.stream.batches import FeatureRows
from sociolect.codeswitch.stream.streams import spoken_words
from tests.builders import LANGUAGES, conversation, history_features, lexicon_of
from tests.models import TREES

TAUGHT = conversation(*["A: the bread is no good", "B: el/s pan/s no/s es/s bueno/s"] * 20)
LEXICON = lexicon_of([TAUGHT], LANGUAGES)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    run = sociolect.fit(*TREES, {"trainer.default_root_dir": tmp_path_factory.mktemp("trees")})
    run.test()
    return run


def test_the_forest_gives_scikit_learns_log_odds(monkeypatch):
    """Each feature's values are 0 to 9, which are their own bins."""
    random, models = np.random.default_rng(0), []
    features = random.integers(10, size=(3000, 20)).astype(np.float32)
    switch = features[:, 3] * (features[:, 7] > 4) + random.normal(size=3000) > 6
    taken = forest.boosted_tree_nodes
    monkeypatch.setattr(
        forest, "boosted_tree_nodes", lambda model: models.append(model) or taken(model)
    )
    trees = forest.Forest(20, n_trees=30)
    trees.fit_trees(FeatureRows(features, switch, np.where(switch, 1, random.random(3000))), seed=0)
    found = trees(torch.from_numpy(features)).numpy()
    for protocol, model in enumerate(models):
        assert found[:, protocol] == pytest.approx(model.decision_function(features), abs=1e-4)
    assert len(models) == 2 and average_precision_score(switch, found[:, 1]) > 0.8


def test_thinning_the_non_switches_keeps_each_protocols_rate():
    random = np.random.default_rng(0)
    switch = random.random(100_000) < 0.01
    trees = forest.Forest(1, n_trees=1)
    trees.fit_trees(
        FeatureRows(np.zeros((100_000, 1), np.float32), switch, np.where(switch, 4, 0.1)), seed=1
    )
    sampled, every = trees(torch.zeros(1, 1))[0].sigmoid().tolist()
    assert every == pytest.approx(switch.mean(), rel=0.03)
    assert sampled == pytest.approx(4 / (4 + 0.1 * (1 / switch.mean() - 1)), rel=0.03)


def test_trees_grow_though_no_non_switch_can_be_sampled():
    switch, trees = np.arange(400) % 4 == 0, forest.Forest(1, n_trees=20)
    trees.fit_trees(
        FeatureRows(switch[:, None].astype(np.float32), switch, switch.astype(float)), seed=0
    )
    found = trees(torch.tensor([[0.0], [1.0]]))
    assert found.isfinite().all() and found[0, 1] < 0 < found[1, 1]


def test_every_feature_has_a_name_and_belongs_to_one_fact_and_one_family():
    assert (
        len(set(HISTORY_FEATURE_NAMES))
        == N_HISTORY_FEATURES
        == history_features(TAUGHT, LEXICON).shape[1]
    )
    assert sorted(n for fact in FACTS for n in fact.columns()) == list(range(N_HISTORY_FEATURES))
    assert sorted(n for own in family_columns(78).values() for n in own) == list(range(78))
    assert all(family_columns(78)[family] for family in FAMILIES)


def test_the_facts_of_a_worked_case():
    talk = conversation(
        "A: the bread", "B: el pan", "B: the bread", "A: es the bread", "B: the pan"
    )
    features = history_features(talk, LEXICON)[-1]
    scene = BoundaryHistory(features, "B", "A", ("the", "pan"), LANGUAGES)
    said = {fact.name: fact.describe(scene) for fact in FACTS}
    assert {
        "language": "The conversation seems to be in spa",
        "word": "“pan” looks like spa",
        "familiarity": "The training data has “pan” 20 times",
        "earlier uses": "“pan” has come up once before, and a switch followed once",
        "mixing": "This utterance has switched once",
        "length": "This utterance has 2 words so far",
        "run": "“pan” has just switched to spa",
        "other language": "B last used eng 1 word ago",
        "everyone's switches": "The conversation has switched 5 times in its last 30 words",
        "speaker's switches": "B has switched 3 times in their last 20 words",
        "last utterances": "Of the last 4 utterances, 3 ended in eng",
        "turn": "This is utterance 1 of the turn of B",
        "echo": "“pan” repeats nothing that was just said",
        "progress": "The conversation has had 11 words",
    }.items() <= said.items()
    assert "ends after “pan” " in said["ending"]  # the training talk has no "the pan"
    unknown = history_features(conversation("A: the zebra"), LEXICON)[-1]
    for fact in FACTS:
        text = fact.describe(BoundaryHistory(unknown, "A", "B", ("the", "zebra"), LANGUAGES))
        assert not (text.startswith("In the training data") and "zebra" in text)
    heard = BoundaryHistory(
        history_features(talk, LEXICON)[8], "A", "B", ("es", "the", "bread"), LANGUAGES
    )
    assert {f.name: f.describe(heard) for f in FACTS}[
        "echo"
    ] == "“the bread” repeats what B said last"


def test_a_copy_of_a_history_goes_on_alone():
    words = list(
        spoken_words(conversation("A: the bread", "B: el pan the", "B: pan", "A: no").utterances)
    )
    history = History(LEXICON)
    for said in words[:3]:
        history.add(*said)
    other = history.copy()
    for said in reversed(words):
        other.add(*said)
    expected = History(LEXICON)
    rows = [expected.add(*said) for said in words][3:]
    assert np.array_equal([history.add(*said) for said in words[3:]], rows)


def test_public_frequencies_name_the_language_of_a_word_that_training_never_had():
    talk = conversation("A: the tiempo", "B: el water")
    unlisted = Lexicon(LEXICON.tags, LEXICON.events)
    leaning = HISTORY_FEATURE_NAMES.index("word's leaning")
    found, blind = (history_features(talk, lexicon) for lexicon in (LEXICON, unlisted))
    assert found[:, 0].tolist() == [0, 1, 1, 0]
    assert (found[[1, 3], leaning] > blind[[1, 3], leaning] + 2).all()


def test_the_trees_learn_the_sample_and_are_not_their_own_baseline(built):
    scores = built.metrics["test"]
    assert scores["f1"] > 0.8 and scores["every_average_precision"] > 0.3
    assert set(json.loads((built.folder / "breakdown.json").read_text())["all"]) & {
        "majority",
        "trees",
    } == {"majority"}


def test_a_fact_adds_what_is_lost_with_its_features_at_their_mean(built, sample):
    talk = sample["madeup02"]
    explained = built.explain(talk)
    row = [b.place for b in boundaries(talk, LANGUAGES)].index(explained.boundary.place)
    features = torch.from_numpy(history_features(talk, built.data.lexicon)[[row]])
    model, expected = built.model, []
    for fact in FACTS:
        changed = features.clone()
        changed[:, fact.columns()] = model.network.mean[fact.columns()]
        expected.append(explained.probability - model.probability(model.network(changed), "every"))
    table = explained.history
    assert table["adds"].tolist() == pytest.approx(
        sorted(map(float, expected), key=abs)[::-1], abs=1e-5
    )
    assert abs(table["adds"][0]) > 0.01 and set(table["family"]) == set(FAMILIES)
    assert table["flips"].tolist() == [
        (without >= explained.threshold) != (explained.probability >= explained.threshold)
        for without in table["without"]
    ]


@pytest.mark.slow
def test_the_family_that_was_planted_matters_most(tmp_path):
    """A switch follows one word, and nothing else tells of it."""
    random, talks = np.random.default_rng(0), {}
    words = [["the", "bread", "is", "good", "okay"], ["el", "pan", "es", "bueno", "okay"]]
    for number in range(25):
        lines, language = [], 0
        for line in range(30):
            said = []
            for place in random.integers(5, size=8):
                said.append(f"{words[language][place]}/{'?' if place == 4 else 'es'[language]}")
                language ^= place == 4
            lines.append(f"{'AB'[line % 2]}: {' '.join(said)}")
        talks[f"t{number}"] = conversation(*lines, id=f"t{number}")
    given = {"data.corpus": sociolect.Corpus(talks, Counter()), "data.protocol": "every"}
    run = sociolect.fit(*TREES, given | {"trainer.default_root_dir": tmp_path})
    table = run.test().tables["families"]
    assert table["family"][0] in ("the last word", "what follows such words")
    assert (
        table["change in chance"][0] > 5 * table.set_index("family")["change in chance"]["habits"]
    )


def test_an_export_has_no_pickle_and_a_checkpoint_names_no_class(built, sample, tmp_path):
    exported = sociolect.open_run(built.export(tmp_path / "mine"))
    names = {file.name for file in exported.folder.iterdir()}
    assert names == {"model.safetensors", "export.json", "config.yaml", "README.md"}
    talk = sample["madeup01"]
    assert exported.explain(talk).probabilities == built.explain(talk).probabilities
    with zipfile.ZipFile(built.folder / "checkpoints/best.ckpt") as file:
        stored = file.read(next(name for name in file.namelist() if name.endswith("data.pkl")))
    named = {own for op, own, _ in pickletools.genops(stored) if op.name == "GLOBAL"}
    assert named and all(name.startswith(("torch", "collections")) for name in named)


def test_the_trees_refuse_a_prompt():
    with pytest.raises(SociolectError, match="the trees read no text"):
        sociolect.fit(*TREES, {"data.prompt": "list"})
