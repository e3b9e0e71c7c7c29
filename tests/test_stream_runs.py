"""The stream model, its live predictor and `explain`, on the sample."""

import json
import re
import shutil
from dataclasses import replace
from itertools import product
from math import log
from random import Random

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score

from sociolect import SociolectError, fit, open_run
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.stream.batches import ChunkTensors, next_token_targets
from sociolect.codeswitch.stream.network import StreamNetwork, stream_loss
from sociolect.codeswitch.stream.streams import spoken_words
from sociolect.commands import main
from sociolect.inference.live import LivePredictor
from sociolect.packaged import locate
from tests.builders import LANGUAGES, rows
from tests.models import TREES, apart, explainer_of

SAMPLE = ("--config", "configs/codeswitch/stream-sample.yaml")
CHAT, SPEAKERS = "sample/chat/madeup01.cha", "sample/speakers.csv"
EXTRAS = ["--model.next_word_weight=0.5", "--model.trees=20", "--model.joint=true"]
VARIANTS = {
    "both": [],
    "limited": ["--data.context=2", "--data.max_tokens=32", "--trainer.max_epochs=1", *EXTRAS],
    "history": ["--data.prompt=null"],
    "prompt": ["--data.history=false", "--trainer.max_epochs=8"],
    "neither": ["--data.history=false", "--data.prompt=null"],
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("streams")
    for name, options in VARIANTS.items():
        main(["fit", *SAMPLE, *options, f"--trainer.default_root_dir={root / name}"])
    fit(*TREES, {"trainer.default_root_dir": root / "trees"})
    return {name: root / name / "version_0" for name in (*VARIANTS, "trees")}


@pytest.fixture(scope="module", params=["both", "limited", "trees"])
def model(request, runs):
    return explainer_of(runs[request.param])


@pytest.fixture
def run(runs, tmp_path):
    return shutil.copytree(runs["both"], tmp_path / "moved")


def scores(run, command):
    return json.loads((run / "metrics.json").read_text())[command]


def probabilities(model, talk):
    return model.probabilities(talk, boundaries(talk, LANGUAGES))


def with_words(utterance, words):
    return replace(utterance, words=tuple(words), languages=("",) * len(words))


def test_each_source_of_speaker_knowledge_helps(runs):
    found = {name: scores(run, "fit")["every_average_precision"] for name, run in runs.items()}
    assert min(found["history"], found["prompt"], found["both"]) > found["neither"] + 0.03


@settings(max_examples=15)
@given(st.data())
def test_cutting_a_conversation_changes_no_earlier_probability(model, sample, data):
    talk = sample[data.draw(st.sampled_from(sorted(sample)))]
    *earlier, last = talk.utterances[: data.draw(st.integers(1, len(talk.utterances)))]
    kept = (*earlier, with_words(last, last.words[: data.draw(st.integers(1, len(last.words)))]))
    speakers = {utterance.speaker: talk.speakers[utterance.speaker] for utterance in kept}
    cut = probabilities(model, replace(talk, utterances=kept, speakers=speakers))
    assert cut == pytest.approx(probabilities(model, talk)[: len(cut)], abs=1e-5)
    assert len(cut) < 9 or max(cut) - min(cut) > 0.01


def test_a_limit_on_context_hides_what_came_before(runs, sample):
    talk = sample["madeup01"]
    first, *rest = talk.utterances
    changed = replace(talk, utterances=(with_words(first, ["afuera"] * len(first.words)), *rest))
    beyond = sum(len(utterance.words) for utterance in talk.utterances[:3])
    for name, hidden in (("limited", True), ("both", False)):
        model = explainer_of(runs[name])
        before, after = (probabilities(model, one) for one in (talk, changed))
        assert (after[beyond:] == pytest.approx(before[beyond:], abs=1e-6)) == hidden
        assert after[beyond - 1] != pytest.approx(before[beyond - 1], abs=1e-6)


def test_the_gold_tags_change_no_prediction(run, cli, tmp_path):
    random, text = Random(0), locate(CHAT).read_text(encoding="utf-8")
    retagged = re.sub(r"@s:\S+|\[- spa] ", lambda _: "", text)
    retagged = re.sub(r"(?m)(?<=^\*SP\d:\t)", lambda _: random.choice(["", "[- spa] "]), retagged)
    (tmp_path / "madeup01.cha").write_text(retagged, encoding="utf-8")
    for corpus in (CHAT, "madeup01.cha"):
        cli("predict", "--config", run, f"--data.corpus={corpus}")
    one, other = (rows(run / f"predict_{n}/predictions.csv") for n in (0, 1))
    assert [row["probability"] for row in one] == [row["probability"] for row in other]
    assert [row["label"] for row in one] != [row["label"] for row in other]


@pytest.mark.parametrize("name", ["both", "limited", "trees"])
def test_the_live_predictor_equals_predict(runs, name, cli, sample, tmp_path):
    run, talk = shutil.copytree(runs[name], tmp_path / "run"), sample["madeup01"]
    cli("predict", "--config", run, f"--data.corpus={CHAT}")
    written = rows(run / "predict_0/predictions.csv")
    facts = {code: speaker.attributes for code, speaker in talk.speakers.items()}
    live, found = LivePredictor(run), []
    live.add("someone", "from another conversation")
    live.reset(facts)
    for utterance in talk.utterances:
        found += [live.add(utterance.speaker, word) for word in utterance.words]
        live.end_utterance()
    assert found == pytest.approx([float(row["probability"]) for row in written], abs=1e-5)
    assert [int(p >= live.threshold) for p in found] == [int(row["predicted"]) for row in written]
    with pytest.raises(SociolectError, match="at least one word"):
        live.add("SP1", " ")


@pytest.mark.parametrize("protocol", ["sampled", "every"])
def test_scores_are_calibrated_and_those_of_the_written_predictions(run, cli, protocol):
    printed = cli("test", "--config", run, f"--data.protocol={protocol}").out
    run = run if protocol == "sampled" else apart(run)
    found, table = scores(run, "test"), rows(run / "predictions.csv")
    label, predicted, probability = (
        [float(row[name]) for row in table] for name in ("label", "predicted", "probability")
    )
    assert found["f1"] == pytest.approx(f1_score(label, predicted))
    assert found["average_precision"] == pytest.approx(
        average_precision_score(label, probability), abs=1e-3
    )
    assert sum(probability) == pytest.approx(sum(label), rel=0.2)
    assert (found["every_examples"] == found["examples"]) == (protocol == "every")

    whole = json.loads((run / "breakdown.json").read_text())["all"]
    f1, low, high = whole["model"]["f1"]
    assert low < f1 == pytest.approx(found["f1"]) and f1 < high
    assert whole["majority"]["accuracy"][0] == pytest.approx(1 - sum(label) / len(label))
    assert whole["trees"]["average_precision"][0] > 2 * sum(label) / len(label)
    assert "calibration_error" not in printed and "every_f1" not in printed
    assert "between speakers" in printed and re.search(r"trees +0\.\d{3}", printed)


def test_a_corpus_that_is_all_test_is_scored_without_trees(run, cli, tmp_path):
    unseen = next(row["conversation"] for row in rows(run / "split.csv") if row["part"] == "val")
    shutil.copy(locate(f"sample/chat/{unseen}.cha"), tmp_path / "new.cha")
    data = ["--data.corpus=new.cha", "--data.speakers=null", "--data.split={test: [new]}"]
    assert "Left out the trees" in cli("test", "--config", run, *data).err
    run = apart(run)
    whole = json.loads((run / "breakdown.json").read_text())["all"]
    assert whole["model"]["f1"] == [pytest.approx(scores(run, "test")["f1"]), None, None]


def test_fixed_points_are_scored_with_their_own_labels_and_repeats(run, cli, tmp_path):
    cli("validate", "--config", run, "--trainer.callbacks=callbacks.SwitchWriter")
    places = [",".join(list(row.values())[:3]) for row in rows(run / "validate/predictions.csv")]
    points = [f"{places[0]},1", f"{places[0]},0", f"{places[9]},1"]
    (tmp_path / "points.csv").write_text("\n".join(["conversation,utterance,words,label", *points]))
    cli("validate", "--config", run, "--data.val_points=points.csv", "--data.baselines=false")
    run = apart(run)
    assert [row["label"] for row in rows(run / "validate/predictions.csv")] == ["1", "0", "1"]


def test_a_removal_is_the_prediction_for_the_edited_conversation(model, sample):
    talk = sample["madeup02"]
    boundary = next(b for b in boundaries(talk, LANGUAGES) if (b.utterance, b.words) == (20, 3))
    removals = {(r.utterance, r.attribute, r.speaker): r for r in model.removals(talk, boundary)}

    before = talk.utterances[18]  # of its phrases, `removals` keeps the last
    rest = [with_words(before, before.words[:-5])] * (len(before.words) > 5)
    edited = replace(talk, utterances=(*talk.utterances[:18], *rest, *talk.utterances[19:]))
    removal = removals[before.number, None, before.speaker]
    assert removal.text == " ".join(before.words[-5:])
    assert [removal.probability] == pytest.approx(model.probabilities(edited, [boundary]), abs=1e-5)

    speaker = talk.speakers[talk.utterances[19].speaker]
    for name in ("gender", "prefers", "switches") if model.reader.prompter else ():
        facts = {key: value for key, value in speaker.attributes.items() if key != name}
        edited = replace(
            talk, speakers={**talk.speakers, speaker.id: replace(speaker, attributes=facts)}
        )
        expected = model.probabilities(edited, [boundary])
        assert [removals[None, name, speaker.id].probability] == pytest.approx(expected, abs=1e-5)


def test_a_stretchs_reasons_are_each_boundarys_own_and_real(model, sample):
    talk = sample["madeup02"]
    every = boundaries(talk, LANGUAGES)
    for start in (0, 60):
        stretch = every[start : start + 9]
        for boundary, reasons in zip(stretch, model.removal_effects(talk, stretch), strict=True):
            alone = [r.probability for r in model.removals(talk, boundary)]
            together = [removal.probability for removal in reasons.removals]
            assert sorted(together) == pytest.approx(sorted(alone), abs=1e-5)

    long = replace(talk, utterances=(with_words(talk.utterances[0], tuple("abcdefgh")),))
    removals = [r for r in model.removals(long, boundaries(long, ())[-1]) if r.utterance]
    assert [r.text.replace(" ", "") for r in removals] == ["abcde", "bcdef", "cdefg", "defgh"]
    for removal, rest in zip(removals, ["fgh", "agh", "abh", "abc"], strict=True):
        edited = replace(talk, utterances=(with_words(talk.utterances[0], tuple(rest)),))
        expected = model.probabilities(edited, boundaries(edited, ()))[-1]
        assert removal.probability == pytest.approx(expected, abs=1e-5)


def test_explain_shows_the_transcript_and_the_phrases_for_both_models(run, demo, cli, sample):
    for folder, lil in ((run, False), (demo[0] / "prompted/version_0", True)):
        printed = cli("explain", folder, CHAT, "--speakers", SPEAKERS).out
        assert len(re.findall(r"(?m)^ +\d+ SP\d:", printed)) == len(sample["madeup01"].utterances)
        assert "The speaker attributes that matter most" in printed and ("LIL" in printed) == lil
        assert ("What in the history matters most" in printed) != lil
        cli("predict", "--config", shutil.copytree(folder, f"{lil}"), f"--data.corpus={CHAT}")
        top = max(rows(f"{lil}/predict_0/predictions.csv"), key=lambda r: float(r["probability"]))
        said = f"At {top['utterance']}:{top['words']}, the chance of a switch is "
        assert f"{said}{float(top['probability']):.1%}" in printed

        near = cli("explain", folder, CHAT, "--at=1:1").out
        assert "At 1:1," in near and len(re.findall(r"(?m)^ +\d+ SP\d:", near)) == 11


def test_explain_shows_markup_as_text_and_names_its_mistakes(run, demo, cli, refused, tmp_path):
    (tmp_path / "typed.txt").write_text("A: a b\nB: hoy\n", encoding="utf-8")
    (tmp_path / "chat.csv").write_text("speaker,text\nA,a[bold]b \x1b[31mred\n", encoding="utf-8")
    printed = cli("explain", run, "chat.csv").out
    assert "a[bold]b" in printed and "\x1b" not in printed
    assert "has words 1 to 2" in refused("explain", run, "typed.txt", "--at=1:3")
    assert "Its last is 2" in refused("explain", run, "typed.txt", "--at=9")
    assert "as 12:3" in refused("explain", run, "typed.txt", "--at=x")
    assert "several conversations" in refused("explain", run, "sample/chat")
    assert "not a switch model's" in refused("explain", demo[0] / "generator/version_0", CHAT)
    with pytest.raises(SociolectError, match="needs a stream model"):
        LivePredictor(demo[0] / "prompted/version_0")


def test_explaining_costs_no_more_with_500_speakers(runs, sample, monkeypatch):
    explainer, talk = explainer_of(runs["both"]), sample["madeup01"]
    said, person = talk.utterances * 20, talk.speakers["SP1"]
    model, chunks = explainer.model, []
    monkeypatch.setattr(explainer, "model", lambda b: chunks.append(len(b.tokens)) or model(b))
    costs = []
    for people in (2, 500):
        utterances = [replace(u, number=n, speaker=f"P{n % people}") for n, u in enumerate(said, 1)]
        speakers = {f"P{n}": replace(person, id=f"P{n}") for n in range(people)}
        crowd = replace(talk, utterances=tuple(utterances), speakers=speakers)
        chunks.clear()
        removals = explainer.removals(crowd, boundaries(crowd, LANGUAGES)[-1])
        assert len({removal.speaker for removal in removals if removal.attribute}) == 2
        costs.append(sum(chunks))
    assert costs[0] == costs[1]


def test_the_next_word_is_learnt_and_the_trees_vote(runs, sample):
    run = open_run(runs["limited"])
    model, talk = run.model, sample["madeup01"]
    reader = run.data.make_stream_reader(model.tokenizer)
    chunk = explainer_of(run).stream(talk.speakers).read(spoken_words(talk.utterances[:2]))[0]
    words = [word for utterance in talk.utterances[:2] for word in utterance.words][: chunk.scored]
    following = next_token_targets(chunk, reader)
    assert following == [*(reader.tokens(word)[0] for word in words[1:]), -1]

    chunks = ChunkTensors.of([chunk], reader)
    logits, trees = model.network(chunks), model.network.forest(chunks.features)
    assert model.network.next_words(logits.states, torch.tensor(following)) < log(1500) - 2
    assert trees.std(dim=0).min() > 0.1
    torch.testing.assert_close(model.logits(chunks), (logits.heads.sum(dim=0) + trees) / 3)


def test_a_joint_heads_switch_is_the_sum_of_its_three_kinds_and_its_loss_their_likelihood():
    torch.manual_seed(0)
    network, words = StreamNetwork(encoder("bert"), joint=True).eval(), torch.arange(4)
    features, nobody = torch.randn(4, len(network.mean)), torch.zeros(4, 2).long()
    logits = network(ChunkTensors(words[None], words, words, features, torch.ones(0), nobody))
    chances = logits.outcomes.flatten(3).softmax(dim=3)
    torch.testing.assert_close(logits.heads.sigmoid(), chances[..., 3:].sum(dim=3))
    switch, follows, weight = [False, True, True, False], [0, 0, 2, 1], [0.5, 2, 1, 0]
    expected = sum(
        -chances[head, n, protocol, 3 * switch[n] + follows[n]].log() * (weight[n], 1)[protocol]
        for head, n, protocol in product(range(2), range(4), range(2))
    )
    side = torch.tensor([[0, 0, kind] for kind in follows])
    found = stream_loss(logits, torch.tensor(switch), torch.tensor(weight), side, 0)
    torch.testing.assert_close(found, expected / 4)


def encoder(kind, **sizes):
    sizes |= {"vocab_size": 30, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes))


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "distilbert", "electra", "albert"])
def test_the_usual_encoders_take_the_causal_mask(kind):
    assert StreamNetwork(encoder(kind).train()).encoder.training


def test_an_encoder_that_would_see_the_future_is_refused():
    with pytest.raises(SociolectError, match="can't be given a causal mask"):
        StreamNetwork(encoder("convbert"))
