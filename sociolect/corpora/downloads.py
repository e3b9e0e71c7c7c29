"""Fetch public corpora from their makers' repositories, and turn Switchboard's into tables."""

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

_CALLERS = {"A": "from_caller", "B": "to_caller"}
_FACTS = {"gender": "sex", "birth_year": "birth_year", "dialect_area": "dialect_area"}
GITHUB, HUB = "https://github.com", "https://huggingface.co"
_CPED_FILES = [f"{part}_split.csv" for part in ("train", "valid", "test")]
_PERSONALDIALOG_FILES = [f"{n}.jsonl.gz" for n in ("dialogues_train", "dev_random", "test_random")]


def clean_switchboard(text: str) -> str:
    """Remove the transcribers' notes and the disfluency markup, and keep the words."""
    text = re.sub(r"<+[^>]*>+", " ", text).partition("*")[0]
    text = re.sub(r"\{[A-Z]\b|[\[\]{}+#/()]", " ", text)
    text = " ".join(token for token in text.split() if token.strip("-"))
    return re.sub(r" (?=[,.?!])", "", text).strip(", ")


def convert_switchboard(archive: Path, folder: Path) -> int:
    """Write `utterances.csv.gz`, `speakers.csv` and `conversations.csv`.

    Returns how many rows had no letter.
    """
    speakers, occasions, dropped = {}, {}, 0
    with (
        ZipFile(archive) as files,
        gzip.open(folder / "utterances.csv.gz", "wt", encoding="utf-8", newline="") as table,
    ):
        calls = {row["conversation_no"]: row for row in _rows(files, "swda-metadata.csv")}
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(("conversation", "speaker", "text", "act"))
        for row in _rows(files, ".utt.csv"):
            call, side = calls[row["conversation_no"]], _CALLERS[row["caller"]]
            speakers[call[side]] = [call[f"{side}_{fact}"] for fact in _FACTS.values()]
            occasions[row["conversation_no"]] = _occasion(call)
            if re.search("[A-Za-z]", text := clean_switchboard(row["text"])):
                writer.writerow((row["conversation_no"], call[side], text, row["act_tag"]))
            else:
                dropped += 1
    if not speakers:
        raise ValueError("the archive holds no call")
    rows = ([speaker, *facts] for speaker, facts in sorted(speakers.items()))
    write_table(folder / "speakers.csv", ("speaker", *_FACTS), rows)
    rows = ([call, *facts] for call, facts in sorted(occasions.items()))
    write_table(folder / "conversations.csv", ("conversation", "topic", "date"), rows)
    return dropped


def _occasion(call: Row) -> tuple[str, str]:
    """The topic that a call was assigned, and its date."""
    day = re.sub(r"^(\d\d)(\d\d)(\d\d)$", r"19\1-\2-\3", call.get("talk_day", ""))
    return call.get("topic_description", "").strip().lower(), day


def _rows(files: ZipFile, ending: str) -> Iterator[Row]:
    for name in sorted(files.namelist()):
        if name.endswith(ending) and not Path(name).name.startswith("."):
            with files.open(name) as file:
                yield from csv.DictReader(io.TextIOWrapper(file, "utf-8", newline=""))


@dataclass(frozen=True)
class Source:
    """A public corpus.

    Attributes:
        host: Where its repository is.
        repository: Its name there.
        commit: The version to fetch.
        fetch: Given this source and a host, fills a folder, beside which it may leave other files.
        folder: Where that folder goes in the data folder.
        files: How many files it holds, at the least.
        licence: The makers' terms.
        citation: The work to cite.
    """

    host: str
    repository: str
    commit: str
    fetch: Callable[["Source", str, Path], None]
    folder: str
    files: int
    licence: str
    citation: str


def _retrieve(url: str, path: Path) -> Path:
    import pooch  # slow to import, and every corpus reader imports this module

    pooch.get_logger().setLevel("WARNING")
    return Path(pooch.retrieve(url, None, path.name, path.parent, progressbar=True))


def _fetch_bangor(source: Source, host: str, folder: Path) -> None:
    url = f"{host}/{source.repository}/archive/{source.commit}.zip"
    with ZipFile(_retrieve(url, folder.parent / "corpus.zip")) as files:
        for member in files.namelist():
            path = PurePosixPath(member)
            if path.parts[1:-1] == ("beta",) and path.suffix == ".cha":
                (folder / Path(path.name).name).write_bytes(files.read(member))


def _fetch_switchboard(source: Source, host: str, folder: Path) -> None:
    url = f"{host}/{source.repository}/raw/{source.commit}/swda.zip"
    dropped = convert_switchboard(_retrieve(url, folder.parent / "swda.zip"), folder)
    log.info(f"Left out {dropped:,} rows without a letter, such as laughter.")


def _fetch_cped(source: Source, host: str, folder: Path) -> None:
    for name in _CPED_FILES:
        _retrieve(f"{host}/{source.repository}/raw/{source.commit}/data/CPED/{name}", folder / name)


def _fetch_personaldialog(source: Source, host: str, folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    for name in _PERSONALDIALOG_FILES:
        fetched = hf_hub_download(
            source.repository,
            name,
            repo_type="dataset",
            revision=source.commit,
            local_dir=folder.parent,
            endpoint=None if host == HUB else host,
            token=False,  # the files are public, and a mirror has no use for the user's token
        )
        Path(fetched).replace(folder / name)


_BANGOR = "Deuchar, Davies, Herring, Parafita Couto and Carter (2014), Building bilingual corpora."
SOURCES = {
    "miami": Source(
        GITHUB,
        "donnekgit/miami",
        "155cbd257afd2b842e35d0a2c010d9cf5f71b729",
        _fetch_bangor,
        "miami/chat",
        56,
        "GPLv3+",
        _BANGOR,
    ),
    "siarad": Source(
        GITHUB,
        "donnekgit/siarad2",
        "5a73f1e203c0fd88619cea2ef7a10a0abebdd62c",
        _fetch_bangor,
        "siarad/chat",
        69,
        "GPLv3+",
        _BANGOR,
    ),
    "personaldialog": Source(
        HUB,
        "silver/personal_dialog",
        "main",
        _fetch_personaldialog,
        "personaldialog",
        len(_PERSONALDIALOG_FILES),
        "Research use",
        "Zheng et al. (2019), Personalized dialogue generation with diversified traits.",
    ),
    "switchboard": Source(
        GITHUB,
        "cgpotts/swda",
        "3baa1fe49ebfa0fdb340eb6f69ee770836901cd9",
        _fetch_switchboard,
        "switchboard",
        2,
        "CC BY-NC-SA 3.0",
        "Godfrey et al. (1992) for Switchboard; Jurafsky et al. (1997) for its dialog act corpus.",
    ),
    "cped": Source(
        GITHUB,
        "scutcyr/CPED",
        "1e4b81c28a123f22387e06664f37e5dc9322380f",
        _fetch_cped,
        "cped",
        len(_CPED_FILES),
        "Apache-2.0",
        "Chen et al. (2022), CPED, a Chinese personalized and emotional dialogue dataset.",
    ),
}


def data_folder() -> Path:
    """Where the recipes look for corpora."""
    return Path(os.environ.get("SOCIOLECT_DATA", "data"))


def download_hint(path: Path) -> str:
    """The command that would fill a missing path, as a line to add to an error; else nothing."""
    folder = path.parent if path.name in ("chat", "utterances.csv.gz") else path
    if folder.name not in SOURCES:
        return ""
    to = "" if folder.parent == data_folder() else f" --to {shlex.quote(str(folder.parent))}"
    return f"\nFetch it with: sociolect download {folder.name}{to}"


def download(name: str, root: Path, mirror: str | None = None) -> Path:
    """Fetch a corpus into the data folder, unless it is there. Its folder appears only whole."""
    source = SOURCES[name]
    target = root / source.folder
    if _is_there(source, target):
        return target
    host = (mirror or source.host).rstrip("/")
    with scratch_folder(target) as scratch:
        if _is_there(source, target):
            return target
        staged = scratch / "corpus"
        staged.mkdir()
        try:
            source.fetch(source, host, staged)
        except Exception as error:  # each client and archive format raises its own
            raise SociolectError(
                f"can't fetch {source.repository} from {host}: {error}\n"
                f"Try again, name a --mirror, or put the files into {target} yourself."
            ) from error
        if _count(staged) < source.files:
            raise SociolectError(
                f"{host}/{source.repository} gave {_count(staged)} files, not {source.files}."
            )
        staged.replace(target)
    return target


def _is_there(source: Source, target: Path) -> bool:
    if not (target.is_dir() and any(target.iterdir())):
        return False
    if _count(target) < source.files:
        raise SociolectError(
            f"{target} holds {_count(target)} of the corpus's {source.files} files. "
            "Move it away, and download again."
        )
    return True


def _count(folder: Path) -> int:
    return sum(path.suffix in (".cha", ".csv", ".gz") for path in folder.iterdir())
