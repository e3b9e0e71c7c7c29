"""`demo`: run each job on the bundled sample, and print one screen of results."""

import logging
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill
from typing import NamedTuple

import torch
from threadpoolctl import threadpool_limits

from sociolect.commands.terminal import print_warnings
from sociolect.errors import tensorboard_command
from sociolect.inference.generator import Generator
from sociolect.messages import suppress_logs_up_to
from sociolect.mixing.describe import describe
from sociolect.reports import write_report
from sociolect.training.fit import fit
from sociolect.training.styles import analyse_styles
from sociolect.variables.variable import variable

_LINE_WIDTH = 100
_NO_PROGRESS_BARS = {"trainer.enable_progress_bar": False, "trainer.enable_model_summary": False}
_POST = "I saw the keys"
_STYLE = "mf"  # woman to man
_STRENGTH = 3  # exaggerates the style, so that its planted word is likely to appear


class _JobResult(NamedTuple):
    """The result of one step of the demo: a sentence, the output folder, and any warnings."""

    sentence: str
    folder: Path
    warnings: Sequence[str]


def run(command: str, options: Sequence[str]) -> None:
    """Run `sociolect demo`, which tries each analysis and model on the bundled sample data.

    It prints one result for each, and lists their HTML reports.
    """
    parser = ArgumentParser(f"sociolect {command}", description="Train and test on the sample.")
    parser.add_argument("--out", type=Path, default=Path("runs/demo"), metavar="DIR")
    out = parser.parse_args(options).out

    jobs = {
        "Language mixing (describe)": _describe_mixing,
        "Predicting a switch of language (fit, test)": _predict_switches,
        "A linguistic variable, “um” or “uh” (variable)": _study_fillers,
        "Predicting a dialogue act (fit, test)": _predict_dialogue_acts,
        "Styles of reply, by the gender of speaker and listener (styles)": _find_styles,
        "Generating a reply in a style (fit, test, generate)": _generate_replies,
    }
    print("Running each job on a small, made-up sample.\n")
    reports = []
    with _quiet_on_one_thread():
        for number, (title, job) in enumerate(jobs.items(), start=1):
            print(f"{number}/{len(jobs)} {title}", flush=True)
            result = job(out)
            reports.append(write_report(result.folder))
            print(
                fill(result.sentence, _LINE_WIDTH, initial_indent="    ", subsequent_indent="    ")
            )
            print_warnings(result.warnings)

    print(f"\nSee the training curves: {tensorboard_command(out)}")
    print("Open a report in a browser:")
    for report in reports:
        print(f"    {report}")


@contextmanager
def _quiet_on_one_thread() -> Iterator[None]:
    """Log only warnings, and use one thread, because more would only slow such small models."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1), suppress_logs_up_to(logging.INFO):
            yield
    finally:
        torch.set_num_threads(n_threads)


def _describe_mixing(out: Path) -> _JobResult:
    """Measure how much the sample's speakers mix English and Spanish."""
    folder = out / "mixing"
    # Those who answer "never" really never mix, and no regression can estimate such an effect.
    mixing = describe("sample/chat", "sample/speakers.csv", where='switches != "never"', out=folder)
    totals = mixing.metrics
    sentence = (
        f"Of the speakers, {totals['speakers']} report switching. They mix languages in "
        f"{totals['share_mixed']:.1%} of their {totals['utterances']:,} utterances."
    )
    return _JobResult(sentence, folder, mixing.warnings)


def _predict_switches(out: Path) -> _JobResult:
    """Train and test two code-switch predictors, with and without a description of the speakers."""
    scores = {}
    for name, prompt in (("baseline", None), ("prompted", "list")):
        overrides = {"data.prompt": prompt, "trainer.default_root_dir": out / name}
        scores[name] = fit("configs/codeswitch/sample.yaml", overrides, _NO_PROGRESS_BARS).test()
    baseline = scores["baseline"]
    prompted = scores["prompted"]
    sentence = (
        f"A model that reads a prompt about the speakers has an F1 of {prompted['f1']:.3f}, and "
        f"one without has {baseline['f1']:.3f}."
    )
    return _JobResult(sentence, prompted.run.folder, [*baseline.warnings, *prompted.warnings])


def _study_fillers(out: Path) -> _JobResult:
    """Run the demo's regression of which speakers say "um" and which say "uh"."""
    folder = out / "variable"
    fillers = variable("sample/fillers.csv", variants=["um", "uh"], out=folder)
    _corpus_size, first_effect, *_ = fillers.summary.lines
    return _JobResult(first_effect, folder, fillers.warnings)


def _predict_dialogue_acts(out: Path) -> _JobResult:
    """Train and test a model that labels each utterance with its dialogue act."""
    overrides = {"trainer.default_root_dir": out / "labels"}
    scores = fit("configs/labels/sample.yaml", overrides, _NO_PROGRESS_BARS).test()
    sentence = (
        f"On new speakers, the model's accuracy is {scores['accuracy']:.0%}, and that of a "
        f"word-count baseline {scores['linear_accuracy']:.0%}."
    )
    return _JobResult(sentence, scores.run.folder, scores.warnings)


def _find_styles(out: Path) -> _JobResult:
    """Run the demo's analysis of reply styles, and report the word that best marks each style.

    The four styles are the combinations of the speaker's and the listener's gender. It writes a
    style kit: a folder of trained style classifiers and style-marking (pivot) words.
    """
    kit = analyse_styles("configs/style/sample.yaml", {"out": out / "styles"})
    top_words = [f"“{pivots[0].word}”" for pivots in kit.pivots("4-way").values() if pivots]
    sentence = f"The words that best mark the four styles are {', '.join(top_words)}."
    return _JobResult(sentence, kit.folder, kit.warnings)


def _generate_replies(out: Path) -> _JobResult:
    """Train and test the demo's reply generator, and generate a reply to one message.

    It uses the style classifiers and style-marking words that `_find_styles` saved.
    """
    overrides = {"data.kit": out / "styles", "trainer.default_root_dir": out / "generator"}
    generator = fit("configs/generator/sample.yaml", overrides, _NO_PROGRESS_BARS)
    scores = generator.test()
    replies = Generator(generator.folder, strength=_STRENGTH).reply(_POST)
    style = next(style for style in replies if style.code == _STYLE)
    sentence = f"“{_POST}” is answered, {style.description}, with “{replies[style]}”."
    return _JobResult(sentence, generator.folder, scores.warnings)
