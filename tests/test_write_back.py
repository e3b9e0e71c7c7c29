"""Tags go back into copies of ELAN and CHAT files, and nothing else changes."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sociolect import SociolectError, read_corpus, tag
from sociolect.packaged import locate
from tests.builders import LANGUAGES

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


def test_tags_of_an_utterance_that_has_changed_are_not_used(chat):
    corpus = read_corpus(chat("*AAA:\tthe new casa .", "%xlang:\tthe/eng/0.9 casa/spa/1"))
    assert list(tags(corpus)["language"]) == ["eng"] * 3 and "other words" in str(corpus.skipped)


def test_only_files_can_be_written_back(tmp_path):
    with pytest.raises(SociolectError, match=r"no \.eaf or \.cha file"):
        tag(Path(__file__).with_name("cases") / "overlap.txt", LANGUAGES).write_back(tmp_path)
