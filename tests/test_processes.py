"""Real runs on two processes, through the command line, against one process."""

import json
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from sociolect.packaged import locate
from tests.builders import long, rows
from tests.models import apart, assert_same, fit, launch, results, weights
from tests.ranks import on_two_processes

pytestmark = pytest.mark.slow

TWO = ("--config", "configs/trainer/ddp-cpu.yaml")
# Adam would hide a wrongly scaled gradient, so the test reads its first moment, which is their sum.
STEPS = (
    "--trainer.limit_train_batches=2",
    "--trainer.max_epochs=1",
    "--trainer.gradient_clip_val=0",
)
GREEDY = "--model.decoding.temperature=0"


@pytest.fixture
def no_dropout(tmp_path, monkeypatch):
    """Each model's options for that."""
    encoder = shutil.copytree(locate("sample/encoder"), tmp_path / "encoder")
    config = json.loads((encoder / "config.json").read_text())
    config |= {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    (encoder / "config.json").write_text(json.dumps(config))
    return {
        "window": [f"--model.encoder={encoder}"],
        "stream": [f"--model.encoder={encoder}", "--model.dropout=0"],
        "generator": ["--model.style_dropout=0", GREEDY, "--data.posts_while_fitting=9"],
        "lora": ["--data.posts_while_fitting=5", "--model.gradient_checkpointing=true"],
        "textcnn": ["--model.dropout=0"],
    }


def gradients(run):
    state = torch.load(run / "checkpoints/last.ckpt")["optimizer_states"][0]["state"]
    return torch.cat([weight["exp_avg"].flatten() for _, weight in sorted(state.items())])


def odd(model, run):
    """Options for a test set that the processes can't share evenly."""
    if model in ("generator", "lora"):
        return ["--data.max_scored=101", "--data.counterfactual_posts=41", "--data.batch_size=21"]
    if model == "textcnn":
        return ["--data.pool=7", "--data.batch_size=7"]
    return [points(run, 31), "--data.batch_size=3"]


def tiny(model, run):
    """Options that leave the second process with nothing."""
    if model in ("generator", "lora"):
        return ["--data.max_scored=1"]
    return ["--data.batch_size=999"] + ([] if model == "textcnn" else [points(run, 1)])


def points(run, count):
    """Some test points, the first of which is a switch. The last is there twice."""
    table = sorted(rows(run / "all.csv"), key=lambda row: (row["words"], row["label"]))[::-1]
    table = [next(row for row in table if row["label"] == "1"), *table[::7]]
    chosen = [*table[: count - 1], table[max(count - 2, 0)]]
    columns = ("conversation", "utterance", "words", "label")
    lines = [columns, *([row[column] for column in columns] for row in chosen)]
    Path(f"{count}.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    return f"--data.test_points={count}.csv"


@pytest.mark.parametrize(
    "model", ["window", long("stream"), long("textcnn"), long("generator"), long("lora")]
)
@pytest.mark.xdist_group("forks")
def test_two_processes_train_and_score_as_one_does(cli, no_dropout, model):
    one, two = Path("one/version_0"), Path("two/version_0")
    printed = on_two_processes(
        *fit(model, "two", *no_dropout[model], *STEPS, "--data.batch_size=3", *TWO)
    )
    assert printed.count("Run folder:") == 1 and "Warning" not in printed
    assert list(Path("two").iterdir()) == [two]
    cli(*fit(model, "one", *no_dropout[model], *STEPS, "--data.batch_size=6"))
    assert (gradients(two) - gradients(one)).norm() < 1e-4 * gradients(one).norm()
    # A key's bias has no true gradient, and Adam makes whole steps of its rounding errors.
    both = ({n: w for n, w in weights(r).items() if "key_value.bias" not in n} for r in (two, one))
    torch.testing.assert_close(*both, atol=1e-4, rtol=0)
    assert_same(results(two, "fit"), results(one, "fit"), within=1e-3)

    cli("test", "--config", two)
    shutil.copy(two / "predictions.csv", two / "all.csv")
    for options in (odd(model, two), tiny(model, two)):
        cli("test", "--config", two, *options)
        its_own = options == ["--data.batch_size=999"]
        first = shutil.copytree(two if its_own else apart(two), "first", dirs_exist_ok=True)
        alone = results(first := Path(first))
        (two / "predictions.csv").unlink(missing_ok=True)
        on_two_processes("test", "--config", two, *options, *TWO)
        second = two if its_own else apart(two)
        assert_same(results(second), alone)
        for path in first.glob("phrases.jsonl"):
            assert path.read_text().count("\n") == (second / path.name).read_text().count("\n")
        if "--data.batch_size=999" not in options:
            counts = [alone[0][n] for n in ("examples", "replies", "documents") if n in alone[0]]
            assert counts[0] % 2 == 1


@pytest.mark.long
def test_sampled_replies_are_the_same_on_two_processes(cli, demo):
    run = shutil.copytree(demo[0] / "generator/version_0", "run")
    Path("posts.txt").write_text("I saw the keys\nwe want bread\nhello there my friend\n")
    cli("predict", "--config", run, "--data.posts=posts.txt")
    on_two_processes(
        "predict", "--config", run, "--data.posts=posts.txt", "--data.batch_size=1", *TWO
    )
    alone, shared = (rows(path / "predictions.csv") for path in sorted(Path(run).glob("predict_*")))
    assert alone == shared and len({row["reply"] for row in alone}) > 4


@pytest.mark.long
def test_two_torchrun_nodes_build_one_kit_and_equal_accumulation(cli, tmp_path, monkeypatch):
    """With dropout on, and a step that has only 16 of the 3,360 pairs for its 22 batches."""
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    options = ["--trainer.max_epochs=1", "--model.dropout=0.1", "--data.posts_while_fitting=0"]
    options.append("--data.batch_size=152")
    nodes = [*TWO, "configs/trainer/nodes.yaml", "--trainer.devices=1"]
    nodes.append("--trainer.accumulate_grad_batches=11")

    def node(rank):
        torchrun = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nnodes=2",
            "--nproc-per-node=1",
        ]
        place = [f"--node-rank={rank}", "--master-addr=127.0.0.1", f"--master-port={port}"]
        return launch(
            *fit("generator", "two", *options, *nodes),
            program=[*torchrun, *place, "-m", "sociolect"],
        )

    with ThreadPoolExecutor() as pool:
        printed = "".join(pool.map(node, range(2)))
    assert printed.count("Run folder:") == 1
    assert [path.name for path in Path("runs/kits").glob("[!.]*")] == ["sample"]
    cli(*fit("generator", "one", *options, "--trainer.accumulate_grad_batches=22"))
    one, two = (gradients(Path(root, "version_0")) for root in ("one", "two"))
    assert (two - one).norm() < 1e-4 * one.norm()


@pytest.mark.parametrize("recipe", ["trees", "faithful", "label"])
@pytest.mark.long
@pytest.mark.xdist_group("forks")
def test_the_trees_and_a_taught_lil_for_any_label_are_the_same_on_two_processes(cli, recipe):
    """Two processes draw as one that accumulates two batches does."""
    data = ["--data.corpus=sample/chat", "--data.split=null", "--model.trees=10"]
    trees = ["fit", "--config", "configs/codeswitch/trees.yaml", *data]
    model = "label" if recipe == "label" else "window"
    faithful = fit(model, "", *STEPS[1:], "--trainer.max_steps=2", "--model.faithful=true")
    command, one, two = trees if recipe == "trees" else faithful, *map(Path, ("one", "two"))
    on_two_processes(*command, "--trainer.default_root_dir=two", *TWO)
    cli(*command, "--trainer.default_root_dir=one", "--trainer.accumulate_grad_batches=2")
    one, two = one / "version_0", two / "version_0"
    torch.testing.assert_close(weights(two), weights(one), atol=1e-3, rtol=0)
    cli("test", "--config", two)
    alone, details = results(two), {f: f.read_text() for f in two.glob("families.json")}
    details |= {file: file.read_text() for file in two.glob("tables/attributes.md")}
    on_two_processes("test", "--config", two, *TWO)
    assert_same(results(two), alone)
    assert {file: file.read_text() for file in details} == details
    assert details or "lil_correlation" in alone[0]
