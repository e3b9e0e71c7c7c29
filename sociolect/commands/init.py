"""`init`: say which tasks a corpus supports, and write a recipe for each."""

import logging
import re
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from sociolect.commands.hints import command_line
from sociolect.commands.options import add_reading_options, reading_of
from sociolect.corpora.files import UTF8, stem
from sociolect.corpora.reading import stream_corpus
from sociolect.errors import SociolectError, printable, tally
from sociolect.starters.recipes import Starter
from sociolect.starters.survey import Survey

_TITLES = {"switch": "Code-switching", "styles": "Styles", "generator": "Generation"}


def run(command: str, options: Sequence[str]) -> None:
    """Write the recipes, and print the commands that come next."""
    parser = ArgumentParser(f"sociolect {command}", description="Write recipes for a corpus.")
    parser.add_argument("corpus", metavar="CORPUS", help="a table, a transcript, or a folder")
    add_reading_options(parser)
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="for the recipes")
    given = parser.parse_args(options)

    reading = reading_of(given)
    survey = Survey(stream_corpus(given.corpus, given.speakers, reading))
    print(f"Read {survey.conversations:,} conversations, with {survey.utterances:,} utterances.")
    if skipped := +reading.skipped:
        print(printable(f"Skipped: {tally(skipped)}."))
    corpus, speakers = _whole(given.corpus), given.speakers and _whole(given.speakers)
    starter = Starter(_name(Path(corpus)), corpus, speakers, reading, survey)
    logging.disable(logging.WARNING)  # about settings that are only tried
    try:
        tasks = dict(_tasks(starter))
    finally:
        logging.disable(logging.NOTSET)

    for task, found in tasks.items():
        if isinstance(found, SociolectError):
            print("", printable(f"{_TITLES[task]}: no; {found}"), sep="\n")
            continue
        recipe = _write(given.out, f"{starter.name}-{task}", found[1])
        print("", printable(f"{_TITLES[task]}: yes, with {found[0]}."), sep="\n")
        for arguments in _steps(task, recipe, starter):
            print(f"  {command_line('sociolect', *arguments)}")
    if all(isinstance(found, SociolectError) for found in tasks.values()):
        raise SociolectError("the corpus supports no task as it stands, so no recipe was written.")


def _tasks(starter: Starter) -> Iterator[tuple[str, tuple[str, str] | SociolectError]]:
    """Each task's summary and recipe, or why there is none."""
    try:
        yield "switch", starter.switch()
    except SociolectError as error:
        yield "switch", error
    task = "styles"
    try:
        pairs = starter.pairs()
        yield task, starter.styles(*pairs)
        task = "generator"
        yield task, starter.generator(*pairs)
    except SociolectError as error:
        yield task, error


def _whole(name: str) -> str:
    """A path that holds from any folder. A packaged one does already."""
    path = Path(name).expanduser()
    return str(path.absolute()) if path.exists() else name


def _name(corpus: Path) -> str:
    corpus = corpus.resolve()
    own = corpus.parent.name if stem(corpus).lower() in ("chat", "utterances") else stem(corpus)
    return re.sub(r"\W+", "-", own.lower()).strip("-") or "corpus"


def _write(folder: Path, name: str, recipe: str) -> Path:
    """A recipe that differs, and may have been edited, is left as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / (f"{name}-{n}.yaml" if n > 1 else f"{name}.yaml") for n in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == recipe.encode())
    path.write_bytes(recipe.encode())
    return path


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
        if columns := starter.reading.columns:
            use += ["--columns", *map("=".join, columns.items())]
    return [["fit", "--config", recipe], ["test", "--config", run], use, ["report", run]]
