"""`init`: say which tasks a corpus supports, and write a recipe for each."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.options import add_reading_options, reading_of
from sociolect.corpora.files import UTF8
from sociolect.errors import SociolectError, printable, tally
from sociolect.hints import command_line
from sociolect.starters.recipes import Starter
from sociolect.workflows.starters import write_recipes

_TITLES = {"switch": "Code-switching", "styles": "Styles", "generator": "Generation"}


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
    if skipped := +starter.reading.skipped:
        print(printable(f"Skipped: {tally(skipped)}."))
    for task, about, recipe in offers:
        answer = f"yes, with {about}." if recipe else f"no; {about}"
        print("", printable(f"{_TITLES[task]}: {answer}"), sep="\n")
        for arguments in _steps(task, recipe, starter) if recipe else ():
            print(f"  {command_line('sociolect', *arguments)}")
    if not any(offer.recipe for offer in offers):
        raise SociolectError("the corpus supports no task as it stands, so no recipe was written.")


def _steps(task: str, recipe: Path, starter: Starter) -> list[list[str | Path]]:
    if task == "styles":
        return [["styles", "--config", recipe], ["report", Path("runs/kits", recipe.stem)]]
    root = Path("runs", recipe.stem)
    run = root / f"version_{len(list(root.glob('version_*')))}"
    use: list[str | Path] = ["generate", run]
    if task == "switch":
        use = ["explain", run, starter.corpus, f"--conversation={min(starter.survey.tagged)}"]
        use += [f"--speakers={starter.speakers}"] if starter.speakers else []
        use += [f"--encoding={starter.reading.encoding}"] * (starter.reading.encoding != UTF8)
        use += [f"--format={starter.reading.format}"] if starter.reading.format else []
        if columns := starter.reading.columns:
            use += ["--columns", *map("=".join, columns.items())]
    return [["fit", "--config", recipe], ["test", "--config", run], use, ["report", run]]
