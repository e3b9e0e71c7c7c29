"""`demo`: each job from end to end, on the bundled sample."""

import json
import logging
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill, indent

import torch
from threadpoolctl import threadpool_limits

from sociolect.commands.generate import format_styled_replies
from sociolect.errors import command_line, tensorboard_command
from sociolect.inference.generator import Generator
from sociolect.messages import suppress_logs_up_to
from sociolect.mixing.describe import describe
from sociolect.reports import write_report
from sociolect.results.analysis import Analysis
from sociolect.results.scores import find_score
from sociolect.runs.folder import PHRASES_FILE
from sociolect.style.report import StyleAnalysis
from sociolect.training.fit import fit
from sociolect.training.run import Run
from sociolect.training.styles import analyse_styles
from sociolect.variables.variable import variable

_RECIPE = "configs/codeswitch/sample.yaml"
_MODELS = {"baseline": None, "prompted": "list"}
_NO_BARS = {"trainer.enable_progress_bar": False, "trainer.enable_model_summary": False}
_POST, _STRENGTH = "I saw the keys", 3
_SCORES = [find_score(key, "switch") for key in ("accuracy", "precision", "recall", "f1")]


def run(command: str, options: Sequence[str]) -> None:
    """Describe and predict mixing; study a variable; label acts; find and generate styles."""
    parser = ArgumentParser(f"sociolect {command}", description="Train and test on the sample.")
    parser.add_argument("--out", type=Path, default=Path("runs/demo"), metavar="DIR")
    out = parser.parse_args(options).out

    with _tiny_jobs():
        print("1/8 Describing the mixing in the made-up sample", flush=True)
        mixing = describe("sample/chat", "sample/speakers.csv", out=out / "mixing")
        runs, tested = {}, {}
        for step, (name, prompt) in enumerate(_MODELS.items(), start=2):
            print(f"{step}/8 Training and testing the {name} switch model", flush=True)
            settings = {"data.prompt": prompt, "trainer.default_root_dir": out / name}
            runs[name] = fit(_RECIPE, settings, _NO_BARS)
            tested[name] = runs[name].test()
        print("4/8 Studying “um” and “uh” in made-up talk", flush=True)
        fillers = variable("sample/fillers.csv", variants=["um", "uh"], out=out / "variable")
        print("5/8 Training and testing a model of made-up dialogue acts", flush=True)
        given: dict[str, object] = {"trainer.default_root_dir": out / "labels"}
        acts = fit("configs/labels/sample.yaml", given, _NO_BARS)
        labelled_acts = acts.test()
        print("6/8 Analysing the styles of made-up replies", flush=True)
        kit = analyse_styles("configs/style/sample.yaml", {"out": out / "styles"})
        print("7/8 Training and testing a generator", flush=True)
        given = {"data.kit": kit, "trainer.default_root_dir": out / "generator"}
        generator = fit("configs/generator/sample.yaml", given, _NO_BARS)
        generator.test()
        print("8/8 Writing the reports", flush=True)
        folders = (
            out / "mixing",
            runs["prompted"].folder,
            out / "variable",
            acts.folder,
            kit.folder,
            generator.folder,
        )
        reports, replies = list(map(write_report, folders)), _replies(generator)

    print("\nWho mixes languages, in the made-up sample?\n")
    print(_summary(mixing))
    print("\nDoes a switch follow this word? Test conversations of the made-up sample, in %:\n")
    print(" " * 10 + "".join(f"{score.title:>11}" for score in _SCORES))
    for name, scores in tested.items():
        print(f"{name:>10}" + "".join(f"{100 * scores[score.key]:11.1f}" for score in _SCORES))
    print(
        "\nThe sample's speakers switch as their answers say. Only the prompted model reads those."
    )
    print(_example(runs["prompted"]))
    print("\nWho says “um”, and who “uh”? These made-up people match their partner's habit.\n")
    print(_summary(fillers))
    print(
        "\nWhich dialogue act is this utterance? On made-up people that it has never heard, the "
        f"model\nis right {labelled_acts['accuracy']:.0%} of the time, and one that counts words "
        f"{labelled_acts['linear_accuracy']:.0%}."
    )
    print(_styles(kit))
    print("\nScores, predictions, phrases and the style kit are in:")
    for folder in (*(own.folder for own in (*runs.values(), acts)), kit.folder, generator.folder):
        print(f"  {folder}")
    print(f"See curves and examples:\n  {tensorboard_command(out)}")
    print(replies)
    print("\nOpen a report in a browser:")
    for report in reports:
        print(f"  {report}")


@contextmanager
def _tiny_jobs() -> Iterator[None]:
    """Hide all but warnings, and use one thread: more would only fight over such small models."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), suppress_logs_up_to(logging.INFO):
            yield
    finally:
        torch.set_num_threads(threads)


def _summary(analysis: Analysis) -> str:
    """Lay out the lines of a summary, and any warnings."""
    texts = [*analysis.summary.lines, *(f"Warning: {warning}" for warning in analysis.warnings)]
    return "\n".join(
        fill(text, 98, initial_indent="  - ", subsequent_indent="    ") for text in texts
    )


def _styles(kit: StyleAnalysis) -> str:
    """The four-way score, and each style's top pivot."""
    pivots, f1 = kit.pivots("4-way"), kit.results.f1["4-way"]["fasttext"]
    lines = [
        f"\nWho speaks to whom? Four-way macro F1 on made-up replies is {100 * f1:.1f}%.",
        "One word was planted in each style. The top pivot words found are:\n",
        *(
            f"  {style.description:>14}: {pivot.word}"
            for style in kit.schemes["4-way"]
            for pivot in pivots[style.code][:1]
        ),
        f"\n{kit.finding}",
    ]
    return "\n".join(lines)


def _replies(fitted: Run) -> str:
    options = ("--post", _POST, f"--strength={_STRENGTH}")
    replies = Generator(fitted.folder, strength=_STRENGTH).reply(_POST)
    return (
        "\nOne post answered in four styles, exaggerated to make the planted words likelier:\n"
        f"  {command_line('sociolect', 'generate', fitted.folder, *options)}\n\n"
        + indent(format_styled_replies(replies), "  ")
    )


def _example(fitted: Run) -> str:
    """The likeliest switch after an utterance's first two words."""
    with (fitted.folder / PHRASES_FILE).open(encoding="utf-8") as file:
        record = max(map(json.loads, file), key=lambda r: (r["words"] == 2, r["probability"]))
    return (
        f"For example:\n\n  {record['prompt']}\n  {record['dialogue']} …\n"
        f"  Chance that the next word switches: {record['probability']:.0%}"
    )
