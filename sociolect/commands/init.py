"""`init`: say which tasks a corpus supports, and write a recipe for each."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.terminal import add_reading_options, options_of, reading_of
from sociolect.errors import SociolectError, command_line, printable, tally
from sociolect.starters.recipes import Starter, mixed_languages, write_recipes
from sociolect.tagging.frequencies import likeliest_pair

_NETWORK = "The stream model ranks switches a little better, but needs a download and much longer:"
_TITLES = {"trees": "Code-switching", "styles": "Styles", "generator": "Generation"}


def run(command: str, options: Sequence[str]) -> None:
    """Write the recipes, and print the commands that come next."""
    parser = ArgumentParser(f"sociolect {command}", description="Write recipes for a corpus.")
    parser.add_argument("corpus", metavar="CORPUS", help="a table, a transcript, or a folder")
    add_reading_options(parser)
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="for the recipes")
    given = parser.parse_args(options)

    starter, offers = write_recipes(given.corpus, given.speakers, reading_of(given), given.out)
    survey = starter.survey
    print(f"Read {survey.conversations:,} conversations, with {survey.utterances:,} utterances.")
    if choices := +starter.reading.choices:
        print(printable(f"Taken: {tally(choices, 4)}."))
    if skipped := +starter.reading.skipped:
        print(printable(f"Skipped: {tally(skipped)}."))
    options = options_of(starter.speakers, starter.reading)
    if variants := survey.some_variants():
        print("\nA variable: yes, for any words or phrases, with no training. For example:")
        example = ["variable", starter.corpus, "--variants", *variants, *options]
        print(f"  {command_line('sociolect', *example)}")
    if languages := mixed_languages(survey):
        about = f"yes, for {' and '.join(languages)}, with no training."
        print("", printable(f"Describing the mixing: {about}"), sep="\n")
        print(f"  {command_line('sociolect', 'describe', starter.corpus, *options)}")
    for task, about, recipe in offers:
        if task == "trees" and survey.untagged:
            _offer_tags(starter, given.out)
            continue
        if task == "switch" and recipe:
            print(f"{_NETWORK}\n  {command_line('sociolect', 'fit', '--config', recipe)}")
            continue
        answer = f"yes, with {about}." if recipe else f"no; {about}"
        print("", printable(f"{_TITLES[task]}: {answer}"), sep="\n")
        for arguments in _steps(task, recipe, starter) if recipe else ():
            print(f"  {command_line('sociolect', *arguments)}")
    if not (variants or languages or survey.untagged or any(offer.recipe for offer in offers)):
        raise SociolectError("the corpus supports no task as it stands, so no recipe was written.")


def _offer_tags(starter: Starter, out: Path) -> None:
    table = out / f"{starter.name}-tags.csv"
    tag = ["tag", starter.corpus, "--languages", *likeliest_pair(starter.survey.bare_words())]
    options = options_of(starter.speakers, starter.reading)
    print(f"\n{_TITLES['trees']}: first, each word needs a language. These two are a guess:")
    print(f"  {command_line('sociolect', *tag, '--out', table, *options)}")
    elsewhere = [] if out == Path() else ["--out", str(out)]
    print(f"  {command_line('sociolect', 'init', table, *elsewhere)}")


def _steps(task: str, recipe: Path, starter: Starter) -> list[list[str | Path]]:
    if task == "styles":
        return [["styles", "--config", recipe], ["report", Path("runs/kits", recipe.stem)]]
    root = Path("runs", recipe.stem)
    run = root / f"version_{len(list(root.glob('version_*')))}"
    use: list[str | Path] = ["generate", run]
    if task == "trees":
        use = ["explain", run, starter.corpus, f"--conversation={min(starter.survey.tagged)}"]
        use += options_of(starter.speakers, starter.reading)
    return [["fit", "--config", recipe], ["test", "--config", run], use, ["report", run]]
