"""The steered and the adapted generator, from their recipes to a conversation."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import sociolect
from datamodules import StylePairs
from sociolect.generation.history import earlier_turns, previous_pair_rows
from sociolect.inference.generator import Generator
from sociolect.style.kit import StyleKit
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings
from tests.browser import opened
from tests.builders import rows
from tests.language_models import save_language_model
from tests.models import TINY, apart, results, weights

SAMPLE = TINY | {"data.corpus": "sample/replies.csv", "data.speakers": None}


@pytest.mark.slow
@pytest.mark.long
def test_a_steered_run_from_counts_to_a_conversation(cli, refused, tmp_path, monkeypatch):
    base = save_language_model(tmp_path / "base", initializer_range=0.02)
    judge = save_language_model(tmp_path / "judge", "gpt2")
    settings = {"model.pretrained": "base", "data.fluency_model": judge, "model.smoothing": 5}
    settings |= {
        "data.counterfactual_posts": 100,
        "data.kit": "kit",
        "model.decoding.max_tokens": 8,
    }
    run = sociolect.fit("configs/generator/steered.yaml", SAMPLE, settings)
    assert set(weights(run.folder)) == {
        f"responder.{name}"
        for name in ("bias", "allowed", "network.scale", "network.styles.weight")
    }
    assert "no natural strength yet" in refused("generate", run.folder, "--strength=natural")

    found = run.validate({"data.strengths": [0, 1, 4]})
    tried = found.tables["strengths"].set_index("strength")["ACC, %"]
    assert tried["0"] < 45 and tried["4"] >= tried["the people"] > 80
    assert 0 < found["natural_strength"] <= 4 and found["counterfactual_acc_second"] > 0.9
    assert found["style_gain"] > 0 and found["fluency"] > 1 < found["human_fluency"]
    kit, written = StyleKit("kit"), found.predictions
    training = (r for r in rows("sample/replies.csv") if kit.split()[r["conversation"]] == "train")
    known = {word for row in training for word in kit.words(row["text"])}
    real = written[written["style"] == written["human_style"]]
    unseen = real["reply"].map(lambda text: not known.issuperset(kit.words(text)))
    assert found["unseen"] == pytest.approx(unseen.mean(), abs=0.02)
    assert written["earlier"].str.count(" / ").max() == 1

    skipped = cli("test", "-c", run.folder, "--data.max_scored=9", "--data.fluency_model=./absent")
    assert (
        "Fluency isn't scored" in skipped.err and results(apart(run.folder))[0]["fluency"] is None
    )
    with opened(sociolect.write_report(run)) as page:
        assert "the corpus" in page.locator("figure", has_text="ACC against fluency").inner_text()

    export, turns = run.export(tmp_path / "export"), ["I saw the keys"]
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    natural = Generator(export, strength=found["natural_strength"])
    for post in ("we want the bread", "so"):
        turns += [*natural.reply(turns, "fm").values(), post]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(turns[:4:2])))
    assert (
        cli("generate", export, "--style=fm", "--strength=natural").out.splitlines() == turns[1::2]
    )

    moved = shutil.move(base, tmp_path / "moved")
    assert "can't load" in refused("generate", export, "--post=hi")
    predict = ["predict", "-c", export, f"--data.posts={judge}/config.json"]
    assert "is not the model that" in refused(*predict, f"--model.base_folder={judge}")
    assert "Predictions" in cli(*predict, f"--model.base_folder={moved}").out


@pytest.mark.long
def test_adapters_learn_a_style_on_a_frozen_half_precision_base(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = pd.DataFrame(rows("sample/replies.csv"))
    corpus["text"] = corpus["gender"].map(
        {"female": "honestly the keys", "male": "we saw the bread"}
    )
    model = {"pretrained": save_language_model("base", "gpt2", chat=True), "learning_rate": 0.01}
    model |= {
        "base_precision": "bfloat16",
        "gradient_checkpointing": True,
        "style_learning_rate": 0.1,
    }
    data = {"corpus": corpus, "scheme": "2-way", "history": 0, "kit": "kit", "fluency_model": None}
    steps = {"trainer.max_steps": 60, "trainer.val_check_interval": 60}
    run = sociolect.fit(
        "configs/generator/lora.yaml", SAMPLE, {"model": model, "data": data}, steps
    )
    few = {"data.max_scored": 40, "model.base_precision": "float32", "model.decoding.max_tokens": 6}
    alone, both = (run.test(few, {"model.decoding.steering": n}) for n in (0, 1))
    assert 1 < alone["style_gain"] < both["style_gain"] and alone["counterfactual_acc"] > 0.9

    exported = load_file(run.export("export") / "model.safetensors")
    for saved in (weights(run.folder), exported):
        own = [value for name, value in saved.items() if ".base." in name]
        assert len(own) == 2 * 4 * 2 and {value.dtype for value in own} == {torch.float32}
    assert run.model.responder.network.base.dtype == torch.bfloat16
    assert sociolect.open_run("export").reply(["a", "b"]) == run.reply(["a", "b"])
    assert (
        json.loads(Path("export/export.json").read_text())["checkpoint"]["responder"]["design"][
            "rank"
        ]
        == 8
    )


def test_earlier_turns_follow_the_talk_or_the_thread():
    said = [("A", "one", 0), ("B", "two", 1), ("A", "three", 2), ("C", "four", 2), ("A", "five", 4)]
    table = pd.DataFrame(
        {"conversation": talk, "id": n, "speaker": who, "text": f"{text}{talk}", "reply_to": to}
        | {"gender": "f" if who == "A" else "m"}
        for talk in range(6)
        for n, (who, text, to) in enumerate(said, 1)
    )
    for corpus, last in (
        (table, "one0 two0"),
        (table.drop(columns=["id", "reply_to"]), "two0 three0"),
    ):
        replies = Replies(PairSettings(corpus, min_conversations=1))
        turns = earlier_turns(replies, previous_pair_rows(replies), replies.rows()[:5], 2)
        assert [" ".join(own) for own in turns][::3] == ["", last] and turns[1] == ["one0"]
        assert turns[4] == []  # the next conversation's first


def test_history_reaches_training_and_scoring(demo):
    data = StylePairs(str(demo[0] / "styles"), corpus="sample/replies.csv", history=3)
    data.setup("test")
    talk = pd.DataFrame(rows("sample/replies.csv")).groupby("conversation")["text"].agg("|".join)
    examples = [example for batch in data.test_dataloader() for example in batch]
    assert all("|".join([*e.turns, e.reply]) in talk[e.conversation] for e in examples)
    assert {len(example.earlier) for example in examples} == {0, 1, 2, 3}
