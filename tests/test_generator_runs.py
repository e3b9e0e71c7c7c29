"""The generator, driven through the real entry point."""

import gzip
import io
import json
import re
import shutil
from random import Random

import numpy as np
import pytest
from lightning import Trainer
from sacrebleu import BLEU
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from datamodules import StylePairs
from scripts.make_sample import STYLE_WORDS
from sociolect.inference.generator import Generator
from sociolect.style.kit import StyleKit
from tests.builders import rows, save_cdial, table
from tests.models import apart, assert_same

SAMPLE = ("--config", "configs/generator/sample.yaml")
PLANTED = {listener[0] + speaker[0]: word for (speaker, listener), word in STYLE_WORDS.items()}


@pytest.fixture
def run(demo, tmp_path):
    """The demo's generator, moved elsewhere."""
    return shutil.copytree(demo[0] / "generator/version_0", tmp_path / "moved")


def scores(run, command="test"):
    return json.loads((run / "metrics.json").read_text())[command]


def test_the_demo_answers_a_post_as_generate_does(demo, cli):
    run = demo[0] / "generator/version_0"
    printed = cli("generate", run, "--post", "I saw the keys", "--strength=3").out
    replies = dict(re.findall(r"(\w+ \(.*\)) +(.*)", printed))
    assert len(replies) == 4
    assert f"woman to man, with “{replies['mf (woman to man)']}”" in " ".join(demo[1].split())


@pytest.mark.long
def test_strength_takes_the_planted_style_from_chance_to_exaggerated(run, cli):
    found = {}
    for strength in (0, 1, 2):
        cli("validate", "--config", run, f"--model.decoding.strength={strength}")
        scored = run if strength == 1 else apart(run)
        replies = rows(scored / "validate/predictions.csv")
        planted = sum(PLANTED[row["style"]] in row["reply"] for row in replies) / len(replies)
        found[strength] = scores(scored, "validate")["counterfactual_acc"], planted
    assert found[0] == pytest.approx((0.25, 0.15 / 4), abs=0.12)
    assert found[1][0] > 0.75 and found[1][1] == pytest.approx(0.15, abs=0.06)
    assert found[2][1] > 1.5 * found[1][1]


def test_scores_are_those_of_the_written_replies(run, demo):
    kit, every, found = StyleKit(demo[0] / "styles"), rows(run / "predictions.csv"), scores(run)
    real = [row for row in every if row["style"] == row["human_style"]]
    assert len(real) == found["replies"] == kit.metrics["replies"]["test"]
    assert (len(every), found["counterfactual_replies"]) == (len(real) + 3 * 400, 4 * 400)
    assert [int(row["id"]) for row in every] == sorted(int(row["id"]) for row in every)

    ours, theirs = ([kit.words(row[c]) for row in real] for c in ("reply", "human_reply"))
    bleu = BLEU(max_ngram_order=2, tokenize="none")
    assert found["bleu"] == pytest.approx(
        bleu.corpus_score([*map(" ".join, ours)], [[*map(" ".join, theirs)]]).score, abs=1e-3
    )
    pivots = {code: {p.word for p in words} for code, words in kit.pivots("4-way").items()}
    for prefix, replies in (("", ours), ("human_", theirs)):
        used = [(r["style"], w) for r, words in zip(real, replies, strict=True) for w in words]
        own = [(style, word) for style, word in used if word in pivots[style]]
        expected = {
            "dist_1": len({word for _, word in used}) / len(used),
            "pwp": len(own) / len(used),
            "pwr": len(set(own)) / sum(map(len, pivots.values())),
            "length": len(used) / len(real),
        }
        assert {name: found[prefix + name] for name in expected} == pytest.approx(expected)
    assert found["human_acc"] > 0.85 and found["human_acc_2"] > 0.85


def test_test_prints_the_tables_and_repeats_at_another_batch_size(run, cli):
    before = rows(run / "predictions.csv"), scores(run)
    printed = cli("test", "--config", run, "--data.batch_size=50").out
    assert rows(run / "predictions.csv") == before[0]
    assert_same((scores(run), []), (before[1], []), within=1e-4)
    assert re.search(rf"ACC, % +{100 * before[1]['acc']:.1f}", printed)
    assert re.search(
        r"Each style's PWP.*\n fm \(man to woman\) +270( +\d+\.\d){7} \n", printed, re.DOTALL
    )
    assert len(rows(run / "tables/cross-style.csv")) == 4


def test_too_few_replies_leave_acc_undefined(run, cli):
    printed = cli("test", "--config", run, "--data.max_scored=10").out
    assert re.search(r"ACC, % +n/a +n/a +n/a", printed)
    assert scores(apart(run))["acc"] is None and scores(apart(run))["replies"] == 10


def test_tensorboard_has_scores_and_replies(run):
    events = EventAccumulator(str(run)).Reload()
    assert len(events.Scalars("val_counterfactual/acc")) == 3
    text = events.Tensors("val/replies/text_summary")[-1].tensor_proto.string_val[0].decode()
    assert text.count("    Post: ") == 8 and text.count("      mm (man to man): ") == 8


def test_training_and_test_pairs_follow_the_kits_split(demo):
    data = StylePairs(kit=str(demo[0] / "styles"), corpus="sample/replies.csv")
    data.setup("test")
    data.trainer = Trainer(devices=1, logger=False)
    parts = StyleKit(demo[0] / "styles").split()
    for part in ("train", "val", "test"):
        loader = getattr(data, f"{part}_dataloader")()
        ids = [example.id for batch in loader for example in batch]
        assert len(set(ids)) == len(ids) == data.replies.counts()[part]
        talks = data.replies.text(np.array(ids), "conversation")
        assert {parts[talk] for talk in talks} == {part}


@pytest.mark.long
def test_the_model_uses_a_post_that_foretells_the_reply(cli, tmp_path):
    echoed = rows("sample/replies.csv")
    for row in echoed:
        row["text"] = f"topic{int(row['conversation'][-3:]) % 7}"
    steady = "--model.learning_rate=3e-3"  # at the recipe's, some seeds never learn to copy
    printed = cli("fit", *SAMPLE, f"--data.corpus={table(tmp_path, echoed)}", steady)
    assert "runs/kits/sample has no style kit yet" in printed.err
    found = scores(tmp_path / "runs/sample/version_0", "fit")
    assert found["perplexity"] < 1.25 and found["shuffled_perplexity"] > 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--data.segmentation=characters", "built with data.segmentation words, not characters"),
        ("--data.split=speaker", "built with data.split conversation, not speaker"),
        ("--data.seed=1", "built with data.seed 0, not 1"),
        ("--data.scheme=3-way", "has no 3-way scheme, only 4-way"),
        ("--data.corpus=table.csv", "built from other files"),
        ("--data.scheme=4-way", "built without fasttext"),
    ],
)
def test_a_kit_that_does_not_match_is_refused(cli, refused, tmp_path, change, message):
    table(tmp_path, rows("sample/replies.csv")[21:])
    quick = ["--schemes=[4-way]", "--classifiers=[bow]", "--permutations=0"]
    cli("styles", "--config", "configs/style/sample.yaml", *quick)
    assert message in refused("fit", *SAMPLE, change)
    assert not (tmp_path / "runs/sample").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--model.pretrained=sample/nowhere/at/all", "model.pretrained: can't load"),
        ("--model.decoding.top_p=90", "top_p is 90"),
        ("--model.decoding.max_tokens=500", "this model allows 66"),
        ("--model.heads=5", "must divide by 5 heads"),
    ],
)
def test_a_bad_model_is_refused_before_training(refused, demo, tmp_path, change, message):
    assert message in refused("fit", *SAMPLE, f"--data.kit={demo[0] / 'styles'}", change)
    assert not (tmp_path / "runs").exists()


def test_a_checkpoint_refuses_other_styles_and_resumes_with_its_own(run, cli, refused):
    assert "checkpoint has ff, mf, fm, mm" in refused("test", "-c", run, "--data.scheme=2-way")
    short_epochs = "--trainer.limit_train_batches=2"
    cli("fit", "--config", run, "--ckpt_path=last", "--trainer.max_epochs=8", short_epochs)
    assert len(EventAccumulator(str(run)).Reload().Scalars("val/perplexity")) == 4


def test_generate_predict_and_the_python_api_agree(run, cli, tmp_path, monkeypatch):
    posts = ["I saw the keys", "=1+1 she wants the bread"]
    generator = Generator(run, seed=3)
    expected = [text for post in posts for text in generator.reply(post).values()]
    (tmp_path / "posts.txt").write_text("\r\n".join([*posts, "", ""]), encoding="utf-8-sig")
    cli("predict", "-c", run, "--data.posts=posts.txt", "--model.decoding.seed=3")
    written = rows(run / "predict_0/predictions.csv")
    assert [row["reply"] for row in written] == expected
    assert written[-1]["post"].startswith("'=1+1")

    monkeypatch.setattr("sys.stdin", io.StringIO("\n\n".join(posts)))
    printed = cli("generate", run, "--seed=3", "--style", "Man to woman")
    assert printed.out.splitlines() == expected[2::4]
    assert "Line 2 is empty" in printed.err and "are not in the vocabulary" in printed.err


def test_generate_explains_what_it_cant_take(run, demo, cli, refused):
    assert "the post is empty" in refused("generate", run, "--post", " ")
    assert "It has: ff (woman to woman), mf" in refused("generate", run, "--style=xx")
    assert "strength is nan" in refused("generate", run, "--strength=nan")
    assert "is not a generator's run" in refused("generate", demo[0] / "prompted/version_0")
    assert "version_0." in refused("generate", demo[0] / "generator")
    assert "needs --data.posts" in refused("predict", "--config", run)
    assert "cut to their last 64 tokens" in cli("generate", run, "--post", "the keys " * 9999).err


def write_personaldialog(folder):
    """Made-up dialogues under the corpus's own file names, with a word planted in each style."""
    random, common = Random(0), ["我们", "今天", "朋友", "喜欢", "电影", "天气", "北京"]
    planted = dict(zip(STYLE_WORDS, ["可爱", "谢谢", "美女", "兄弟"], strict=True))
    sizes = {"dialogues_train": 800, "dev_random": 200, "test_random": 300, "test_biased": 9}
    folder.mkdir(parents=True)
    for name, size in sizes.items():
        with gzip.open(folder / f"{name}.jsonl.gz", "wt", encoding="utf-8") as file:
            for _ in range(size):
                (speaker, listener), word = random.choice(list(planted.items()))
                post, reply = (" ".join(random.choices(common, k=k)) for k in (4, 2))
                profiles = [{"tag": [""], "loc": "", "gender": g} for g in (listener, speaker)]
                record = {"dialog": [[post], [f"{word} {reply}"]], "uid": [0, 1]}
                if name != "dialogues_train":
                    answer = record["dialog"].pop()
                    record |= {"uid": [0], "golden_response": answer}
                    record["responder_profile"] = profiles[1]
                print(json.dumps(record | {"profile": profiles}), file=file)
    return dict.fromkeys("".join([*common, *planted.values()]))


@pytest.mark.long
def test_the_personaldialog_recipes_from_styles_to_generate(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIOLECT_DATA", str(tmp_path / "data"))
    characters = write_personaldialog(tmp_path / "data/personaldialog")
    save_cdial(tmp_path / "thu-coai/CDial-GPT_LCCC-base", characters)  # a folder wins over the hub
    cli("styles", "--config", "configs/style/personaldialog.yaml", "--pivots.min_count=2")
    tiny = ["--model.learning_rate=0.02", "--model.style_learning_rate=0.02", "--data.batch_size=8"]
    for n in (2, 3, 4):
        recipe = f"configs/generator/personaldialog-{n}way.yaml"
        length = [] if n == 4 else ["--trainer.max_steps=2"]  # they differ only in their styles
        assert "no style kit yet" not in cli("fit", "--config", recipe, *tiny, *length).err
    shutil.rmtree(tmp_path / "thu-coai")

    for n in (2, 3, 4):
        run = tmp_path / f"runs/personaldialog-{n}way/version_0"
        cli("test", "--config", run / "config.yaml")
        assert (scores(run)["acc_2"] is None) == (n == 3)
        assert len(cli("generate", run, "--post", "今天天气").out.splitlines()) == n
        assert not any(" " in row["reply"] for row in rows(run / "predictions.csv"))
    assert scores(run)["counterfactual_acc"] > 0.9 and scores(run)["bleu"] > 10
    assert cli("generate", run, "--post=朋友", "--style=mm", "--top-k=1").out.startswith("兄弟")


@pytest.mark.parametrize("name", ["switchboard", "distilgpt2", "cped"])
def test_the_other_recipes_load_and_take_a_step(cli, demo, tmp_path, name):
    """With the sample in place of the corpus, and from scratch."""
    data = ["--config", "configs/style/switchboard.yaml", "--data.corpus=sample/replies.csv"]
    data += ["--data.speakers=null", "--data.columns=null", f"--data.kit={demo[0] / 'styles'}"]
    quick = ["--model.pretrained=null", "--trainer.max_steps=1", "--trainer.num_sanity_val_steps=0"]
    cli("fit", "--config", f"configs/generator/{name}.yaml", *data, *quick)
    assert len(Generator(tmp_path / f"runs/{name}/version_0").reply("the keys")) == 4
