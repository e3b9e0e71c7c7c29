"""`tag`: give each word a language, and write a table of them to correct."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.terminal import add_reading_options, as_text, reading_of
from sociolect.corpora.languages import language_counts
from sociolect.corpora.reading import files_read
from sociolect.corpora.word_table import check_table
from sociolect.errors import command_line, printable
from sociolect.tagging.tag import TaggedCorpus, tag

_SHOWN = 6  # of the reader's choices


def run(command: str, options: Sequence[str]) -> None:
    """Tag a corpus, write the table, and print what was done."""
    parser = ArgumentParser(f"sociolect {command}", description="Give each word a language.")
    parser.add_argument("path", help="a transcript or a table, or a folder of them")
    parser.add_argument(
        "--languages", nargs="+", required=True, metavar="CODE", help="two or more, as eng spa"
    )
    parser.add_argument(
        "--learn-from",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="tagged conversations, a word list or a text; cym=PATH names its language",
    )
    about = "a .csv or .xlsx table; with --format elan or chat, a folder for copies of your files"
    parser.add_argument("--out", type=Path, required=True, metavar="PATH", help=about)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_options(parser)
    given = parser.parse_args(options)

    copies = given.format in ("elan", "chat") and given.out.suffix.lower() not in (".csv", ".xlsx")
    if not copies:
        check_table(given.out, files_read(given.path, given.speakers, *given.learn_from or ()))
    settings = reading_of(given).settings()
    corpus = tag(given.path, given.languages, given.learn_from, given.speakers, **settings)
    (corpus.write_back if copies else corpus.save)(given.out)
    tags = dict(language_counts(corpus.conversations.values()).most_common())
    if given.json:
        names = ("sources", "scores", "warnings", "choices", "skipped")
        summary = {"tags": tags, **{name: getattr(corpus, name) for name in names}}
        summary["errors_in_doubtful"] = corpus.errors_in_doubtful()
        print(json.dumps(summary, indent=2, ensure_ascii=False))
        return
    counts = {"Tagged": corpus.counts(), "Words by language tag": tags}
    taken = dict(corpus.choices.most_common(_SHOWN))
    if others := len(corpus.choices) - len(taken):  # as where each person has a tier of her own
        rest = corpus.choices.total() - sum(taken.values())
        taken[f"of {others:,} more kinds, which sociolect corpus lists"] = rest
    print(as_text(counts | {"Taken": taken, "Skipped": corpus.skipped}), end="\n\n")
    print(*map(printable, _findings(corpus)), sep="\n", end="\n\n")
    place = "new tier" if copies else "language column"
    print(printable(f"Wrote {given.out}. Correct its {place} if you like, and go on with:"))
    print(f"  {command_line('sociolect', 'init', given.out)}")


def _findings(corpus: TaggedCorpus) -> list[str]:
    lines = [f"{name} is known from {' and '.join(own)}." for name, own in corpus.sources.items()]
    if "accuracy" in (scores := corpus.scores):
        found = f"accuracy {scores['accuracy']:.1%} on {scores['words']:,} words"
        if "switch_f1" in scores:
            found += f", and switch F1 {scores['switch_f1']:.1%} on {scores['switches']:,} switches"
        lines.append(f"Cross-validated on {scores['conversations']:,} conversations: {found}.")
    if share := corpus.errors_in_doubtful():
        lines.append(
            f"Expect about {round(share, 1):.0%} of the wrong tags among the doubtful words."
        )
    if corpus.counts()["words tagged by the model"]:
        lines.append("The new tags are a model's. Report them as model-labelled.")
    return lines
