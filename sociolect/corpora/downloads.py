"""Download public corpora from their makers' repositories, and convert Switchboard to tables."""

import csv
import gzip
import io
import logging
import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from sociolect.corpora.tables import Row, write_table
from sociolect.errors import SociolectError
from sociolect.outputs import scratch_folder

log = logging.getLogger(__name__)

_GITHUB = "https://github.com"
_HUGGING_FACE = "https://huggingface.co"
# The column of Switchboard's metadata that holds each side's caller id.
_CALLER_COLUMNS = {"A": "from_caller", "B": "to_caller"}
# Our name for each attribute of a caller, and its name in that metadata.
_CALLER_ATTRIBUTES = {"gender": "sex", "birth_year": "birth_year", "dialect_area": "dialect_area"}
_CPED_FILES = ("train_split.csv", "valid_split.csv", "test_split.csv")
_PERSONALDIALOG_FILES = ("dialogues_train.jsonl.gz", "dev_random.jsonl.gz", "test_random.jsonl.gz")


def clean_switchboard(text: str) -> str:
    """Remove the transcribers' notes and the disfluency markup, and keep the words."""
    text = re.sub(r"<+[^>]*>+", " ", text).partition("*")[0]
    text = re.sub(r"\{[A-Z]\b|[\[\]{}+#/()]", " ", text)
    text = " ".join(token for token in text.split() if token.strip("-"))
    return re.sub(r" (?=[,.?!])", "", text).strip(", ")


def convert_switchboard(archive_path: Path, folder: Path) -> int:
    """Convert `swda.zip` to `utterances.csv.gz`, `speakers.csv` and `conversations.csv`.

    Returns:
        How many rows were dropped because they had no letter.
    """
    speaker_rows = {}
    conversation_rows = {}
    dropped_count = 0
    with (
        ZipFile(archive_path) as archive,
        gzip.open(folder / "utterances.csv.gz", "wt", encoding="utf-8", newline="") as table,
    ):
        calls = {row["conversation_no"]: row for row in _csv_rows(archive, "swda-metadata.csv")}
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(("conversation", "speaker", "text", "act"))
        for row in _csv_rows(archive, ".utt.csv"):
            call_id = row["conversation_no"]
            call = calls[call_id]
            caller_column = _CALLER_COLUMNS[row["caller"]]
            speaker = call[caller_column]
            attributes = [call[f"{caller_column}_{name}"] for name in _CALLER_ATTRIBUTES.values()]
            speaker_rows[speaker] = [speaker, *attributes]
            conversation_rows[call_id] = [call_id, *_topic_and_date(call)]
            text = clean_switchboard(row["text"])
            if re.search("[A-Za-z]", text):
                writer.writerow((call_id, speaker, text, row["act_tag"]))
            else:
                dropped_count += 1
    if not speaker_rows:
        raise ValueError("the archive holds no call")
    write_table(
        folder / "speakers.csv", ("speaker", *_CALLER_ATTRIBUTES), sorted(speaker_rows.values())
    )
    write_table(
        folder / "conversations.csv",
        ("conversation", "topic", "date"),
        sorted(conversation_rows.values()),
    )
    return dropped_count


def _topic_and_date(call: Row) -> tuple[str, str]:
    """Return the topic that a Switchboard call was assigned, and its date in ISO form."""
    topic = call.get("topic_description", "").strip().lower()
    date = re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"19\1-\2-\3", call.get("talk_day", ""))
    return topic, date


def _csv_rows(archive: ZipFile, name_ending: str) -> Iterator[Row]:
    """Yield the rows of each CSV file in an archive whose name has this ending."""
    for name in sorted(archive.namelist()):
        if name.endswith(name_ending) and not Path(name).name.startswith("."):
            with archive.open(name) as file:
                yield from csv.DictReader(io.TextIOWrapper(file, "utf-8", newline=""))


@dataclass(frozen=True)
class PublicCorpus:
    """Where a public corpus comes from, how to fetch it, and how to credit it.

    Attributes:
        host: The address of the site that holds its repository.
        repository: The repository's name there.
        commit: The version to fetch.
        fetch: Takes this corpus, a host and a folder, and fills the folder. It may leave other
            files beside the folder.
        folder: Where that folder goes in the data folder.
        file_count: How many files it holds, at the least.
        licence: The makers' terms.
        citation: The work to cite.
    """

    host: str
    repository: str
    commit: str
    fetch: Callable[["PublicCorpus", str, Path], None]
    folder: str
    file_count: int
    licence: str
    citation: str


def _download_file(url: str, path: Path) -> Path:
    import pooch  # slow to import, and every corpus reader imports this module

    pooch.get_logger().setLevel("WARNING")
    saved = pooch.retrieve(
        url, known_hash=None, fname=path.name, path=path.parent, progressbar=True
    )
    return Path(saved)


def _fetch_bangor(corpus: PublicCorpus, host: str, folder: Path) -> None:
    """Download a Bangor corpus's repository, and unpack the CHAT files of its `beta` folder."""
    url = f"{host}/{corpus.repository}/archive/{corpus.commit}.zip"
    with ZipFile(_download_file(url, folder.parent / "corpus.zip")) as archive:
        for member in archive.namelist():
            path = PurePosixPath(member)
            if path.parts[1:-1] == ("beta",) and path.suffix == ".cha":
                (folder / Path(path.name).name).write_bytes(archive.read(member))


def _fetch_switchboard(corpus: PublicCorpus, host: str, folder: Path) -> None:
    url = f"{host}/{corpus.repository}/raw/{corpus.commit}/swda.zip"
    archive_path = _download_file(url, folder.parent / "swda.zip")
    dropped_count = convert_switchboard(archive_path, folder)
    log.info(f"Left out {dropped_count:,} rows without a letter, such as laughter.")


def _fetch_cped(corpus: PublicCorpus, host: str, folder: Path) -> None:
    for name in _CPED_FILES:
        url = f"{host}/{corpus.repository}/raw/{corpus.commit}/data/CPED/{name}"
        _download_file(url, folder / name)


def _fetch_personaldialog(corpus: PublicCorpus, host: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    for name in _PERSONALDIALOG_FILES:
        saved = hf_hub_download(
            corpus.repository,
            name,
            repo_type="dataset",
            revision=corpus.commit,
            local_dir=folder.parent,
            endpoint=None if host == _HUGGING_FACE else host,
            token=False,  # the files are public, and a mirror has no use for the user's token
        )
        Path(saved).replace(folder / name)


_BANGOR_CITATION = (
    "Deuchar, Davies, Herring, Parafita Couto and Carter (2014), Building bilingual corpora."
)
PUBLIC_CORPORA = {
    "miami": PublicCorpus(
        host=_GITHUB,
        repository="donnekgit/miami",
        commit="155cbd257afd2b842e35d0a2c010d9cf5f71b729",
        fetch=_fetch_bangor,
        folder="miami/chat",
        file_count=56,
        licence="GPLv3+",
        citation=_BANGOR_CITATION,
    ),
    "siarad": PublicCorpus(
        host=_GITHUB,
        repository="donnekgit/siarad2",
        commit="5a73f1e203c0fd88619cea2ef7a10a0abebdd62c",
        fetch=_fetch_bangor,
        folder="siarad/chat",
        file_count=69,
        licence="GPLv3+",
        citation=_BANGOR_CITATION,
    ),
    "personaldialog": PublicCorpus(
        host=_HUGGING_FACE,
        repository="silver/personal_dialog",
        commit="main",
        fetch=_fetch_personaldialog,
        folder="personaldialog",
        file_count=len(_PERSONALDIALOG_FILES),
        licence="Research use",
        citation="Zheng et al. (2019), Personalized dialogue generation with diversified traits.",
    ),
    "switchboard": PublicCorpus(
        host=_GITHUB,
        repository="cgpotts/swda",
        commit="3baa1fe49ebfa0fdb340eb6f69ee770836901cd9",
        fetch=_fetch_switchboard,
        folder="switchboard",
        file_count=2,
        licence="CC BY-NC-SA 3.0",
        citation=(
            "Godfrey et al. (1992) for Switchboard; Jurafsky et al. (1997) for its dialog act "
            "corpus."
        ),
    ),
    "cped": PublicCorpus(
        host=_GITHUB,
        repository="scutcyr/CPED",
        commit="1e4b81c28a123f22387e06664f37e5dc9322380f",
        fetch=_fetch_cped,
        folder="cped",
        file_count=len(_CPED_FILES),
        licence="Apache-2.0",
        citation="Chen et al. (2022), CPED, a Chinese personalized and emotional dialogue dataset.",
    ),
}


def data_folder() -> Path:
    """Return the folder where experiment configs look for corpora: `$SOCIOLECT_DATA` or `data`."""
    return Path(os.environ.get("SOCIOLECT_DATA", "data"))


def download_hint(path: Path) -> str:
    """Return a line for an error, with the command that would download a missing public corpus.

    It is empty if the path is not that of a public corpus.
    """
    folder = path.parent if path.name in ("chat", "utterances.csv.gz") else path
    if folder.name not in PUBLIC_CORPORA:
        return ""
    command = f"sociolect download {folder.name}"
    if folder.parent != data_folder():
        command += f" --to {shlex.quote(str(folder.parent))}"
    return f"\nFetch it with: {command}"


def download(name: str, root: Path, mirror: str | None = None) -> Path:
    """Download a public corpus into the data folder `root`, unless it is there; return its folder.

    The folder appears only once it is complete.
    """
    corpus = PUBLIC_CORPORA[name]
    target = root / corpus.folder
    if _is_downloaded(corpus, target):
        return target
    host = (mirror or corpus.host).rstrip("/")
    with scratch_folder(target) as scratch:
        if _is_downloaded(corpus, target):  # by another process, while this one waited for the lock
            return target
        staged = scratch / "corpus"
        staged.mkdir()
        try:
            corpus.fetch(corpus, host, staged)
        except Exception as error:  # each client and archive format raises its own
            raise SociolectError(
                f"can't fetch {corpus.repository} from {host}: {error}\n"
                f"Try again, name a --mirror, or put the files into {target} yourself."
            ) from error
        file_count = _count_corpus_files(staged)
        if file_count < corpus.file_count:
            raise SociolectError(
                f"{host}/{corpus.repository} gave {file_count} files, not {corpus.file_count}."
            )
        staged.replace(target)
    return target


def _is_downloaded(corpus: PublicCorpus, target: Path) -> bool:
    """Return whether a folder holds the whole corpus, and raise if it holds only a part."""
    if not (target.is_dir() and any(target.iterdir())):
        return False
    file_count = _count_corpus_files(target)
    if file_count < corpus.file_count:
        raise SociolectError(
            f"{target} holds {file_count} of the corpus's {corpus.file_count} files. "
            "Move it away, and download again."
        )
    return True


def _count_corpus_files(folder: Path) -> int:
    return sum(path.suffix in (".cha", ".csv", ".gz") for path in folder.iterdir())
