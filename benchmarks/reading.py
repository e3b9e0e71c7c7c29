"""Time reading and labelling a CHAT corpus, and ten copies of it.

Usage: python benchmarks/reading.py data/miami/chat
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from sociolect import read_corpus
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.corpora.languages import choose_languages, language_counts


def seconds_to_label(folder: Path) -> float:
    """Read a corpus and find every boundary."""
    start = perf_counter()
    conversations = read_corpus(folder).conversations.values()
    languages = choose_languages(language_counts(conversations), None, "languages")
    for conversation in conversations:
        boundaries(conversation, languages)
    return perf_counter() - start


def main(folder: Path) -> None:
    """Print both times, and their ratio."""
    once = seconds_to_label(folder)
    with TemporaryDirectory() as copies:
        for file in folder.glob("*.cha"):
            for copy in range(10):
                shutil.copyfile(file, Path(copies, f"{copy}-{file.name}"))
        tenfold = seconds_to_label(Path(copies))
    print(f"the corpus: {once:.2f} s; ten copies: {tenfold:.2f} s; ratio {tenfold / once:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
