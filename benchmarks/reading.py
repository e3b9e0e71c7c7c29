"""Time reading a CHAT corpus and labelling its switches, at its own size and at ten times that.

Usage: python -m benchmarks.reading data/miami/chat
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from sociolect import read_corpus
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.corpora.languages import choose_languages, language_counts


def time_reading_and_labelling(folder: Path) -> float:
    """Return the seconds that it takes to read a corpus and label each of its boundaries."""
    start = perf_counter()
    conversations = read_corpus(folder).conversations.values()
    languages = choose_languages(language_counts(conversations), None, "languages")
    for conversation in conversations:
        boundaries(conversation, languages)
    return perf_counter() - start


def main(folder: Path) -> None:
    """Print the times for the corpus and for ten copies of it, and their ratio."""
    seconds = time_reading_and_labelling(folder)
    with TemporaryDirectory() as scratch:
        for path in folder.glob("*.cha"):
            for number in range(10):
                shutil.copyfile(path, Path(scratch, f"{number}-{path.name}"))
        tenfold_seconds = time_reading_and_labelling(Path(scratch))
    print(
        f"the corpus: {seconds:.2f} s; ten copies: {tenfold_seconds:.2f} s; "
        f"ratio {tenfold_seconds / seconds:.1f}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
