"""ELAN, Praat, captions, Whisper, CoNLL and ConvoKit, on made-up files."""

import gzip
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sociolect import SociolectError, read_corpus
from sociolect.corpora.pairs import post_reply_pairs
from sociolect.corpora.words import strip_punctuation
from tests.builders import said
from tests.transcripts import WRITERS, dependent, eaf, textgrid

TURNS = [("Ana", 0.5, 2.0, "we bought pan"), ("Ben", 2.25, 3.0, "hoy")]


@pytest.fixture
def read(tmp_path):
    def run(name, content, **options):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_corpus(path, **options)

    return run


def tags(corpus):
    return [" ".join(u.languages) for t in corpus.conversations.values() for u in t.utterances]


_word = st.sampled_from(["the", "café", "I'm", "ex-novio", "3", "Ñu", "@ana", "привет"])
_dress = st.sampled_from(
    ["{}", "{},", "¿{}?", '"{}"', "{} .", "{}…", "- {}", "{} [inaudible]", "(pause 0.28) {}", "“{}"]
)
_turn = st.tuples(
    st.sampled_from(["Ana", "José Luis", "S2"]),
    st.lists(st.tuples(_word, _dress), min_size=1, max_size=5),
)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=20)
@given(st.lists(_turn, min_size=1, max_size=6))
def test_the_switch_task_sees_the_same_talk_in_every_format(tmp_path_factory, name, talk):
    times = [(1500.25 * n, 1500.25 * n + 1.5) for n in range(len(talk))]
    texts = [" ".join(dress.format(word) for word, dress in words) for _, words in talk]
    turns = [(who, *at, text) for (who, _), at, text in zip(talk, times, texts, strict=True)]
    (path := tmp_path_factory.mktemp("talk") / name).write_bytes(WRITERS[name](turns).encode())
    corpus = read_corpus(path)
    (found,) = map(strip_punctuation, corpus.conversations.values())
    assert [(u.speaker, u.start, u.end, list(u.words)) for u in found.utterances] == [
        (who.upper(), *at, [word for word, _ in words])
        for (who, words), at in zip(talk, times, strict=True)
    ]
    notes = sum(text.count("[") + text.count("(") for text in texts)
    assert corpus.skipped == Counter({"transcriber's note": notes})


TIERS = {
    "Ana": [(0, 2, "we bought pan"), (4, 5, "sí")],
    "Ben": [(2, 3, "hoy")],
    "Ana - words": [(0, 0.5, "we"), (0.5, 1, "bought"), (1, 2, "pan"), (4, 5, "sí")],
    "Ana - lang": [(0, 1, "ENG"), (1, 2, "spa"), (4, 5, "spa")],
    "phones": [(0, 1, "w")],
    "Comments": [(0, 9, "a door slams")],
}


@pytest.mark.parametrize(("name", "write"), [("a.eaf", eaf), ("a.TextGrid", textgrid)])
class TestTiers:
    def test_speakers_are_taken_and_the_other_tiers_counted(self, read, name, write):
        corpus = read(name, write(TIERS))
        assert said(corpus) == ["ANA: we bought pan", "BEN: hoy", "ANA: sí"]
        assert corpus.choices.total() == 3 and corpus.skipped.total() == 9
        assert corpus.skipped['annotation of the tier "Comments", which holds notes'] == 1

    def test_tiers_can_be_named(self, read, name, write):
        assert said(read(name, write(TIERS), tiers=["BEN", "comm*"])) == [
            "UNKNOWN: a door slams",
            "BEN: hoy",
        ]
        with pytest.raises(SociolectError, match='no tier is named "Benn"'):
            read(name, write(TIERS), tiers=["Ana", "Benn"])
        with pytest.raises(SociolectError, match=r'It has "Ana", "Ben".*--tiers'):
            read(name, write(TIERS), tiers="Eva")

    def test_a_language_tier_tags_the_words_at_its_times(self, read, name, write):
        assert tags(read(name, write(TIERS), language_tiers=["*lang"])) == [
            "eng eng spa",
            "",
            "spa",
        ]
        untimed = {tier: spans for tier, spans in TIERS.items() if "words" not in tier}
        corpus = read(name, write(untimed), language_tiers=["*lang"])
        assert tags(corpus) == ["  ", "", "spa"] and "another number of words" in str(
            corpus.skipped
        )

    def test_an_aligners_words_are_joined_between_pauses(self, read, name, write):
        words = {
            "Ana - words": [*TIERS["Ana - words"], (5, 6, "sp")],
            "Ana - phones": [(0, 1, "w")],
        }
        assert said(read(name, write(words))) == ["ANA: we bought pan", "ANA: sí"]


def test_elans_dependent_tiers_give_text_words_and_languages(read):
    xml = eaf({("ref@A", "Ana"): [(0, 3, "001")]})
    xml = dependent(xml, "tx@A", "ref@A", [("a11", "a0", "we bought, pan")])
    xml = dependent(xml, "ft@A", "ref@A", [("a12", "a0", "we bought bread")])
    xml = dependent(
        xml, "w", "tx@A", [(f"a2{n}", "a11", w) for n, w in enumerate(["we", "bought", "pan"])]
    )
    xml = dependent(xml, "l", "w", [("a30", "a20", "eng"), ("a32", "a22", "spa")])
    assert said(read("a.eaf", xml)) == ["ANA: we bought, pan"]
    assert tags(read("a.eaf", xml, language_tiers=["l"])) == ["eng  spa"]


def test_elans_slots_without_a_time_lie_between_their_neighbours(read):
    xml = eaf({"A": [(0, 9, "one"), (9, 4, "two")], "B": [(1, 2, "between")]})
    xml = xml.replace(' TIME_VALUE="9000"', "").replace('REF1="ts2"', 'REF1="ts1"')
    assert list(read("a.eaf", xml).to_pandas()["start"]) == [0, 1, 2]


def test_ids_hold_across_files_if_a_speaker_table_goes_by_them(read, tmp_path):
    for name in ("a", "b"):
        read(f"talk/{name}.eaf", eaf({("tier 1", "S1"): [(0, 1, "hi")]}))
    (tmp_path / "people.csv").write_text("speaker,age\ns1,30\n")
    assert "2 speakers" in repr(read_corpus(tmp_path / "talk"))
    assert "1 speakers" in repr(read_corpus(tmp_path / "talk", tmp_path / "people.csv"))


BOMB = '<!DOCTYPE a [<!ENTITY b "bbbb"><!ENTITY c "&b;&b;&b;">]>'
ROW = "1\thola\t_\t_\t_\t_\t0\troot\t_\tLang=es\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.eaf", BOMB + eaf(TIERS), "DOCTYPE"),
        ("a.eaf", (BOMB + eaf(TIERS)).encode("utf-16"), "DOCTYPE"),
        ("a.eaf", eaf(TIERS)[:-30], "XML: .* line 38"),
        ("a.eaf", eaf(TIERS).replace('ID="ts1"', 'ID="ts99"'), "'ts1' is missing"),
        ("a.eaf", eaf({"A": [(0, 1, "a " * 10_001)]}), "an utterance may have up to"),
        ("a.TextGrid", textgrid(TIERS).partition("intervals [2]")[0], "line 18: it is cut short"),
        ("a.TextGrid", textgrid(TIERS, short=True)[:-9], "line 73: it is cut short"),
        ("a.TextGrid", textgrid({"words": [(0, 1, "a")]}), "no tier is a speaker.*--tiers"),
        ("a.TextGrid", textgrid(TIERS).encode("cp1252"), "line 22: not UTF-8.*--encoding"),
        ("a.TextGrid", textgrid(TIERS).replace("size = 6", "size = 1e999"), "it is cut short"),
        ("a.srt", "1\n00:01 --> later\nhi\n", "line 2: .* isn't a cue's times"),
        ("a.vtt", "hello", "no cue"),
        ("a.json", '{"segments": [{"text": "a"}, {}]}', 'segment 2 has no "text"'),
        ("a.json", '{\n "segments": [\n  {"text" 1}]}', "line 3: broken JSON"),
        ("a.conllu", ROW + "2\tya\n", "line 2: .* this has 2"),
        ("a.conllu", ROW + "x" + ROW, 'line 2: "x1" isn'),
        ("a.conll", "1\thola\tspa\n", r'2="hola".*--columns word=2'),
    ],
    ids=range(17),
)
def test_a_bad_file_gets_its_cause(read, name, content, message):
    with pytest.raises(SociolectError, match=f"{name}.*{message}"):
        read(name, content)


@pytest.mark.parametrize("name", ["a.eaf", "a.TextGrid", "a.vtt.gz", "a.json.gz"])
def test_a_file_that_is_parsed_whole_has_a_limit(read, monkeypatch, name):
    for module in ("files", "readers.elan"):
        monkeypatch.setattr(f"sociolect.corpora.{module}.MAX_DOCUMENT", 2_000_000)
    content = b"[\n" * 1_100_000
    with pytest.raises(SociolectError, match="holds over 2 MB"):
        read(name, gzip.compress(content) if name.endswith("gz") else content)


def test_a_cue_may_hold_two_speakers_or_none(read):
    cues = ["Ana: so\nshe said: no", "- Ben: sí\n- Ana: ya", "and then\n\nlost", "[music]"]
    srt = "".join(f"{n}\n00:00:0{n},000 --> 00:00:09,000\n{cue}\n\n" for n, cue in enumerate(cues))
    corpus = read("a.srt", srt)
    assert said(corpus) == ["ANA: so she said: no", "BEN: sí", "ANA: ya", "ANA: and then"]
    assert corpus.skipped["line outside any cue"] == corpus.skipped["transcriber's note"] == 1


def test_conllu_gives_documents_speakers_and_words_as_written(read):
    def row(number, form, misc="_"):
        return f"{number}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n"

    first = row("1-2", "del") + row(1, "de", "Lang=es") + row(2, "el", "Lang=es")
    first += row("2.1", "is") + row(3, "mall", "A=b|Lang=en") + row(4, ".")
    text = f"# newdoc id = one\n# speaker = a\n{first}\n# speaker = b\n{ROW}\n# newdoc\n{ROW}"
    corpus = read("x-dev.conllu", text)
    assert {n: t.part for n, t in corpus.conversations.items()} == {"one": "val", "x-dev:13": "val"}
    assert said(corpus) == ["A: del mall", "B: hola", "UNKNOWN: hola"]
    assert tags(corpus) == ["es en", "es", "es"] and corpus.skipped.total() == 2
    assert tags(read("b.conll", first, columns={"language": "A"})) == [" b"]


_token = st.tuples(
    st.sampled_from(["the", "#tag", '"so', "12:30", "día"]), st.sampled_from(["en", "es"])
)


@given(
    st.lists(st.lists(_token, min_size=1, max_size=4), min_size=1, max_size=4),
    st.sampled_from([".conll", ".tsv", ".txt"]),
    st.sampled_from(["\t", " ", "   "]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_token_file_gives_back_its_sentences(tmp_path_factory, sentences, ending, gap, newline):
    blocks = ("# id = 1\n" + "".join(f"9{gap}{w}{gap}{t}\n" for w, t in own) for own in sentences)
    path = tmp_path_factory.mktemp("tokens") / f"a{ending}"
    path.write_text("\n".join(blocks), "utf-8", newline=newline)
    talks = read_corpus(path, columns={"word": "2", "language": 3}).conversations.values()
    found = [list(zip(u.words, u.languages, strict=True)) for t in talks for u in t.utterances]
    assert found == sentences


@pytest.mark.parametrize("name", ["a.conll", "a.tsv", "a.txt"])
@pytest.mark.parametrize("header", ["", "Token\tLang\n", "My corpus\n\n"])
def test_two_columns_are_a_word_and_its_language(read, name, header):
    assert tags(read(name, header + "I\ten\nsaid\ten\n\nhola\tes\n")) == ["en en", "es"]


def test_a_convokit_folder_gives_speakers_conversations_and_replies(tmp_path):
    posts = [("1", "a", None, 5), ("3", "c", "1", 7), ("2", "b", "1", 6)]
    lines = [
        {"id": n, "conversation_id": "1", "speaker": who, "text": f"[post] {n}", "reply-to": to}
        | {"timestamp": time, "meta": {}}
        for n, who, to, time in posts
    ]
    (tmp_path / "utterances.jsonl").write_text("\n".join(map(json.dumps, lines)))
    people = {"a": {"meta": {"Sex": "F"}}, "b": {"sex": "M"}, "c": {"meta": {"sex": "m", "x": [1]}}}
    (tmp_path / "speakers.json").write_text(json.dumps(people))
    (tmp_path / "conversations.json").write_text('{"1": {"meta": {"topic": "bus"}}}')
    (tmp_path / "index.json").write_text("{}")
    corpus = read_corpus(tmp_path)
    assert said(corpus) == ["A: [post] 1", "B: [post] 2", "C: [post] 3"]
    assert corpus.skipped == {"list or object in speakers.json": 1}
    assert (talk := corpus.conversations["1"]).attributes == {"topic": "bus"}
    assert [pair.listener.id for pair in post_reply_pairs(talk, "gender", "all", Counter())] == [
        "A",
        "A",
    ]


def test_a_recording_with_several_transcripts_is_read_once(read, tmp_path, caplog):
    for name in ("talk.json", "talk.srt", "talk.vtt", "talk.txt"):
        read(name, WRITERS[name](TURNS))
    corpus = read_corpus(tmp_path)
    assert len(said(corpus)) == 2 and corpus.skipped == {"file in another format": 3}
    read("other.csv", WRITERS["talk.csv"](TURNS[:1]))
    assert len(said(read_corpus(tmp_path))) == 1 and "--format vtt" in caplog.text
    assert len(said(read_corpus(tmp_path, format="vtt"))) == 2


def test_every_bad_file_of_a_folder_is_named(read, tmp_path):
    read("b.eaf", eaf(TIERS))
    for name in ("a.eaf", "c.TextGrid", "d.srt"):
        (tmp_path / name).write_text("broken")
    with pytest.raises(SociolectError, match=r"(?s)^3 files .*a\.eaf.*c\.TextGrid.*d\.srt"):
        read_corpus(tmp_path)
