"""Store what a release makes and answers, so that tests can hold later releases to it.

Usage, in a checkout of that release: python -m scripts.make_fixtures tests/fixtures/NAME

It uses only the command line and the manual's names, on the bundled sample.
"""

import io
import json
import os
import re
import shutil
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import sociolect
from sociolect.codeswitch.explain.explanation import Explanation
from sociolect.commands import main
from sociolect.inference.generator import Generator
from sociolect.inference.live import LivePredictor
from sociolect.packaged import locate
from sociolect.style.kit import StyleKit

DOCS = Path(__file__).parents[1] / "docs"
_BULK = (".*", "events.out.*", "logs", "runs.*", "*.tex", "*.md", "last.ckpt")
_REPLIES = "--data.corpus=sample/replies.csv --data.speakers=null --data.kit=kit"
_TREES = "configs/codeswitch/trees.yaml --data.corpus=sample/chat --data.split=null"
_RUNS = {
    "trees": f"{_TREES} --model.trees=8",
    "steered": f"configs/generator/steered.yaml {_REPLIES} --model.pretrained=base --model.rank=2 "
    "--model.smoothing=5 --model.decoding.max_tokens=6 --data.fluency_model=null "
    "--data.max_scored=120 --data.counterfactual_posts=20 --data.strengths=[0,4] "
    "--data.strength_posts=120 --trainer.limit_train_batches=3",
}
_STUDY = f"""\
title: Few trees against more
recipe: {_TREES} --trainer.callbacks=callbacks.SwitchWriter
grid: {{model.trees: [2, 8]}}
seeds: 1
baseline: {{model.trees: 2}}
keep_checkpoints: false
"""


def write_folders() -> None:
    """Write a kit, runs, an export, a study, a description and tables of tags, in this folder."""
    from tests.language_models import save_language_model

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "intermediate_size": 8}
    save_language_model("base", **sizes)  # type: ignore[no-untyped-call]
    kit = "--classifiers=[bow,fasttext] --schemes=[2-way,4-way] --out=kit"
    main(f"styles --config configs/style/sample.yaml {kit}".split())
    for name, recipe in _RUNS.items():
        main(f"fit --config {recipe} --trainer.default_root_dir=runs".split())
        Path("runs/version_0").rename(name)
        for command in ("validate", "test"):
            main([command, "--config", name])
    Path("runs").rmdir()
    main(["export", "steered", "--out", "steered-export"])
    Path("study.yaml").write_text(_STUDY)
    main(["study", "--config", "study.yaml", "--out", "study"])
    with TemporaryDirectory() as few:
        for file in sorted(locate("sample/chat").iterdir())[:6]:
            shutil.copy(file, few)
        sociolect.describe(sociolect.read_corpus(few), out="description")
    for table in ("tags.csv", "tags.xlsx"):
        main(f"tag sample/elan/madeup01.eaf --languages eng spa --out {table}".split())


def answers(switch_run: str, generator: str) -> dict[str, object]:
    """Ask a switch model, a generator and the folder's kit what `test` doesn't."""
    live, kit = LivePredictor(switch_run), StyleKit("kit")
    documents = [f"{word} i saw the keys " * 5 for word in ("anyway", "honestly", "indeed")]
    return {
        "live": [live.add("A", word) for word in ("she", "wants", "el", "pan")],
        "replies": list(Generator(generator, seed=3).reply("I saw the keys").values()),
        "labels": {
            name: kit.classifier("4-way", name).predict(documents).tolist()
            for name in kit.metrics["f1"]["4-way"]
        },
    }


def printed_figures(run: str) -> list[str]:
    """List the decimal figures that `explain` prints for one boundary."""
    command = f"explain {run} sample/chat/madeup01.cha --speakers sample/speakers.csv --at 9:2"
    with redirect_stdout(io.StringIO()) as out:
        main(command.split())
    return re.findall(r"-?\d+\.\d+", out.getvalue())


def reasons(source: Path) -> list[float]:
    """List a model's probabilities around one boundary, and without each thing that it read."""
    run = sociolect.open_run(source)
    found = run.explain("sample/chat/madeup01.cha", "9:2", speakers="sample/speakers.csv")
    assert isinstance(found, Explanation)
    without = sorted(p for one in found.removals for p in (one.probability, one.estimate) if p)
    return [round(figure, 6) for figure in (*found.probabilities.values(), *without)]


def examples(page: Path) -> dict[str, list[str]]:
    """Collect the commands and the programs of a manual's page that need no download."""
    text = page.read_text("utf-8")
    return {
        "commands": re.findall(r"^sociolect (.*(?:sample|replies-styles).*)$", text, re.MULTILINE),
        "programs": re.findall(r"```python\n(.*?)```", text, re.DOTALL),
        "prompts": re.findall(r"^>>> (.*)", text, re.MULTILINE),
    }


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["HOME"] = scratch  # so that the steered run names its base as ~/base
        write_folders()
        stored = answers("trees", "steered") | {"reasons": reasons(Path("trees"))}
        Path("answers.json").write_text(json.dumps(stored, indent=1) + "\n")
        manual = {page.stem: examples(page) for page in sorted(DOCS.glob("*.md"))}
        manual = {name: own for name, own in manual.items() if any(own.values())}
        Path("manual.json").write_text(json.dumps(manual, indent=1) + "\n")
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns(*_BULK))
