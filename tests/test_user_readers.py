"""A user's own reader is checked as strictly as a built-in one."""

from dataclasses import replace

import pytest

from sociolect import SociolectError, read_corpus
from sociolect.corpora import Conversation, Utterance

HELLO = Utterance(number=1, speaker="A", words=("hola", "there"), languages=("spa", "eng"))


def conversation_of(*utterances):
    return Conversation(id="talk", utterances=utterances, speakers={})


@pytest.fixture
def read(tmp_path):
    path = tmp_path / "talk.mine"
    path.write_text("anything")
    return lambda result: read_corpus(path, format=lambda path, reading: result)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (["hola"], "the reader gave 'hola', not a Conversation"),
        ([conversation_of(HELLO)] * 2, 'two conversations named "talk"'),
        (conversation_of(replace(HELLO, words="hola there")), "has text for its words"),
        (conversation_of(replace(HELLO, languages=("spa",))), "2 words and 1 language tags"),
        (conversation_of(replace(HELLO, confidences=(0.5,))), "2 words and 1 confidences"),
        (conversation_of(replace(HELLO, word_annotations={"pos": ("x",)})), "of another length"),
        (conversation_of(HELLO, HELLO), "follows number 1"),
    ],
)
def test_a_malformed_result_is_refused_with_its_file_and_its_fault(read, result, message):
    with pytest.raises(SociolectError, match=rf"talk\.mine.*{message}"):
        read(result)


def test_tags_are_lowered_and_an_utterance_without_words_is_counted(read):
    shouted = replace(HELLO, words=["hola", "there"], languages=("SPA", "ENG"))
    untagged = replace(HELLO, number=2, languages=())
    empty = replace(HELLO, number=3, words=(), languages=())
    corpus = read(conversation_of(shouted, untagged, empty))
    first, second = corpus.conversations["talk"].utterances
    assert first == HELLO
    assert second.languages == ("", "")
    assert corpus.skipped["utterance without a word"] == 1
