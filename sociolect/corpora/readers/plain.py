"""Read a typed transcript: `SPEAKER: words` on each line, with no language tags."""

import re
from pathlib import Path

from sociolect.corpora.conversation import Conversation, Speaker, utterance_at
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.speakers import speaker_id
from sociolect.errors import SociolectError

_PUNCTUATION = '.,;:?!¿¡…"“”«»()[]<>'


def read_plain(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. Punctuation goes, as it does from CHAT."""
    speakers: dict[str, Speaker] = {}
    utterances = []
    lines = (one for one in enumerate(read_lines(path, reading.encoding), 1) if one[1].strip())
    for number, (line, text) in enumerate(lines, start=1):
        match = re.match(r"\s*\*?(\w[^:]{0,39}):(.*)", text)
        if not match:
            raise SociolectError.at(path, line, 'a line starts with its speaker, as "ABC: hello".')
        code = speaker_id(match[1])
        speakers.setdefault(code, Speaker(code))
        tokens = (token.strip(_PUNCTUATION) for token in match[2].split())
        if words := tuple(token for token in tokens if any(map(str.isalnum, token))):
            utterances.append(utterance_at(path, line, number, code, words))
        else:
            reading.skipped["utterance without a word"] += 1
    return Conversation(stem(path), tuple(utterances), speakers)
