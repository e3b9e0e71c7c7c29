"""`init`: say which tasks a corpus supports, and write a recipe for each."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.terminal import (
    add_reading_options,
    parse_reading,
    print_command,
    reading_flags,
)
from sociolect.corpora.choices import describe_choices
from sociolect.errors import SociolectError, format_tally, printable
from sociolect.starters.recipes import RecipeBuilder, TaskOutcome, mixed_languages, write_recipes
from sociolect.tagging.frequencies import guess_language_pair

_TITLES = {"trees": "Code-switching", "styles": "Styles", "generator": "Generation"}


def run(command: str, options: Sequence[str]) -> None:
    """Write a config for each task that a corpus supports, and print the commands to run next."""
    parser = ArgumentParser(f"sociolect {command}", description="Write recipes for a corpus.")
    parser.add_argument("corpus", metavar="CORPUS", help="a table, a transcript, or a folder")
    add_reading_options(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the folder for the recipes (default: the current one)",
    )
    arguments = parser.parse_args(options)

    builder, outcomes = write_recipes(
        arguments.corpus, arguments.speakers, parse_reading(arguments), arguments.out
    )
    survey = builder.survey
    flags = reading_flags(builder.speakers, builder.reading)
    _print_reading_summary(builder)

    variants = survey.example_variants()
    if variants:
        print("\nA variable: yes, for any words or phrases, with no training. For example:")
        print_command("variable", builder.corpus, "--variants", *variants, *flags)

    languages = mixed_languages(survey)
    if languages:
        language_names = printable(" and ".join(languages))
        print(f"\nDescribing the mixing: yes, for {language_names}, with no training.")
        print_command("describe", builder.corpus, *flags)

    for outcome in outcomes:
        if outcome.task == "trees" and survey.is_untagged:
            _print_tagging_steps(builder, arguments.out)
        else:
            _print_outcome(outcome, builder)

    has_recipe = any(outcome.recipe for outcome in outcomes)
    if not (variants or languages or survey.is_untagged or has_recipe):
        raise SociolectError("the corpus supports no task as it stands, so no recipe was written.")


def _print_reading_summary(builder: RecipeBuilder) -> None:
    """Print a corpus's size, the decisions made in parsing it, and what was skipped."""
    survey = builder.survey
    print(
        f"Read {survey.n_conversations:,} conversations, with {survey.n_utterances:,} utterances."
    )
    choices = +builder.reading.choices  # without the counts that are 0
    if choices:
        print(printable(describe_choices(choices)))
    skipped = +builder.reading.skipped
    if skipped:
        print(printable(f"Skipped: {format_tally(skipped)}."))


def _print_tagging_steps(builder: RecipeBuilder, out: Path) -> None:
    """Print the commands that tag each word's language, and then write training configs."""
    table = out / f"{builder.name}-tags.csv"
    languages = guess_language_pair(builder.survey.sample_of_words())
    flags = reading_flags(builder.speakers, builder.reading)
    print(f"\n{_TITLES['trees']}: first, each word needs a language. These two are a guess:")
    print_command("tag", builder.corpus, "--languages", *languages, "--out", table, *flags)
    if out == Path():
        print_command("init", table)
    else:
        print_command("init", table, "--out", out)


def _print_outcome(outcome: TaskOutcome, builder: RecipeBuilder) -> None:
    """Print whether the corpus supports a task and, if so, the commands that run its config."""
    task, description, recipe = outcome
    if recipe is None:
        print(f"\n{_TITLES[task]}: no; {printable(description)}")
        return
    if task == "switch":  # it follows the trees, as an alternative to them
        print(
            "The stream model ranks switches a little better, but needs a download and much longer:"
        )
        print_command("fit", "--config", recipe)
        return

    print(f"\n{_TITLES[task]}: yes, with {printable(description)}.")
    if task == "styles":
        print_command("styles", "--config", recipe)
        print_command("report", Path("runs/kits", recipe.stem))
    else:
        _print_training_steps(task, recipe, builder)


def _print_training_steps(task: str, recipe: Path, builder: RecipeBuilder) -> None:
    """Print the commands that train from a config file, then test, use and report on the model."""
    recipe_runs = Path("runs", recipe.stem)
    n_earlier_runs = len(list(recipe_runs.glob("version_*")))
    run_folder = recipe_runs / f"version_{n_earlier_runs}"
    print_command("fit", "--config", recipe)
    print_command("test", "--config", run_folder)
    if task == "trees":
        conversation_flag = f"--conversation={min(builder.survey.tagged_conversations)}"
        flags = reading_flags(builder.speakers, builder.reading)
        print_command("explain", run_folder, builder.corpus, conversation_flag, *flags)
    else:
        print_command("generate", run_folder)
    print_command("report", run_folder)
