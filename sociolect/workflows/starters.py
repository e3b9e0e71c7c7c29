"""Find the tasks that a corpus supports, and write a recipe for each."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.files import Reading, corpus_name
from sociolect.corpora.reading import stream_corpus
from sociolect.errors import SociolectError
from sociolect.starters.recipes import Starter
from sociolect.starters.survey import Survey
from sociolect.variation.coverage import languages_of
from sociolect.workflows.messages import nothing_up_to


class Offer(NamedTuple):
    """A task, with what it would work on and its recipe's file; or with why there is no recipe."""

    task: str
    about: str
    recipe: Path | None


def write_recipes(
    corpus: str, speakers: str | None, reading: Reading, out: Path
) -> tuple[Starter, list[Offer]]:
    """Try each task on a corpus. Returns what was learnt of the corpus, and each task's outcome."""
    survey = Survey(stream_corpus(corpus, speakers, reading))
    corpus, speakers = _whole(corpus), speakers and _whole(speakers)
    if isinstance(reading.conversations, str):
        reading = replace(reading, conversations=_whole(reading.conversations))
    starter = Starter(corpus_name(Path(corpus)), corpus, speakers, reading, survey)
    with nothing_up_to(logging.WARNING):  # about settings that are only tried
        tried = dict(_tasks(starter))
    return starter, [
        Offer(task, str(found), None)
        if isinstance(found, SociolectError)
        else Offer(task, found[0], _write(out, f"{starter.name}-{task}", found[1]))
        for task, found in tried.items()
    ]


def mixed_languages(survey: Survey) -> list[str]:
    """The languages that `describe` would take, or none if the corpus lacks two."""
    try:
        return languages_of(survey.tagged.values(), None)
    except SociolectError:
        return []


def _tasks(starter: Starter) -> Iterator[tuple[str, tuple[str, str] | SociolectError]]:
    """Each task's summary and recipe, or why there is none."""
    try:
        about, trees, stream = starter.switch()
        yield "trees", (about, trees)
        yield "switch", (about, stream)
    except SociolectError as error:
        yield "trees", error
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


def _write(folder: Path, name: str, recipe: str) -> Path:
    """Write a recipe. One of that name that differs, and may have been edited, is left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / (f"{name}-{n}.yaml" if n > 1 else f"{name}.yaml") for n in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == recipe.encode())
    path.write_bytes(recipe.encode())
    return path
