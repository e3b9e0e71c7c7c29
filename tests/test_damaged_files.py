"""However a file is damaged, a reader gives conversations or our own error, and nothing else."""

import json
import re
from pathlib import Path
from random import Random

import pytest

from sociolect import SociolectError, read_corpus
from sociolect.corpora.words import strip_punctuation
from tests.transcripts import WRITERS

CASES = Path(__file__).with_name("cases")
ROUNDS = 40
TURNS = [("Ana", 0.5, 2.0, "we bought pan"), ("Ben", 2.25, 3.0, "hoy")]
POST = {
    "id": "1",
    "conversation_id": "1",
    "speaker": "a",
    "text": "hi",
    "reply-to": None,
    "meta": {},
}
DIALOGUE = {"dialog": [["hi"], ["yo"]], "uid": [0, 1], "profile": [{"gender": "male"}, {}]}
CASE_NAMES = (
    "nested-retrace.cha edited-after-tagging.cha span.cha wa-notices.txt whatsapp-ios.txt "
    "otter.txt typed-header.txt pipes.txt token-runs.csv sorted-by-speaker.csv reply-tree.csv "
    "chevrons.srt rolling.vtt whispercpp.json mixed-tag.conllu other-tag.conll unaligned.eaf "
    "point-time.TextGrid"
)
SOUND_FILES = {
    **{name: write(TURNS) for name, write in WRITERS.items()},
    **{name: (CASES / name).read_text("utf-8") for name in CASE_NAMES.split()},
    "words.csv": (CASES / "moved-code/codes.csv").read_text("utf-8") * 2,
    "a_cgwords.tsv": "utterance_id\tlocation\tsurface\tspeaker\tlangid\n1\t1\tso\tA\teng\n",
    "utterances.jsonl": json.dumps(POST),
    "dialogues.jsonl": json.dumps(DIALOGUE),
}
JUNK = [
    *'<>[](){}"\n\t:;,|-=/@*%#_ 0a\x15\u200e²٣',
    *(
        "[/]",
        "[<]",
        "[@s:spa]",
        "@s",
        ">>",
        "-->",
        "NA",
        "null",
        "[]",
        "{}",
        "-1",
        "9" * 30,
        "1e999",
    ),
]


def damaged(text, random):
    """Replace, delete, repeat or swap a few of a text's words and signs."""
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(pieces) + 1)
        stop = start + random.choice([0, 1, 1, 3, 12])
        other = random.randrange(len(pieces) + 1)
        pieces[start:stop] = random.choice([[], [random.choice(JUNK)], pieces[other : other + 5]])
    return "".join(pieces)


@pytest.mark.parametrize("name", SOUND_FILES)
def test_a_damaged_file_is_read_or_refused_with_a_message(tmp_path, name):
    random = Random(name)
    path = tmp_path / name
    for _ in range(ROUNDS):
        path.write_text(damaged(SOUND_FILES[name], random), "utf-8")
        try:
            conversations = read_corpus(path).conversations.values()
        except SociolectError as error:
            assert name in str(error)
            continue
        for conversation in map(strip_punctuation, conversations):
            for utterance in conversation.utterances:
                assert 0 < len(utterance.words) == len(utterance.languages)
                assert utterance.speaker in conversation.speakers
