"""A tiny recipe for each LightningModule, and ways to run and compare them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from sociolect.training.run import open_run
from tests.builders import rows
from tests.language_models import save_language_model

_REPLIES = ["--data.corpus=sample/replies.csv", "--data.speakers=null", "--data.pool=5"]
_CHANCES = ("probability", "confidence")
_NEWER = ("cluster", "probability_")  # columns that the fixtures may lack
RECIPES = {
    "window": ["configs/codeswitch/sample.yaml", "--trainer.callbacks=callbacks.SwitchWriter"],
    "stream": [
        "configs/codeswitch/stream-sample.yaml",
        "--trainer.callbacks=callbacks.SwitchWriter",
    ],
    "label": ["configs/labels/sample.yaml"],
    "generator": ["configs/generator/sample.yaml", "--trainer.check_val_every_n_epoch=1"],
    "lora": [
        *("configs/generator/lora.yaml", *_REPLIES[:2], "--data.kit=runs/kits/sample"),
        *("--model.pretrained=base", "--data.fluency_model=null", "--model.decoding.max_tokens=6"),
        "--trainer.val_check_interval=1.0",
        *("--data.scored_while_fitting=21", "--data.max_scored=101"),
    ],
    "textcnn": ["configs/style/textcnn.yaml", *_REPLIES],
    "lstm": ["configs/style/lstm.yaml", *_REPLIES],
}
TREES = (
    "configs/codeswitch/trees.yaml",
    {"data.corpus": "sample/chat", "data.split": None, "model.trees": 40},
)
RELEASE = Path(__file__).parent / "fixtures/v1"
TINY = {
    "trainer.max_steps": 2,
    "trainer.num_sanity_val_steps": 0,
    "trainer.enable_progress_bar": False,
}
PROGRAM = [sys.executable, "-m", "sociolect"]


def fit(model, root, *options):
    """The arguments of a fit into `root/version_0`."""
    if model == "lora" and not Path("base").exists():
        save_language_model("base", initializer_range=0.1)
    quiet = "--trainer.enable_progress_bar=false"
    return [
        "fit",
        "--config",
        *RECIPES[model],
        quiet,
        f"--trainer.default_root_dir={root}",
        *options,
    ]


def launch(*args, program=PROGRAM):
    """Run a command in a process of its own, and return what it printed."""
    done = subprocess.run([*program, *map(str, args)], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def apart(run):
    """The folder of a run's latest scores that aren't its own."""
    return max(Path(run).glob("scores_*"), key=lambda folder: int(folder.name[7:]))


def weights(run, name="last"):
    return torch.load(run / f"checkpoints/{name}.ckpt", "cpu")["state_dict"]


def results(run, command="test", only=None):
    """A run's scores, or `only` some, and its predictions' cells, with numbers as numbers."""
    scores = json.loads((run / "metrics.json").read_text())[command]
    scores = {name: scores[name] for name in only or scores}
    table = rows(run / "predictions.csv") if command == "test" else []
    table = [{name: row[name] for name in row if not name.startswith(_NEWER)} for row in table]
    return scores, [float(v) if k in _CHANCES else v for r in table for k, v in r.items()]


def assert_same(ours, theirs, within=1e-5):
    (scores, cells), (other_scores, other_cells) = ours, theirs
    assert scores.keys() == other_scores.keys()
    pairs = [(scores[name], other_scores[name]) for name in scores]
    for one, other in [*pairs, *zip(cells, other_cells, strict=True)]:
        close = isinstance(other, float)
        assert one == (pytest.approx(other, abs=within, rel=within) if close else other)


def explainer_of(run):
    model, data = open_run(run).switch_model()
    return model.explainer(data)
