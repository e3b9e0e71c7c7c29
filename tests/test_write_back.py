"""Tags go back into copies of ELAN and CHAT files, and nothing else changes."""

import re
from itertools import zip_longest
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sociolect import SociolectError, read_corpus, tag
from sociolect.packaged import locate
from tests.builders import LANGUAGES
from tests.transcripts import dependent, eaf

CASES = Path(__file__).with_name("cases")
COLUMNS = ["conversation", "utterance", "speaker", "word", "language", "confidence", "guess"]
REAL = [
    *(f"formats/elan/{name}.eaf" for name in ("file02", "test_symbolic_tiers", "test_utterance")),
    "formats/elan/test_utterance_word.eaf",
    *(f"formats/chat/{name}.cha" for name in ("ca", "indent-overlap-in-word", "long-features")),
    *(
        f"formats/chat/{name}.cha"
        for name in ("overlap-points", "softer", "FC-009b_v", "FC-035_v2")
    ),
    "miami/chat/sastre1.cha",
]


def check_unchanged(original, copy):
    """By the files' own syntax, and not by our readers."""
    if original.suffix == ".cha":
        lines = copy.read_bytes().splitlines(keepends=True)
        added = [n for n, line in enumerate(lines) if line.startswith(b"%xlang:\t")]
        assert added and all(lines[n - 1][:1] in b"*\t" for n in added)
        assert (
            b"".join(own for n, own in enumerate(lines) if n not in added) == original.read_bytes()
        )
        return
    before, after = (ElementTree.parse(file).getroot() for file in (original, copy))
    ids = [own.get("ANNOTATION_ID") for own in after.iterfind("TIER/ANNOTATION/*")]
    assert len(ids) == len(set(ids))
    assert after.find("CONSTRAINT[@STEREOTYPE='Symbolic_Association']") is not None
    kinds = [child.tag for child in after]
    assert "TIER" not in kinds[kinds.index("LINGUISTIC_TYPE") :]
    known = {ElementTree.tostring(child).strip() for child in before}
    new = [child for child in after if ElementTree.tostring(child).strip() not in known]
    assert len(after) - len(new) == len(before)
    for tier in (child for child in new if child.tag == "TIER"):
        (parent,) = (t for t in before.iter("TIER") if t.get("TIER_ID") == tier.get("PARENT_REF"))
        theirs = {own.get("ANNOTATION_ID") for own in parent.iterfind("ANNOTATION/*")}
        assert {own.get("ANNOTATION_REF") for own in tier.iter("REF_ANNOTATION")} <= theirs
    assert {child.tag for child in new} - {"CONSTRAINT"} == {"TIER", "LINGUISTIC_TYPE"}


def tags(corpus):
    return corpus.to_pandas("words").filter(COLUMNS)


@pytest.mark.parametrize("name", REAL)
@pytest.mark.long
def test_a_real_file_comes_back_with_its_tags_and_all_else(data, tmp_path, name):
    corpus = tag(data(name), ["zho", "eng"] if "FC-" in name else LANGUAGES)
    (copy,) = corpus.write_back(tmp_path / "once")
    check_unchanged(data(name), copy)
    assert tags(read_corpus(copy)).equals(tags(corpus))
    (again,) = tag(copy, corpus.languages).write_back(tmp_path / "twice")
    check_unchanged(data(name), again)


@pytest.mark.parametrize("format", ["elan", "chat"])
def test_the_command_writes_copies_that_can_be_corrected(cli, refused, format):
    Path("talk/day 1").mkdir(parents=True)
    for file in sorted(locate(f"sample/{format}").iterdir())[:2]:
        bare = re.sub(rb"@s(:\S+)?(?=\s)|\[- \w+] ", b"", file.read_bytes())
        Path("talk/day 1", file.name).write_bytes(bare.replace(b"\n", b"\r\n"))
    command = ["tag", "talk", "--languages", *LANGUAGES, "--format", format, "--out"]
    assert "of the wrong tags among the doubtful" in cli(*command, "tagged").out
    original, copy = (min(Path(folder).rglob("[!.]*.*")) for folder in ("talk", "tagged"))
    check_unchanged(original, copy)
    assert "model-labelled" in cli("corpus", "tagged").out
    assert "corpus's own folder" in refused(*command, "talk")

    copy.write_bytes(re.sub(rb"/(eng|spa)/[\d.]+", b"/fra", copy.read_bytes(), count=1))
    assert "would be lost" in refused(*command, "tagged")
    words = tags(tag("tagged", LANGUAGES))
    assert list(words[words["guess"] == ""]["language"]) == ["fra"]


TIER = "%xlang:\tla/spa/0.9 casa/spa/1 grande/spa"


def tags_and_owners(corpus):
    """Each word's tag, with a star if it counts as a person's."""
    return " ".join(
        (tag or "-") + ("*" if tag and confidence is None else "")
        for conversation in corpus.conversations.values()
        for utterance in conversation.utterances
        for tag, confidence in zip_longest(utterance.languages, utterance.confidences)
    )


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["*AAA:\tla casa grande .", TIER], "spa spa spa*"),
        (["*AAA:\tsu casa grande .", TIER], "- spa spa*"),
        (["*AAA:\tla otra casa grande .", TIER], "spa - spa spa*"),
        (["*AAA:\tcasa grande .", TIER], "spa spa*"),
        (["*AAA:\tla casa grande .", TIER, "*BBB:\tqué bien ."], "spa spa spa* - -"),
        (["*AAA:\tla casa@s:eng grande .", TIER], "spa eng* spa*"),
        (["*AAA:\t<la casa> [@s:eng] grande .", TIER], "eng* eng* spa*"),
        (["*AAA:\t[- spa] la casa grande .", TIER], "spa* spa* spa*"),
        (["*AAA:\tla house@s:eng grande@s:es .", TIER], "spa eng* es*"),
    ],
)
def test_after_an_edit_each_tag_stays_on_its_word_and_with_its_owner(chat, lines, expected):
    assert tags_and_owners(read_corpus(chat(*lines))) == expected


def test_a_changed_word_is_tagged_anew_in_chat_and_in_elan(tmp_path):
    edited = read_corpus(CASES / "edited-after-tagging.cha")
    assert tags_and_owners(edited).split()[5:11] == ["spa", "spa", "-", "spa", "spa", "spa"]
    assert "*" not in tags_and_owners(edited)
    assert tags_and_owners(tag(edited, LANGUAGES)).split()[5:11] == ["spa"] * 6

    (tmp_path / "a.eaf").write_text(eaf({"Ana": [(0, 1, "perdió las llaves, ayer")]}), "utf-8")
    (copy,) = tag(tmp_path / "a.eaf", LANGUAGES).write_back(tmp_path / "tagged")
    copy.write_text(copy.read_text("utf-8").replace("perdió las", "perdió sus"), "utf-8")
    assert tags_and_owners(read_corpus(copy)) == "spa - spa spa"


def test_two_tags_that_a_person_gave_one_word_must_agree(chat):
    with pytest.raises(SociolectError, match=r'line 7: "grande" is marked as eng, but .* says spa'):
        read_corpus(chat("*AAA:\tla casa grande@s:eng .", TIER))


@pytest.mark.parametrize("note", ["$SPA throughout", "eng/spa", "spa spa spa spa spa", ""])
def test_a_users_own_xlang_tier_is_kept_and_is_no_tags(tmp_path, note):
    original = (CASES / "own-xlang.cha").read_text("utf-8").replace("$SPA throughout", note)
    path = tmp_path / "talk.cha"
    path.write_text(original, "utf-8")
    for folder in ("once", "twice"):
        (path,) = tag(path, LANGUAGES).write_back(tmp_path / folder)
        assert tags_and_owners(read_corpus(path)) == "spa spa spa spa spa"
        assert re.subn(r"%xlang2:.*\n", "", path.read_text("utf-8")) == (original, 1)


@pytest.mark.parametrize("tier_type", ["hers", "sociolect-languages"])
def test_a_users_elan_tier_and_ids_are_kept_and_not_repeated(tmp_path, tier_type):
    xml = eaf({"Ana": [(0, 1, "mi casa grande")]})
    xml = dependent(xml, "tags@Ana", "Ana", [("tags-a0", "a0", "a greeting")])
    path = tmp_path / "a.eaf"
    path.write_text(xml.replace("PARENT_REF", f'LINGUISTIC_TYPE_REF="{tier_type}" PARENT_REF'))
    for folder in ("once", "twice"):
        (path,) = tag(path, LANGUAGES).write_back(tmp_path / folder)
        root = ElementTree.parse(path).getroot()
        assert [tier.get("TIER_ID") for tier in root.iter("TIER")] == [
            "Ana",
            "tags@Ana",
            "tags2@Ana",
        ]
        ids = [entry.get("ANNOTATION_ID") for entry in root.iterfind("TIER/ANNOTATION/*")]
        assert len(set(ids)) == 3 and len(root.findall("LINGUISTIC_TYPE")) == 1
        assert list(read_corpus(path).to_pandas()["tags"]) == ["a greeting"]


def test_only_files_can_be_written_back(tmp_path):
    with pytest.raises(SociolectError, match=r"no \.eaf or \.cha file"):
        tag(CASES / "overlap.txt", LANGUAGES).write_back(tmp_path)
