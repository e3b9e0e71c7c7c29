"""What varies by utterance or by word is kept, and a user's own codes are joined to it."""

import re
import shutil
from collections import Counter
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sociolect
from sociolect import Conversation, Corpus, SociolectError, Speaker, Utterance, read_corpus
from sociolect.commands import main
from sociolect.corpora.files import Reading
from sociolect.corpora.summary import summarise_corpus
from sociolect.packaged import locate
from tests.models import TREES
from tests.transcripts import eaf


def column(corpus, name):
    return list(corpus.to_pandas("words")[name])


def test_chat_gives_parts_of_speech_pauses_and_retraces(chat):
    corpus = read_corpus(
        chat(
            "*AAA:\t<I want> [//] I (.) need &um casa@s , ok .",
            "%mor:\tpro:sub|I v|need n|casa&f cm|cm co|ok .",
            "*BBB:\tshe was .",
            "%aut:\tshe.PRON.SUB.F.3S was.V.3S.PAST",
            "*AAA:\tone two .",
            "%mor:\tnum|one .",
        )
    )
    assert column(corpus, "pos") == ["", "", "pro:sub", "v", "n", "co", "PRON", "V", "", ""]
    marked = corpus.to_pandas("words").set_index("word")
    assert list(marked.index[marked["after_pause"] == "yes"]) == ["need"]
    assert column(corpus, "after_retrace")[:4] == ["", "", "yes", ""]
    assert "parts of speech of an utterance" in str(corpus.skipped)


def test_tiers_and_columns_are_kept_under_their_names(tmp_path):
    tiers = {
        "Ana": [(0, 2, "we, bought pan"), (3, 4, "sí claro")],
        "Ana - pos": [(0, 2, "PRON VERB NOUN")],
        "Ana - code": [(3, 4, "answer")],
    }
    (tmp_path / "a.eaf").write_text(eaf(tiers), "utf-8")
    corpus = read_corpus(tmp_path / "a.eaf")
    assert column(corpus, "pos") == ["PRON", "VERB", "NOUN", "", ""]
    assert list(corpus.to_pandas()["code"]) == ["", "answer"]

    rows = {"speaker": [*"ABAB"], "text": "x y", "Act": [*"qaaq"], "note": ["", "", "hm", ""]}
    corpus = read_corpus(pd.DataFrame(rows | {"town": [*"xyxy"], "age": [30, 41, None, None]}))
    assert column(corpus, "act") == [*"qqaaaaqq"] and column(corpus, "note")[4] == "hm"
    assert list(corpus.to_pandas("speakers"))[3:] == ["town", "age"]


def test_the_real_corpora_keep_theirs(data):
    path = data("formats/conllu/kc_killkan-ud-test.conllu")
    words, covered, expected = read_corpus(path).to_pandas("words"), 0, Counter()
    for line in path.read_text("utf-8").splitlines():
        cells = line.split("\t")
        if len(cells) < 10:
            covered = 0
        elif ("-" in cells[0] or int(cells[0]) > covered) and re.search(r"[^\W_]", cells[1]):
            covered = int(cells[0].partition("-")[2] or covered)
            expected.update(
                re.findall(r"Lang=(qu|es)\b", cells[9]) + [cells[3]] * ("-" not in cells[0])
            )
    assert words["conversation"].nunique() == 3928
    for tag in ("qu", "es"):  # a range row with no language takes its parts'
        assert 0 <= (words["language"] == tag).sum() - expected[tag] <= 2
    assert (words["pos"] == "NOUN").sum() == pytest.approx(expected["NOUN"], rel=0.01)
    assert {"emotion", "da"} <= set(read_corpus(data("cped/valid_split.csv")).to_pandas())
    bangor = read_corpus(data("miami/cgwords")).to_pandas("words")
    assert list(bangor["pos"][:3]) == ["ADV", "PRON", "V"]


_WORD = st.tuples(
    st.sampled_from(["casa", "=sum", "007", "NA", "it's"]),
    st.sampled_from(["eng", "spa", "eng&spa"]),
    st.sampled_from(["N", "-V", ""]),
)
_TURN = st.tuples(st.sampled_from("AB"), st.lists(_WORD, min_size=1, max_size=3), st.booleans())


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@settings(max_examples=20)
@given(st.lists(st.lists(_TURN, min_size=1, max_size=4), min_size=1, max_size=3))
def test_a_word_table_reads_back_the_same(tmp_path_factory, ending, talks):
    def utterance(number, who, words, after_gap):
        words, tags, parts = zip(*words, strict=True)
        notes = {"act": f"act{number}"} | ({"gap": "C"} if after_gap else {})
        return Utterance(
            number, who, words, tags, annotations=notes, word_annotations={"pos": parts}
        )

    made = {}
    for n, turns in enumerate(talks):
        every = [*turns, *[(who, [("x", "eng", "N")], False) for who in "ABAB"]]
        said = tuple(utterance(number, *turn) for number, turn in enumerate(every, 1))
        made[f"t{n}"] = Conversation(
            f"t{n}", said, {"A": Speaker("A", person="ANA"), "B": Speaker("B")}
        )
    corpus, path = Corpus(made, Counter()), tmp_path_factory.mktemp("words") / f"a.{ending}"
    summarise_corpus(corpus, None, Reading(), words=path)
    ours, theirs = (read_corpus(own).to_pandas("words") for own in (corpus, path))
    pd.testing.assert_frame_equal(ours, theirs, check_like=True)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("sheets")):
        shutil.copytree(locate("sample/chat"), "chat")
        given = ["chat", "--speakers", "sample/speakers.csv"]
        main(["corpus", *given, "--words", "words.csv"])
        main(["describe", *given, "--out", ".d"])
    return folder


@pytest.fixture
def sheets(written, cli):
    shutil.copytree(written, ".", dirs_exist_ok=True)
    return {"words": "words.csv", "switches": ".d/switches.csv", "utterances": ".d/utterances.csv"}


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("name", ["words", "switches", "utterances"])
def test_a_coded_sheet_is_joined_however_it_was_sorted_and_filtered(sheets, name, ending):
    sheet = pd.read_csv(sheets[name], keep_default_na=False).sample(60, random_state=0)
    sheet["My Code"] = [f"c{n}" if n % 3 else "" for n in range(60)]
    getattr(sheet, "to_csv" if ending == "csv" else "to_excel")(f"coded.{ending}", index=False)
    plain = read_corpus("chat", "sample/speakers.csv").to_pandas("words")
    words = read_corpus("chat", "sample/speakers.csv", codes=f"coded.{ending}").to_pandas("words")
    assert set(words) - set(plain) == {"my_code"}
    place = ["conversation", "utterance", *(["position"] * (name != "utterances"))]
    coded = words[words["my_code"] != ""].drop_duplicates(place).set_index(place)["my_code"]
    assert coded.to_dict() == sheet[sheet["My Code"] != ""].set_index(place)["My Code"].to_dict()


@pytest.mark.parametrize("change", ["*SP1:\tnew .\n*", "*SP2:\t"])
@pytest.mark.parametrize("name", ["words", "switches", "utterances"])
def test_a_changed_transcript_gets_an_error_and_no_shifted_code(sheets, name, change):
    text = (path := Path("chat/madeup01.cha")).read_text("utf-8")
    longer = (
        text.replace("\n*", f"\n{change}", 1) if "new" in change else text.replace("él", "y él", 1)
    )
    path.write_text(longer, "utf-8")
    with pytest.raises(SociolectError, match=r"\.csv, line \d+: .* has changed since"):
        read_corpus("chat", codes=sheets[name])


@pytest.mark.slow
def test_no_switch_model_reads_an_annotation_or_keeps_one(cli, sample):
    def told(said):
        return replace(
            said, annotations={"hint": "zqsecret"}, word_annotations={"pos": said.languages}
        )

    noted = {n: replace(t, utterances=tuple(map(told, t.utterances))) for n, t in sample.items()}
    plain, other = (
        sociolect.fit(*TREES, {"data.corpus": Corpus(c, Counter())}) for c in (sample, noted)
    )
    assert plain.metrics == other.metrics
    assert "zqsecret" not in (other.folder / "excerpts.json").read_text("utf-8")
