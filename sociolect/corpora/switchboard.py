"""Turn the Switchboard Dialog Act corpus's `swda.zip` into tables of its talk and its people."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from sociolect.corpora.tables import Row, write_table

_CALLERS = {"A": "from_caller", "B": "to_caller"}
_FACTS = {"gender": "sex", "birth_year": "birth_year", "dialect_area": "dialect_area"}


def clean(text: str) -> str:
    """Remove the transcribers' notes and the disfluency markup, and keep the words."""
    text = re.sub(r"<+[^>]*>+", " ", text).partition("*")[0]
    text = re.sub(r"\{[A-Z]\b|[\[\]{}+#/()]", " ", text)
    text = " ".join(token for token in text.split() if token.strip("-"))
    return re.sub(r" (?=[,.?!])", "", text).strip(", ")


def convert(archive: Path, folder: Path) -> int:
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
            if re.search("[A-Za-z]", text := clean(row["text"])):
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
