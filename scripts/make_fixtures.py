"""Store what a release makes and answers, so that tests can hold later releases to it.

Usage, in a checkout of that release: python -m scripts.make_fixtures tests/fixtures/NAME

It uses only the command line and the manual's names, on the bundled sample.
"""

import io
import json
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import sociolect
from sociolect.codeswitch.explain.explanation import SwitchExplanation
from sociolect.commands import main
from sociolect.inference.generator import Generator
from sociolect.inference.live import LivePredictor
from sociolect.packaged import locate
from sociolect.style.kit import StyleKit

DOCS = Path(__file__).parents[1] / "docs"
_BULK = (".*", "events.out.*", "logs", "runs.*", "*.tex", "*.md", "last.ckpt", "*.html")
_TREES = "configs/codeswitch/trees.yaml --data.corpus=sample/chat --data.split=null"
_STUDY = f"""\
title: Few trees against more
recipe: {_TREES} --trainer.callbacks=callbacks.SwitchWriter
grid: {{model.trees: [2, 8]}}
seeds: 1
evaluate: [test]
baseline: {{model.trees: 2}}
keep_checkpoints: false
"""


def copy_of_transcripts(folder: str, source: str, count: int) -> Path:
    """Copy the first few transcripts of one of the sample's folders."""
    Path(folder).mkdir()
    for file in sorted(locate(source).iterdir())[:count]:
        shutil.copy(file, folder)
    return Path(folder)


def write_run(name: str, recipe: str, settings: Mapping[str, object]) -> None:
    """Fit, test and export a model, into the folders `NAME` and `NAME-export`."""
    fitted = sociolect.fit(recipe, settings, {"trainer.default_root_dir": "runs"})
    fitted.folder.rename(name)
    Path("runs").rmdir()
    run = sociolect.open_run(name)
    run.test()
    run.export(f"{name}-export")


def write_models() -> None:
    """Write a kit, three runs with their exports, and a study, in the current folder."""
    main(["styles", "--config", "configs/style/sample.yaml", "--schemes=[4-way]", "--out=kit"])
    transcripts = copy_of_transcripts("ten", "sample/chat", 10)
    corpus = sociolect.read_corpus(transcripts, speakers="sample/speakers.csv")
    shutil.rmtree(transcripts)
    in_memory = {"data.corpus": corpus, "data.speakers": None}
    write_run("window", "configs/codeswitch/sample.yaml", in_memory | {"trainer.max_epochs": 3})
    few_trees = {"data.corpus": "sample/chat", "data.split": None, "model.trees": 8}
    write_run("trees", "configs/codeswitch/trees.yaml", few_trees)
    small_generator = {
        "model.width": 16,
        "model.decoding.max_tokens": 6,
        "data.kit": "kit",
        "data.max_scored": 120,
        "data.counterfactual_posts": 20,
        "trainer.max_epochs": 2,
    }
    write_run("generator", "configs/generator/sample.yaml", small_generator)
    Path("study.yaml").write_text(_STUDY)
    main(["study", "--config", "study.yaml", "--out", "study"])


def write_sheets_and_tiers() -> None:
    """Write a variable's sheet of tokens, and transcripts with a tier of tags."""
    main(["variable", "sample/chat", "--variants", "the", "el", "--out", "variable"])
    Path("variable/tokens.xlsx").rename("tokens.xlsx")
    shutil.rmtree("variable")
    for form in ("elan", "chat"):
        transcripts = copy_of_transcripts("untagged", f"sample/{form}", 1)
        for file in transcripts.glob("*.cha"):  # so that the tier alone has the languages
            file.write_text(re.sub(r"@s:\S+|\[- \w+\] ", "", file.read_text("utf-8")), "utf-8")
        main(f"tag {transcripts} --languages eng spa --format {form} --out tagged-{form}".split())
        shutil.rmtree(transcripts)


def words_as_read() -> dict[str, list[object]]:
    """Read the tiers of tags and the sheet of tokens back, and list what they say of each word."""
    columns = ["utterance", "word", "language", "confidence"]
    rows = {
        name: sociolect.read_corpus(name).to_pandas("words").filter(columns)
        for name in ("tagged-elan", "tagged-chat")
    }
    words = sociolect.read_corpus("sample/chat", codes="tokens.xlsx").to_pandas("words")
    tokens = words[words["variant"].isin(["the", "el"])]
    rows["tokens"] = tokens[["conversation", "utterance", "word", "variant"]]
    return {
        name: table.to_csv(index=False, lineterminator="\n").splitlines()
        for name, table in rows.items()
    }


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
    assert isinstance(found, SwitchExplanation)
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
        write_models()
        write_sheets_and_tiers()
        stored = answers("trees", "generator")
        stored["reasons"] = {name: reasons(Path(name)) for name in ("trees", "window")}
        stored["words"] = words_as_read()
        Path("answers.json").write_text(json.dumps(stored, indent=1) + "\n")
        manual = {page.stem: examples(page) for page in sorted(DOCS.glob("*.md"))}
        manual = {name: own for name, own in manual.items() if any(own.values())}
        Path("manual.json").write_text(json.dumps(manual, indent=1) + "\n")
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns(*_BULK))
