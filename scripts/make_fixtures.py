"""Store the files and answers that a release gives, so that tests can hold later ones to them.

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
# These are left out of the fixtures, to keep them small.
_IGNORED_FILES = (".*", "events.out.*", "logs", "runs.*", "*.tex", "*.md", "last.ckpt", "*.html")
_TREES_RECIPE = "configs/codeswitch/trees.yaml --data.corpus=sample/chat --data.split=null"
_STUDY_YAML = f"""\
title: Few trees against more
recipe: {_TREES_RECIPE} --trainer.callbacks=callbacks.SwitchWriter
grid: {{model.trees: [2, 8]}}
seeds: 1
evaluate: [test]
baseline: {{model.trees: 2}}
keep_checkpoints: false
"""


def copy_sample_transcripts(folder: str, source: str, n_files: int) -> Path:
    """Copy the first few transcripts of one of the sample's folders into a new folder."""
    Path(folder).mkdir()
    for file in sorted(locate(source).iterdir())[:n_files]:
        shutil.copy(file, folder)
    return Path(folder)


def write_run(name: str, recipe: str, overrides: Mapping[str, object]) -> None:
    """Fit, test and export a model, into the folders `NAME` and `NAME-export`."""
    run_folder = sociolect.fit(recipe, overrides, {"trainer.default_root_dir": "runs"}).folder
    run_folder.rename(name)
    Path("runs").rmdir()
    run = sociolect.open_run(name)
    run.test()
    run.export(f"{name}-export")


def write_models() -> None:
    """Write a kit, four runs with their exports, and a study, in the current folder."""
    main(["styles", "--config", "configs/style/sample.yaml", "--schemes=[4-way]", "--out=kit"])
    transcripts = copy_sample_transcripts("ten", "sample/chat", n_files=10)
    corpus = sociolect.read_corpus(transcripts, speakers="sample/speakers.csv")
    shutil.rmtree(transcripts)
    corpus_in_memory = {"data.corpus": corpus, "data.speakers": None, "trainer.max_epochs": 3}
    write_run("window", "configs/codeswitch/sample.yaml", corpus_in_memory)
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
    short_fit = {"trainer.max_epochs": 2, "model.lil_examples": 20}
    write_run("label", "configs/labels/sample.yaml", short_fit)
    Path("study.yaml").write_text(_STUDY_YAML)
    main(["study", "--config", "study.yaml", "--out", "study"])


def write_sheets_and_tiers() -> None:
    """Write a variable's sheet of tokens, and transcripts with a tier of tags."""
    main(["variable", "sample/chat", "--variants", "the", "el", "--out", "variable"])
    Path("variable/tokens.xlsx").rename("tokens.xlsx")
    shutil.rmtree("variable")
    for file_format in ("elan", "chat"):
        transcripts = copy_sample_transcripts("untagged", f"sample/{file_format}", n_files=1)
        # CHAT's own language marks are removed, so that the tier alone has the languages.
        for file in transcripts.glob("*.cha"):
            unmarked_text = re.sub(r"@s:\S+|\[- \w+\] ", "", file.read_text("utf-8"))
            file.write_text(unmarked_text, "utf-8")
        options = f"--languages eng spa --format {file_format} --out tagged-{file_format}"
        main(["tag", str(transcripts), *options.split()])
        shutil.rmtree(transcripts)


def read_back_tiers_and_sheet() -> dict[str, list[str]]:
    """Read the tiers of tags and the sheet of tokens back, and return their words as CSV lines."""
    columns = ["utterance", "word", "language", "confidence"]
    tables = {
        name: sociolect.read_corpus(name).to_pandas("words").filter(columns)
        for name in ("tagged-elan", "tagged-chat")
    }
    words = sociolect.read_corpus("sample/chat", codes="tokens.xlsx").to_pandas("words")
    tokens = words[words["variant"].isin(["the", "el"])]
    tables["tokens"] = tokens[["conversation", "utterance", "word", "variant"]]
    return {
        name: table.to_csv(index=False, lineterminator="\n").splitlines()
        for name, table in tables.items()
    }


def model_answers(switch_run: str, generator: str) -> dict[str, object]:
    """Return a switch model's live predictions, a generator's replies and a kit's labels.

    `test` gives none of these. The kit is the folder `kit` in the current one.
    """
    live_predictor = LivePredictor(switch_run)
    kit = StyleKit("kit")
    documents = [f"{word} i saw the keys " * 5 for word in ("anyway", "honestly", "indeed")]
    return {
        "live": [live_predictor.add("A", word) for word in ("she", "wants", "el", "pan")],
        "replies": list(Generator(generator, seed=3).reply("I saw the keys").values()),
        "labels": {
            name: kit.classifier("4-way", name).predict(documents).tolist()
            for name in kit.metrics["f1"]["4-way"]
        },
    }


def printed_figures(run: str) -> list[str]:
    """List the decimal figures that `explain` prints for one boundary."""
    command = f"explain {run} sample/chat/madeup01.cha --speakers sample/speakers.csv --at 9:2"
    with redirect_stdout(io.StringIO()) as output:
        main(command.split())
    return re.findall(r"-?\d+\.\d+", output.getvalue())


def explanation_probabilities(source: Path) -> list[float]:
    """List a switch model's probabilities around one boundary, and those after each removal."""
    run = sociolect.open_run(source)
    explanation = run.explain("sample/chat/madeup01.cha", "9:2", speakers="sample/speakers.csv")
    assert isinstance(explanation, SwitchExplanation)
    after_removal = sorted(
        probability
        for removal in explanation.removals
        for probability in (removal.probability, removal.estimate)
        if probability
    )
    probabilities = [*explanation.probabilities.values(), *after_removal]
    return [round(probability, 6) for probability in probabilities]


def manual_page_examples(page: Path) -> dict[str, list[str]]:
    """Collect a manual page's Python examples, and those of its commands that need no download."""
    text = page.read_text("utf-8")
    return {
        "commands": re.findall(r"^sociolect (.*(?:sample|replies-styles).*)$", text, re.MULTILINE),
        "programs": re.findall(r"```python\n(.*?)```", text, re.DOTALL),
        "prompts": re.findall(r"^>>> (.*)", text, re.MULTILINE),
    }


def write_answers() -> None:
    """Write `answers.json`, with what the models and files in the current folder give."""
    stored_answers = model_answers("trees", "generator")
    stored_answers["reasons"] = {
        name: explanation_probabilities(Path(name)) for name in ("trees", "window")
    }
    stored_answers["words"] = read_back_tiers_and_sheet()
    Path("answers.json").write_text(json.dumps(stored_answers, indent=1) + "\n")


def write_manual_examples() -> None:
    """Write `manual.json`, with the examples of each page of the manual that has any."""
    examples_by_page = {}
    for page in sorted(DOCS.glob("*.md")):
        page_examples = manual_page_examples(page)
        if any(page_examples.values()):
            examples_by_page[page.stem] = page_examples
    Path("manual.json").write_text(json.dumps(examples_by_page, indent=1) + "\n")


def write_fixtures(target: Path) -> None:
    """Write all of a release's fixtures into a new folder, given by its absolute path."""
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_models()
        write_sheets_and_tiers()
        write_answers()
        write_manual_examples()
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns(*_IGNORED_FILES))


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]).absolute())
