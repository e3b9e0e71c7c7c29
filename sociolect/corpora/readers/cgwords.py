"""Read the Bangor corpora's `*_cgwords.tsv` files, which hold one word a row."""

import re
from pathlib import Path

from sociolect.corpora.conversation import POS, Conversation, Speaker, utterance_at
from sociolect.corpora.files import Reading, read_lines, stem, suffix
from sociolect.corpora.readers.chat import part_of_speech
from sociolect.corpora.tables import read_table, whole_number
from sociolect.errors import SociolectError

_COLUMNS = ("utterance_id", "location", "surface", "speaker", "langid")
_FOOTER = re.compile(r"\((\d{1,9}) rows?\)")
_PUNCTUATION = "999"  # the makers' langid for a terminator


def is_cgwords(path: Path, reading: Reading) -> bool:
    """Whether a table is the makers', by its name or its header."""
    if suffix(path) not in (".tsv", ".csv"):
        return False
    header = next(read_lines(path, reading.encoding), "").lower()
    return stem(path).lower().endswith("_cgwords") or ("langid" in header and "surface" in header)


def read_cgwords(path: Path, reading: Reading) -> Conversation:
    """Read one conversation."""
    skipped = reading.skipped
    lines: dict[int, int] = {}
    speaker_of: dict[int, str] = {}
    tokens: dict[int, dict[int, tuple[str, str]]] = {}
    glosses: dict[int, dict[int, str]] = {}
    rows = 0
    for line, row in read_table(path, _COLUMNS, reading, quoting=False):
        if footer := _FOOTER.fullmatch("".join(row.values())):
            skipped["row counted in the closing line but absent"] += max(0, int(footer[1]) - rows)
            continue
        rows += 1
        number = whole_number(path, line, row, "utterance_id")
        lines.setdefault(number, line)
        location = whole_number(path, line, row, "location")
        speaker = row["speaker"].upper()
        if not speaker:
            raise SociolectError.at(path, line, "the row has no speaker.")
        if speaker_of.setdefault(number, speaker) != speaker:
            raise SociolectError.at(path, line, f"utterance {number} has a second speaker.")
        if location in tokens.setdefault(number, {}):
            raise SociolectError.at(path, line, f"utterance {number} has a second word {location}.")
        tokens[number][location] = row["surface"], row["langid"].lower()
        glosses.setdefault(number, {})[location] = row.get("fix") or row.get("auto", "")

    utterances = []
    for number in sorted(tokens):
        tagged = [
            (word, language, part_of_speech(glosses[number][location]))
            for location, (word, language) in sorted(tokens[number].items())
            if language != _PUNCTUATION and any(map(str.isalnum, word))
        ]
        if tagged:
            words, tags, parts = zip(*tagged, strict=True)
            gloss = " ".join(text for _, text in sorted(glosses[number].items()) if text)
            notes = {POS: parts} if any(parts) else {}
            said = number, speaker_of[number], words, tags
            utterances.append(
                utterance_at(path, lines[number], *said, gloss=gloss, word_annotations=notes)
            )
        else:
            skipped["utterance without a word"] += 1
    name = re.sub("_cgwords$", "", stem(path), flags=re.IGNORECASE)
    return Conversation(name, tuple(utterances), {id: Speaker(id) for id in speaker_of.values()})
