"""Small made-up inputs, each of a kind that is easily misread."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datamodules import SwitchHistories
from sociolect import describe, read_corpus
from sociolect.corpora.languages import language_code, languages_used, match_language
from sociolect.corpora.pairs import post_reply_pairs
from sociolect.errors import SociolectError
from sociolect.style.replies import Replies
from sociolect.style.schemes import style_warnings
from sociolect.style.settings import PairSettings
from tests.builders import said
from tests.transcripts import WRITERS

CASES = Path(__file__).with_name("cases")
TIMED = ["ANA: we bought pan", "BEN: hoy", "ANA: yes"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stray-quote.tsv", ['A: "so she said', "B: and then", 'A: go home now"', "B: oh"]),
        ("stray-quote-words.tsv", ["A: she vamos ya said"]),
        ("opening-quote.tsv", ['A: "Hello" she said', "B: ok"]),
        ("timestamp-first.txt", TIMED),
        ("timestamp-after.txt", TIMED),
        ("fullwidth-colon.txt", ["张三: 你好", "李四: 我 很 好"]),
        ("unspaced.txt", ["A: 我 今天 要 去 meeting 然后 回家", "B: 好 的"]),
        ("array.json", ["A: hi", "B: yo"]),
        ("two-spellings.csv", ["JOSÉ: él está aquí"] * 2),
        ("out-of-time-order.csv", ["A: first", "B: second", "A: third", "B: fourth"]),
        ("ca-marks.cha", ["AAA: quiet fast right done is"]),
        ("undeclared-speaker.cha", ["AAA: one", "CCC: dos", "BBB: three"]),
        ("excel-unicode.txt", ["A: hi"]),
    ],
)
def test_each_case_is_one_conversation_with_the_right_words(name, expected):
    corpus = read_corpus(CASES / name, encoding="utf-16" if "excel" in name else "utf-8")
    assert len(corpus.conversations) == 1 and said(corpus) == expected


@pytest.mark.parametrize("name", ["timestamp-first.txt", "timestamp-after.txt"])
def test_a_typed_transcript_keeps_its_times(name):
    assert list(read_corpus(CASES / name).to_pandas()["start"]) == [1, 4, 69]


def test_lone_quotation_marks_hide_no_switch(cli):
    summary = json.loads(cli("corpus", CASES / "stray-quote-words.tsv", "--json").out)
    assert summary["switch_points"] == 2


def test_an_undeclared_code_is_counted():
    (reason,) = read_corpus(CASES / "undeclared-speaker.cha").skipped
    assert '"CCC" not in @Participants' in reason


def test_tables_with_no_conversation_column_are_named_after_their_files():
    assert list(read_corpus(CASES / "one-file-each").conversations) == ["int1", "int2"]


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    (tmp_path / "talk.csv").write_text("speaker,text\n7,a\n8,b\n9,c\n")
    people = read_corpus(tmp_path / "talk.csv", CASES / "merged-speakers.xlsx").to_pandas(
        "speakers"
    )
    assert list(people["gender"]) == ["female", "female", "male"]


def test_reply_to_decides_the_listener():
    corpus = read_corpus(CASES / "reply-tree.csv")
    found = post_reply_pairs(corpus.conversations["t"], "gender", "all", Counter())
    assert [(pair.speaker.id, pair.listener.id, pair.post) for pair in found] == [
        ("B", "A", "which bus goes there"),
        ("C", "A", "which bus goes there"),
    ]
    again = read_corpus(corpus.to_pandas()).conversations["t"]
    assert again.utterances == corpus.conversations["t"].utterances


LANGUAGE_TIERS = {"language_tiers": ["lang@*"]}
MEETING = ["ROSA: shall we meet", "IVO: yes at noon", "ROSA: fine by me"]
HELLO = ["SPEAKER 0: Hello there.", "SPEAKER 1: Hola."]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("brackets.csv", ["A: عندي meeting بكرة", "B: that is fine تمام"]),
        ("overlap.txt", ["A: ci vediamo domani sera", "B: okay eh va bene"]),
        ("markup.txt", ["A: I think so yes", "B: okay fine"]),
        ("whatsapp-android.txt", ["ANA: ya llegué", "BO: ok see you", "BO: qué bonito"]),
        ("whatsapp-ios.txt", ["ANA: ya llegué", "BO: ok see you en la puerta", "BO: qué bonito"]),
        ("typed-header.txt", ["ANA: I bought el pan", "BEN: Otra vez"]),
        ("tab-speaker.txt", ["AA1: dimmi tutto", "BB2: va bene"]),
        (
            "rolling.vtt",
            [f"UNKNOWN: {s}" for s in ("we went home", "porque llovía mucho", "and slept")],
        ),
        ("highlight.srt", ["SPEAKER_00: ya llegué but nobody came"]),
        ("srt-colon.srt", ["ANA: te lo digo", "ANA: Y me dijo: no way", "BO: really"]),
        ("whispercpp.json", HELLO),
        ("whispercpp.srt", HELLO),
        ("whispercpp.csv", ["0: Hello there.", "1: Hola."]),
        ("flex.eaf", ["A: la rana"]),
        ("licence.eaf", ["ANA: we went home"]),
        ("decimal-time.eaf", ["ANA: first", "BO: second", "ANA: third"]),
        ("negative.TextGrid", ["ANA: first", "ANA: second"]),
        ("point-time.TextGrid", ["ANA: first", "ANA: second"]),
        ("exponent.TextGrid", ["ANA: vamos a la beach"]),
        ("header-no-speaker.tsv", ["UNKNOWN: muchas thanks"]),
        ("nested-retrace.cha", ["MOT: shall we go to the go to the park"]),
        ("wa-old-ios.txt", MEETING),
        ("wa-french.txt", MEETING),
        ("wa-chinese.txt", MEETING),
        ("wa-names.txt", [MEETING[0], 'ANA "NITA" PAZ: yes at noon', MEETING[2]]),
        ("wa-marks.txt", ["ROSA: kommst du heute", "IVO: ja gegen acht", "ROSA: prima bis dann"]),
        ("wa-notices.txt", ["ROSA: kommst du heute", "IVO: ja klar", "ROSA: unser Garten"]),
        ("chevrons.srt", ["CHAIR: Shall we start?", "UNKNOWN: Yes, please.", "CHAIR: Good."]),
        ("pipes.txt", ["ANA: shall we start?", "BO: yes, go on.", "ANA: good."]),
        (
            "otter.txt",
            [
                "ROSA VALE: Shall we start with the garden",
                "IVO MARSH: Yes the beans are up",
                "ROSA VALE: Good news",
            ],
        ),
        (
            "sorted-by-speaker.csv",
            ["ANA: where are the keys", "BO: on the table", "ANA: thank you", "BO: not at all"],
        ),
    ],
)
def test_each_case_has_the_right_talk_however_it_is_saved(tmp_path, name, expected):
    content = (CASES / name).read_bytes()
    from_windows = b"\xef\xbb\xbf" + content.replace(b"\r", b"").replace(b"\n", b"\r\n")
    for saved in (content, from_windows, content + b"\n\n"):
        (tmp_path / name).write_bytes(saved)
        assert said(read_corpus(tmp_path / name)) == expected


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("span.cha", {}, ["spa spa eng eng spa", "eng eng spa spa"]),
        ("unaligned.eaf", LANGUAGE_TIERS, ["eng eng eng", "spa spa spa"]),
        ("partial-lang.eaf", LANGUAGE_TIERS, ["", ""]),
        ("lang-ref.eaf", {}, ["eng eng eng", "spa spa"]),
        (
            "parallel-tags.csv",
            {"columns": {"word": "tokens", "language": "tags"}},
            ["en en es es", "es en"],
        ),
        ("hash-comment.txt", {"columns": {"word": "2", "language": "3"}}, ["gn es", "gn es"]),
        ("mixed-tag.conllu", {}, ["qu mixed qu es"]),
    ],
)
def test_each_case_has_the_right_tags(name, options, expected):
    talks = read_corpus(CASES / name, **options).conversations.values()
    assert [" ".join(u.languages).strip() for talk in talks for u in talk.utterances] == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("typed-wrapped.txt", None, "line 2: .* Join a wrapped line"),
        ("a.txt", "Ana: we met\nat 10:30 sharp\nBen: ok", "line 2: .* Join a wrapped line"),
        ("a.txt", "Ana: he said\nmira: no\nBen: ok", 'line 2: "mira" could be a speaker'),
        ("a.txt", "Ana: see\nhttps://a.example\nBen: ok", "line 2: "),
        ("midnight.csv", None, "line 4: the time goes back"),
        ("two-tapes.csv", None, "line 4: the time goes back"),
        ("hombre-mujer.csv", None, "male or mujer"),
        ("a.json", '[{"speaker": ["a", "b"], "text": ["x", "y"]}]', "a list of speakers"),
        ("a.csv", "speaker,word,language\nA,a b c,en es", "Give one tag, or one a word"),
        ("a.mp3", "ID3", "is a recording.* whisperx"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content or (CASES / name).read_text("utf-8"), "utf-8")
    with pytest.raises(SociolectError, match=cause):
        read_corpus(tmp_path / name)


def test_times_are_the_sources_own():
    def times(name, column="end", **options):
        return read_corpus(CASES / name, **options).to_pandas().get(column, default=None)

    assert [times(f"whispercpp.{end}").max() for end in ("csv", "json", "srt")] == [4.5, 4, 4]
    assert list(times("negative.TextGrid", "start")) == [-2, 1]
    assert list(times("whatsapp-ios.txt", "start").diff()[1:]) == [29, 80]
    assert times("unaligned.eaf") is None
    assert times("unaligned.eaf", "translation")[1] == "I cannot go"


def test_people_and_their_order():
    assert len(set(read_corpus(CASES / "zoom-names.vtt").to_pandas()["speaker"])) == 4
    assert [line.split()[1] for line in said(read_corpus(CASES / "movie"))] == [
        *("First,", "Second,", "Third,")
    ]


@pytest.mark.parametrize("name", ["other-tag.conll", "lince-ne.conll", "mixed-tag.conllu"])
def test_every_command_finds_the_same_two_languages(cli, name):
    languages = json.loads(cli("corpus", CASES / name, "--json").out)["languages"]
    assert set(languages) in ({"id", "en"}, {"lang1", "lang2"}, {"qu", "es"})
    assert list(describe(CASES / name).languages) == languages


def test_one_rule_says_which_tags_are_languages():
    tags = Counter({"und": 9, "zxx": 9, "mul": 9, "en-us": 3, "en": 2, "es": 4})
    assert languages_used(tags) == ["en-us", "es"]
    assert [match_language("fy-nl", ("fy", other)) for other in ("nl", "en")] == [None, "fy"]
    assert [language_code(tag) for tag in ("español", "farsi", "cymraeg")] == ["es", "fa", "cy"]
    assert all(language_code(tag) == tag for tag in ("spanishenglish", "darija"))


def test_a_mistyped_tag_and_guessed_notes_are_warned_of_by_every_result(cli):
    talk = read_corpus("sample/chat").to_pandas("words")
    talk.loc[talk.index[talk["language"] == "spa"][:3], "language"] = "span"
    talk.loc[::20, "word"] = "{más}"
    talk.assign(gender=talk["speaker"].map({"SP1": "f", "SP2": "m"})).to_csv("a.csv", index=False)
    spoken = {"format": "spoken"}
    replies = Replies(PairSettings("a.csv", **spoken))
    data = SwitchHistories(corpus="a.csv", **spoken)
    data.setup("fit")
    tagged = [
        json.loads(cli("corpus", "a.csv", "--format=spoken", "--json").out)["warnings"],
        describe("a.csv", **spoken).warnings,
        data.warnings("test"),
    ]
    assert all('"span", on 2 words, may be a typo for "spa"' in " ".join(own) for own in tagged)
    for warnings in (*tagged, style_warnings(replies, [])):
        assert "5% of the words were left out" in " ".join(warnings) and "{más}" in str(warnings)
    assert not describe("sample/chat").warnings


_SPOKEN = st.sampled_from(["casa", "[we", "went]", "[ya]", "o[kay]", "(really)", "<sí>", "e::h"])
_NOTES = st.sampled_from(["[inaudible]", "(0.5)", "((door slams))", "{tape ends}", "[loud noise]"])


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=15)
@given(st.lists(st.lists(_SPOKEN | _NOTES, max_size=5), min_size=1, max_size=4))
def test_each_word_of_a_source_is_read_or_counted(tmp_path_factory, name, texts):
    turns = [("Ana", n, n + 0.5, " ".join(["so", *own])) for n, own in enumerate(texts)]
    (path := tmp_path_factory.mktemp("talk") / name).write_bytes(WRITERS[name](turns).encode())
    corpus, pieces = read_corpus(path), [piece for own in texts for piece in ("so", *own)]
    notes = [piece for piece in pieces if " " in piece or piece in ("[inaudible]", "(0.5)")]
    read = [re.sub(r"\W", "", word) for word in corpus.to_pandas("words")["word"]]
    assert read == [re.sub(r"\W", "", piece) for piece in pieces if piece not in notes]
    assert corpus.skipped.total() == len(notes)
    (talk,) = corpus.conversations.values()
    assert list(talk.guessed_notes) == [note for note in notes if " " in note]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("csv", ",1,", ",?,"), ("srt", "speaker 1", "speaker ?"), ("json", '"1"', '"?"')],
)
def test_whisper_cpps_undecided_speaker_is_nobody(tmp_path, name, old, new):
    text = (CASES / f"whispercpp.{name}").read_text("utf-8")
    (path := tmp_path / f"a.{name}").write_text(text.replace(old, new), "utf-8")
    assert said(read_corpus(path))[1] == "UNKNOWN: Hola."
