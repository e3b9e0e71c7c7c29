"""`tag`: tag each word with its language, and write a table of the tags to correct."""

import json
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sociolect.commands.terminal import (
    add_reading_options,
    format_counts,
    parse_reading,
    print_command,
)
from sociolect.corpora.languages import language_counts
from sociolect.corpora.reading import source_files
from sociolect.corpora.word_export import check_word_table_path
from sociolect.errors import printable
from sociolect.tagging.tag import TaggedCorpus, tag

_MAX_CHOICES_SHOWN = 6  # there may be many, as when each person has a tier of her own


def run(command: str, options: Sequence[str]) -> None:
    """Tag a corpus, write the tags to a table or to copies of its files, and print a summary."""
    arguments = _build_parser(command).parse_args(options)
    out = arguments.out
    is_table_name = out.suffix.lower() in (".csv", ".xlsx")
    writes_copies = arguments.format in ("elan", "chat") and not is_table_name
    if not writes_copies:  # so that a bad name is refused before the work is done
        training_files = arguments.learn_from or []
        check_word_table_path(
            out, source_files(arguments.path, arguments.speakers, *training_files)
        )

    corpus = tag(
        arguments.path,
        languages=arguments.languages,
        learn_from=arguments.learn_from,
        speakers=arguments.speakers,
        **parse_reading(arguments).settings(),
    )
    if writes_copies:
        corpus.write_back(out)
    else:
        corpus.save(out)

    if arguments.json:
        _print_json(corpus)
        return
    _print_summary(corpus)
    place = "new tier" if writes_copies else '"language" column'
    print(printable(f"Wrote {out}. Correct its {place} if you like, and go on with:"))
    print_command("init", out)


def _build_parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(f"sociolect {command}", description="Tag each word with its language.")
    parser.add_argument("path", help="a transcript or a table, or a folder of them")
    parser.add_argument(
        "--languages",
        nargs="+",
        required=True,
        metavar="CODE",
        help="two to eight languages, as eng spa",
    )
    parser.add_argument(
        "--learn-from",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="tagged conversations, a word list or a text; cym=PATH names its language",
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="PATH",
        help="a .csv or .xlsx table; with --format elan or chat, a folder for copies of your files",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_options(parser)
    return parser


def _print_json(corpus: TaggedCorpus) -> None:
    """Print a language-tagged corpus's tag counts, and the tagger's sources and scores, as JSON.

    `choices` counts the decisions made automatically in parsing the corpus. `errors_in_doubtful` is
    the estimated share of wrong tags that are flagged for low confidence.
    """
    summary = {
        "tags": _tag_counts(corpus),
        "sources": corpus.sources,
        "scores": corpus.scores,
        "warnings": corpus.warnings,
        "choices": corpus.choices,
        "skipped": corpus.skipped,
        "errors_in_doubtful": corpus.errors_in_doubtful(),
    }
    print(json.dumps(summary, indent=2, ensure_ascii=False))


def _print_summary(corpus: TaggedCorpus) -> None:
    """Print a tagged corpus's counts, and how far its tags can be trusted."""
    sections = {
        "Tagged": corpus.counts(),
        "Words by language tag": _tag_counts(corpus),
        "Choices made in reading": _commonest_choices(corpus.choices),
        "Skipped": corpus.skipped,
    }
    print(format_counts(sections), end="\n\n")
    for sentence in _describe_quality(corpus):
        print(printable(sentence))
    print()


def _tag_counts(corpus: TaggedCorpus) -> dict[str, int]:
    """Count the words with each language tag, from the commonest."""
    return dict(language_counts(corpus.conversations.values()).most_common())


def _commonest_choices(choices: Counter[str]) -> dict[str, int]:
    """Return the counts of the commonest corpus-parsing decisions, and one total for the rest."""
    shown = dict(choices.most_common(_MAX_CHOICES_SHOWN))
    n_hidden = len(choices) - len(shown)
    if n_hidden:
        hidden_total = choices.total() - sum(shown.values())
        shown[f"of {n_hidden:,} more kinds, which sociolect corpus lists"] = hidden_total
    return shown


def _describe_quality(corpus: TaggedCorpus) -> list[str]:
    """Return sentences on the tagger's sources, its scores, and the errors to expect."""
    sentences = [
        f"{language} is known from {' and '.join(sources)}."
        for language, sources in corpus.sources.items()
    ]
    scores = corpus.scores
    if "accuracy" in scores:
        result = f"accuracy {scores['accuracy']:.1%} on {scores['words']:,} words"
        if "switch_f1" in scores:
            result += f", and switch F1 {scores['switch_f1']:.1%}"
            result += f" on {scores['switches']:,} switches"
        sentences.append(f"Cross-validated on {scores['conversations']:,} conversations: {result}.")
    doubtful_share = corpus.errors_in_doubtful()
    if doubtful_share:
        sentences.append(
            f"Expect about {round(doubtful_share, 1):.0%} of the wrong tags among the doubtful "
            "words."
        )
    if corpus.counts()["words tagged by the model"]:
        sentences.append("The new tags are a model's. Report them as model-labelled.")
    return sentences
