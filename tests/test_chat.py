import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect import SociolectError, read_corpus
from sociolect.corpora.files import Reading
from sociolect.corpora.readers.chat import read_chat
from tests.conftest import HEADER


def tagged(path):
    utterances = read_chat(path, Reading()).utterances
    return " ".join(
        f"{w}/{tag}" for u in utterances for w, tag in zip(u.words, u.languages, strict=True)
    )


@pytest.mark.parametrize(
    ("tier", "expected"),
    [
        ("my casa@s:spa . \x15124_3849\x15", "my/eng casa/spa"),
        ("[- spa] mi house@s:eng ?", "mi/spa house/eng"),
        ("+< [-spa] sí +...", "sí/spa"),
        ("my casa@s .", "my/eng casa/spa"),
        ("[- spa] mi house@s$n .", "mi/spa house/eng"),
        ("<it is> [//] it [/] it's [=! laughs] !", "it/eng is/eng it/eng it's/eng"),
        ("&=laugh &sm &-uh (.) (1.5) 0is xxx www yyy so ‡ +/.", "so/eng"),
        ("[- spa] a(de)lante (o) n:o .", "adelante/spa o/spa no/spa"),
        ("“New_York@s:eng&spa” , ok@s:SPA”.", "New_York/eng&spa ok/spa"),
        (
            "bang@o b@l la@si ↫b-b↫boy gonna [: going to] .",
            "bang/eng b/eng la/eng boy/eng gonna/eng",
        ),
        ("one\n\ttwo@s\n\tthree . •12_34•", "one/eng two/spa three/eng"),
    ],
)
def test_words_and_their_languages(chat, tier, expected):
    assert tagged(chat(f"*AAA:\t{tier}", "%eng:\ta gloss\n\tthat goes on")) == expected


def test_utterance_numbers_count_wordless_lines_and_skips_are_counted(chat):
    corpus = read_corpus(chat("*AAA:\txxx &=sigh .", "%com:\tnoise", "*BBB:\tyes 0it ."))
    assert [u.number for u in corpus.conversations["talk"].utterances] == [2]
    assert corpus.skipped == {
        "utterance without a word": 1,
        "unintelligible or untranscribed speech": 1,
        "fragment or event": 1,
        "omitted word": 1,
    }


def test_ids_give_age_and_gender(chat):
    speakers = read_chat(chat("*AAA:\thi ."), Reading()).speakers
    assert speakers["AAA"].attributes == {"age": "27", "gender": "female"}
    assert speakers["BBB"].attributes == {"age": "61", "gender": "male"}


@pytest.mark.parametrize("marker", ["s:eng&spag", "s:&eng", "s:", "s;spa", "s:sap", "sspa"])
def test_a_mistyped_tag_is_counted_and_ambiguous(chat, marker):
    corpus = read_corpus(chat(f"*AAA:\tthe casa@{marker} ."))
    [utterance] = corpus.conversations["talk"].utterances
    assert utterance.words == ("the", "casa")
    assert utterance.languages[1] not in ("eng", "spa")
    assert [(("tag" in reason), n) for reason, n in corpus.skipped.items()] == [(True, 1)]


def test_a_transcript_without_headers_has_no_tags(chat):
    assert tagged(chat("*AAA:\thola there .", header="")) == "hola/ there/"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\t", "    "),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace("*AAA", " *aaa").replace("@Languages", "@languages"),
    ],
)
def test_files_as_editors_save_them_read_the_same(chat, save):
    path = chat("*AAA:\tmy casa@s", "\tis here .", "*BBB:\t[- spa] sí .")
    clean = read_corpus(path)
    path.write_bytes(save(path.read_text(encoding="utf-8")).encode())
    assert read_corpus(path) == clean


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("just words", "is not CHAT"),
        ("*AAA no colon .", "code and a colon"),
        ("*AAA:\thello [=! laughs .", "square bracket"),
        ("@ID:\teng", "@ID needs"),
    ],
)
def test_a_malformed_line_is_named(chat, line, cause):
    with pytest.raises(SociolectError, match=rf"talk\.cha, line 8: .*{cause}"):
        read_corpus(chat("*AAA:\tfine .", line))


def test_other_encodings_are_refused_with_the_line(chat):
    path = chat("*AAA:\tcafé .")
    path.write_bytes(path.read_text(encoding="utf-8").encode("latin-1"))
    with pytest.raises(SociolectError, match="line 7: not UTF-8"):
        read_corpus(path)


words = st.text("abcñé", min_size=1, max_size=6)
noise = st.sampled_from(["", "(.)", "&=laugh", "[/]", "[=! so loud]", "xxx", "&uh", "+/.", "0x"])


@given(st.lists(st.tuples(noise, words, st.sampled_from(["eng", "spa", "eng&spa"])), min_size=1))
def test_markup_never_changes_the_words(tmp_path_factory, tokens):
    path = tmp_path_factory.getbasetemp() / "noisy.cha"
    tier = " ".join(f"{mark} <{word}@s:{tag}>" for mark, word, tag in tokens)
    path.write_text(f"{HEADER}*AAA:\t{tier} .\n", encoding="utf-8")
    assert tagged(path) == " ".join(f"{word}/{tag}" for _, word, tag in tokens)


@given(st.lists(st.sampled_from([*"*@%:\t\n []<>()&+|-s0é\x15", "*AAA:", "@ID:", "@s:", "[- "])))
def test_any_text_gives_a_conversation_or_our_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzzed.cha"
    path.write_text(f"{HEADER}*AAA:\t{''.join(pieces)}", encoding="utf-8")
    try:
        conversation = read_chat(path, Reading())
    except SociolectError as error:
        assert "fuzzed.cha, line" in str(error)
    else:
        for utterance in conversation.utterances:
            assert all(utterance.words)
            assert len(utterance.words) == len(utterance.languages) > 0


@st.composite
def phrases(draw, depth=0):
    """Text with nested groups and codes, and each of its words' language and whether it stands."""
    pieces = []
    expected = []
    for _ in range(draw(st.integers(1, 3))):
        if depth < 3 and draw(st.booleans()):
            text, scope = draw(phrases(depth + 1))
            text = f"<{text}>"
        else:
            text, scope = draw(st.sampled_from(["go", "(be)cause", "it's"])), [("", True)]
        for code in draw(st.lists(st.sampled_from(SCOPED_CODES), max_size=2)):
            text += f" {code}"
            if code.startswith("[/"):
                scope = [(language, False) for language, _ in scope]
            elif code == "[@s:spa]":
                scope = [("spa", stands) for _, stands in scope]
        pieces += [draw(st.sampled_from(["", "(.) ", "&-uh ", "&=laughs ", "+< "])) + text]
        expected += scope
    return " ".join(pieces), expected


SCOPED_CODES = ["[/]", "[//]", "[<]", "[>1]", "[@s:spa]", "[: a <b>]", "[=! loud]", "[*]", "[?]"]


@given(phrases())
def test_a_code_holds_for_its_whole_group_however_groups_are_nested(tmp_path_factory, phrase):
    text, expected = phrase
    analysis = " ".join("v|go" for _, stands in expected if stands)
    path = tmp_path_factory.getbasetemp() / "nested.cha"
    path.write_text(f"{HEADER}*AAA:\t{text} .\n%mor:\t{analysis} .\n", encoding="utf-8")
    (utterance,) = read_chat(path, Reading()).utterances
    assert list(utterance.languages) == [language or "eng" for language, _ in expected]
    assert list(utterance.word_annotations["pos"]) == [
        "v" if stands else "" for _, stands in expected
    ]


# The conversation-analysis marks of the CHAT manual.
ANALYSIS = [*"⇗↗→↘⇘∞≡≈≋∾↻∆∇⁎⁇°◉▁▔☺♋∬Ϋ∮§↑↓≠Ἡ⤇⤆‹›〔〕⌈⌉⌊⌋", "⌈2", "⌉2", "⌊3", "⌋3", "⇗≋"]


@pytest.mark.parametrize("mark", ANALYSIS)
def test_a_mark_of_conversation_analysis_changes_no_word_or_tag(chat, mark):
    line = (
        f"*AAA:\t{mark} {mark}so bue{mark}no@s {mark} bueno@s{mark} ya{mark}@s ok@s:eng&spa{mark} ."
    )
    corpus = read_corpus(chat(line))
    (said,) = corpus.conversations["talk"].utterances
    assert said.words == ("so", "bueno", "bueno", "ya", "ok") and not corpus.skipped
    assert said.languages == ("eng", "spa", "spa", "spa", "eng&spa")


def test_an_utterance_runs_from_its_first_bullet_to_its_last(chat):
    lines = ["*AAA:\ta_lot \x151000_1500\x15 more .\x151600_2250\x15", "*BBB:\tΫΠΩ t_1_2 ."]
    first, second = read_corpus(chat(*lines)).conversations["talk"].utterances
    assert (first.words, first.start, first.end) == (("a_lot", "more"), 1.0, 2.25)
    assert (second.words, second.start) == (("ΫΠΩ", "t_1_2"), None)
