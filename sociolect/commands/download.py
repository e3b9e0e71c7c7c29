"""`download`: fetch a public corpus into the data folder."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from sociolect.corpora.downloads import PUBLIC_CORPORA, data_folder, download


def run(command: str, options: Sequence[str]) -> None:
    """Fetch a corpus, and show its licence and citation."""
    parser = ArgumentParser(f"sociolect {command}", description="Fetch a public corpus.")
    parser.add_argument("name", choices=PUBLIC_CORPORA, help="the corpus to fetch")
    parser.add_argument(
        "--to",
        type=Path,
        default=data_folder(),
        metavar="DIR",
        help="the data folder (default: $SOCIOLECT_DATA, or data)",
    )
    parser.add_argument(
        "--mirror", metavar="URL", help="a host to fetch from, in place of the original"
    )
    arguments = parser.parse_args(options)

    source = PUBLIC_CORPORA[arguments.name]
    folder = download(arguments.name, arguments.to, arguments.mirror)
    print(f"{source.file_count} files are in {folder}")
    print(f"Source:  {source.host}/{source.repository} at {source.commit}")
    print(f"Licence: {source.licence}")
    print(f"Cite:    {source.citation}")
