"""Store what a release makes and answers, so that tests can hold later releases to it.

Usage, with that release installed: python scripts/make_fixtures.py tests/fixtures/NAME

It uses only the command line and the public names, on the bundled sample.
"""

import inspect
import io
import json
import os
import re
import shutil
import sys
from collections import Counter
from contextlib import chdir, redirect_stdout, suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from sociolect.commands import main
from sociolect.packaged import locate

_PUBLIC = (
    *("sociolect", "sociolect.corpora", "sociolect.commands", "sociolect.style.kit"),
    *("sociolect.inference.generator", "sociolect.inference.live"),
    *("datamodules", "lightning_modules", "callbacks"),
)
_SWITCH = "--model.encoder=encoder --trainer.max_epochs=1"
_RUNS = {
    "window": f"configs/codeswitch/sample.yaml {_SWITCH}",
    "stream": f"configs/codeswitch/stream-sample.yaml {_SWITCH}",
    "classifier": "configs/style/textcnn.yaml --data.corpus=sample/replies.csv "
    "--data.speakers=null --model.width=8 --trainer.max_epochs=20",
    "generator": "configs/generator/sample.yaml --data.kit=kit --model.width=16 "
    "--trainer.max_epochs=2 --data.max_scored=120 --data.counterfactual_posts=20",
}
_STUDY = f"""\
title: Prompts against none
recipe: configs/codeswitch/sample.yaml {_SWITCH} --trainer.callbacks=callbacks.SwitchExamples
grid: {{data.prompt: ["null", list]}}
seeds: 1
baseline: {{data.prompt: "null"}}
keep_checkpoints: false
"""


def printed(command: str) -> str:
    """What a command prints."""
    with redirect_stdout(io.StringIO()) as out, suppress(SystemExit):
        main(command.split())
    return out.getvalue()


def _write_encoder() -> None:
    config = Path(shutil.copytree(locate("sample/encoder"), "encoder"), "config.json")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config.write_text(json.dumps(json.loads(config.read_text()) | sizes))


def write_folders() -> None:
    """A kit, a run of each model and a study, in the current folder."""
    _write_encoder()
    kit = "--classifiers=[bow,fasttext,textcnn] --schemes=[2-way,4-way] --out=kit"
    main(f"styles --config configs/style/sample.yaml {kit}".split())
    for name, recipe in _RUNS.items():
        main(f"fit --config {recipe} --trainer.default_root_dir=runs".split())
        Path("runs/version_0").rename(name)
        main(["test", "--config", name])
    Path("study.yaml").write_text(_STUDY)
    main(["study", "--config", "study.yaml", "--out", "study"])


def write_second_formats() -> None:
    """Runs that hold their splits, one of them with data from memory, and two exports."""
    sociolect: Any = import_module("sociolect")
    _write_encoder()
    talks = dict(islice(sociolect.read_corpus("sample/chat").conversations.items(), 0, 30, 5))
    given = {"data.corpus": sociolect.Corpus(talks, Counter()), "model.encoder": "encoder"}
    given |= {"data.speakers": None, "data.prompt": None, "trainer.max_epochs": 1}
    sociolect.fit("configs/codeswitch/stream-sample.yaml", given).folder.rename("stream")
    main(f"fit --config {_RUNS['classifier']}".split())
    Path("runs/textcnn/version_0").rename("classifier")
    for name in ("stream", "classifier"):
        main(["test", "--config", name])
        Path(name, "checkpoints/last.ckpt").unlink()
    sociolect.open_run("stream").export("stream-export")
    sociolect.open_run(Path(__file__).parents[1] / "tests/fixtures/v1/generator").export(
        "generator-export"
    )


def write_later_models() -> None:
    """Exports of the trees, a stream model with trees and a faithful LIL, and what they answer."""
    sociolect: Any = import_module("sociolect")
    _write_encoder()
    encoder = {"model.encoder": "encoder", "trainer.max_steps": 5}
    extras = {"model.trees": 3, "model.joint": True, "model.next_word_weight": 0.3}
    found = {}
    for name, recipe, given in (
        ("trees", "trees", {"data.corpus": "sample/chat", "data.split": None, "model.trees": 8}),
        ("stream", "stream-sample", encoder | extras),
        ("faithful", "sample", encoder | {"model.faithful": True}),
    ):
        found[name] = reasons(
            sociolect.fit(f"configs/codeswitch/{recipe}.yaml", given).export(name)
        )
    Path("answers.json").write_text(json.dumps(found) + "\n")


def reasons(export: Path) -> list[float]:
    """An export's probabilities around one boundary, and without each thing that it read."""
    run = import_module("sociolect").open_run(export)
    found = run.explain("sample/chat/madeup01.cha", "9:2", speakers="sample/speakers.csv")
    without = sorted(p for one in found.removals for p in (one.probability, one.estimate) if p)
    return [round(figure, 6) for figure in (*found.probabilities.values(), *without)]


def answers() -> dict[str, Any]:
    """What the runs and the kit say outside `test`."""
    live = import_module("sociolect.inference.live").LivePredictor("stream")
    generator = import_module("sociolect.inference.generator").Generator("generator", seed=3)
    kit = import_module("sociolect.style.kit").StyleKit("kit")
    documents = [f"{word} i saw the keys " * 5 for word in ("anyway", "honestly", "indeed")]
    talk = "sample/chat/madeup01.cha --speakers sample/speakers.csv --at 9:2"
    return {
        "live": [live.add("A", word) for word in ("she", "wants", "el", "pan")],
        "replies": list(generator.reply("I saw the keys").values()),
        "labels": {
            name: kit.classifier("4-way", name).predict(documents).tolist()
            for name in kit.metrics["f1"]["4-way"]
        },
        "explain": {
            run: re.findall(r"-?\d+\.\d+", printed(f"explain {run} {talk}"))
            for run in ("window", "stream")
        },
    }


def surface() -> dict[str, Any]:
    """Every public name with its parameters, every flag, and every config key."""
    names: dict[str, list[str]] = {}
    for module in _PUBLIC:
        for name in import_module(module).__all__:
            thing = getattr(import_module(module), name)
            own = {f".{n}": v for n, v in vars(thing).items() if not n.startswith("_")}
            wired = module in _PUBLIC[-3:]  # their methods are Lightning's hooks and our wiring
            for member, value in ({"": thing} | ({} if wired else own)).items():
                names[f"{module}:{name}{member}"] = _parameters(value)
    commands = re.findall(r"(?m)^  ([a-z]+)  ", printed("--help").partition("commands:")[2])
    flags = {command: _flags(command) for command in commands}
    keys = {
        name: _keys(yaml.safe_load(printed(f"fit --config {name} --print_config")))
        for name in _RUNS
    }
    configs = locate("configs")
    recipes = sorted(path.relative_to(configs).as_posix() for path in configs.rglob("*.yaml"))
    return {"names": names, "flags": flags, "keys": keys, "recipes": recipes}


def _flags(command: str) -> list[str]:
    listed = re.findall(r"(?m)^  (-.*?)(?:  |$)", printed(f"{command} --help"))
    return sorted(set(re.findall(r"(?<![\w\]-])--?[a-z][\w.+-]*", " ".join(listed))))


def _parameters(value: Any) -> list[str]:
    try:
        return list(inspect.signature(value).parameters)
    except (TypeError, ValueError):  # an attribute, or a built-in class
        return []


def _keys(settings: Any, prefix: str = "") -> list[str]:
    if not isinstance(settings, dict):
        return [prefix[:-1]]
    return [key for name, value in settings.items() for key in _keys(value, f"{prefix}{name}.")]


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    os.environ["COLUMNS"] = "100"
    with TemporaryDirectory() as scratch, chdir(scratch):
        bulk = ["events.out.*", "logs", "runs.*", "*.lock", "*.tex", "*.md", "phrases.jsonl"]
        if target.name == "v1":
            write_folders()
            Path("answers.json").write_text(json.dumps(answers(), indent=1) + "\n")
            Path("surface.json").write_text(json.dumps(surface(), indent=1) + "\n")
        else:
            (write_second_formats if target.name == "v2" else write_later_models)()
            bulk += ["encoder", "runs", "tables"]
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns(*bulk))
