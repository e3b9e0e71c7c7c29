import gzip
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from zipfile import ZipFile
from zlib import crc32

import pytest

from sociolect import read_corpus
from sociolect.corpora.downloads import PUBLIC_CORPORA
from tests.builders import rows
from tests.conftest import HEADER


class Handler(SimpleHTTPRequestHandler):
    """Adds the two headers that a model hub's client needs."""

    def end_headers(self):
        self.send_header("ETag", f'"{crc32(self.path.encode())}"')
        self.send_header("X-Repo-Commit", "a" * 40)
        super().end_headers()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIOLECT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(Handler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(tmp_path, name, transcripts):
    source = PUBLIC_CORPORA[name]
    path = tmp_path / "site" / source.repository / "archive" / f"{source.commit}.zip"
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w") as archive:
        for stray in ("alpha/old.cha", "beta/corrections.txt", "beta/../../outside.cha"):
            archive.writestr(f"top/{stray}", "not wanted")
        for number in range(transcripts):
            archive.writestr(f"top/beta/talk{number}.cha", f"{HEADER}*AAA:\thello .\n")
    return path


@pytest.mark.parametrize(("name", "transcripts"), [("miami", 56), ("siarad", 69)])
def test_download_gives_what_the_recipes_read(cli, mirror, tmp_path, name, transcripts):
    archive = publish(tmp_path, name, transcripts)
    printed = cli("download", name, "--mirror", mirror).out
    assert "GPLv3+" in printed and "Deuchar" in printed
    corpus = read_corpus(tmp_path / "data" / name)
    assert (len(corpus.conversations), corpus.skipped) == (transcripts, {})
    assert {path.name for path in (tmp_path / "data" / name).iterdir()} == {"chat", ".chat.lock"}

    archive.unlink()
    assert f"{transcripts} files are in" in cli("download", name, "--mirror", mirror).out


def test_a_failed_download_leaves_nothing(refused, mirror, tmp_path):
    assert "404" in refused("download", "miami", "--mirror", mirror)
    archive = publish(tmp_path, "miami", 3)
    assert "3 files, not 56" in refused("download", "miami", "--mirror", mirror)
    archive.write_bytes(archive.read_bytes()[:200])
    assert "not a zip file" in refused("download", "miami", "--mirror", mirror)
    assert [path.name for path in (tmp_path / "data/miami").iterdir()] == [".chat.lock"]


def test_a_users_own_files_are_not_replaced(refused, mirror, tmp_path):
    publish(tmp_path, "miami", 56)
    own = tmp_path / "data/miami/chat/talk0.cha"
    own.parent.mkdir(parents=True)
    own.write_text("corrected")
    assert "Move it away" in refused("download", "miami", "--mirror", mirror)
    assert own.read_text() == "corrected"


def served(tmp_path, name, file):
    source = PUBLIC_CORPORA[name]
    path = tmp_path / "site" / source.repository / "raw" / source.commit / file
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def test_switchboard_becomes_two_tables(cli, mirror, tmp_path):
    facts = [f"{side}_caller{fact}" for side in ("from", "to") for fact in ("", "_sex")]
    facts += [f"{s}_caller_{f}" for s in ("from", "to") for f in ("birth_year", "dialect_area")]
    with ZipFile(served(tmp_path, "switchboard", "swda.zip"), "w") as archive:
        archive.writestr(
            "swda/swda-metadata.csv",
            f"conversation_no,{','.join(facts)},talk_day,topic_description\n"
            "7,11,MALE,22,FEMALE,1950,NYC,1960,WESTERN,920323,CHILD CARE\n",
        )
        archive.writestr("__MACOSX/swda/._sw_7.utt.csv", b"\xff")
        archive.writestr(
            "swda/sw00utt/sw_7.utt.csv",
            'conversation_no,act_tag,caller,text\n7,sd,A,"{D Well, } [ I, + I ] -- ((see)) /"\n'
            "7,x,B,<Laughter>.\n7,b,B,#Uh-huh.# / *[[a note]]\n",
        )
    printed = cli("download", "switchboard", "--mirror", mirror)
    assert "CC BY-NC-SA" in printed.out and "Left out 1 rows" in printed.err
    folder = tmp_path / "data/switchboard"
    talk = read_corpus(
        folder, folder / "speakers.csv", conversations=folder / "conversations.csv"
    ).conversations["7"]
    assert talk.attributes == {"topic": "child care", "date": "1992-03-23"}
    said = [(u.speaker, " ".join(u.words)) for u in talk.utterances]
    assert said == [("11", "Well, I, I see"), ("22", "Uh-huh.")]
    facts = {"gender": "female", "birth_year": "1960", "dialect_area": "WESTERN"}
    assert talk.speakers["22"].attributes.items() >= facts.items()


def test_real_switchboard_calls_convert_to_the_reference_tables(cli, mirror, tmp_path, data):
    raw = data("switchboard/raw-sample")
    with ZipFile(served(tmp_path, "switchboard", "swda.zip"), "w") as archive:
        for file in raw.rglob("*.csv"):
            archive.write(file, file.relative_to(raw))
    cli("download", "switchboard", "--mirror", mirror)
    ours, reference = tmp_path / "data/switchboard", raw.parent
    lines, expected = (
        gzip.decompress((folder / "utterances.csv.gz").read_bytes()).splitlines()
        for folder in (ours, reference)
    )
    assert len(lines) > 500 and lines == expected[: len(lines)]
    speakers, known = rows(ours / "speakers.csv"), rows(reference / "speakers.csv")
    assert len(speakers) == 10 and all(speaker in known for speaker in speakers)
    calls, known = rows(ours / "conversations.csv"), rows(reference / "conversations.csv")
    assert len(calls) == 5 and all(call in known for call in calls)


def test_cped_comes_whole_or_not_at_all(cli, refused, mirror, tmp_path):
    for part in ("train", "valid", "test"):
        assert "404" in refused("download", "cped", "--mirror", mirror)
        assert not (tmp_path / "data/cped").exists()
        text = f"\ufeffDialogue_ID,Speaker,Gender,Utterance\n{part}1,甲,female,你好\n"
        served(tmp_path, "cped", f"data/CPED/{part}_split.csv").write_text(text, encoding="utf-8")
    assert "Apache-2.0" in cli("download", "cped", "--mirror", mirror).out
    parts = {c.id: c.part for c in read_corpus(tmp_path / "data/cped").conversations.values()}
    assert parts == {"train1": "train", "valid1": "val", "test1": "test"}


def test_personaldialog_comes_from_a_hub(cli, mirror, tmp_path):
    folder = tmp_path / "site/datasets/silver/personal_dialog/resolve/main"
    folder.mkdir(parents=True)
    record = b'{"dialog": [["a"], ["b"]], "uid": [0, 1], "profile": [{}, {}]}\n'
    for name in ("dialogues_train", "dev_random", "test_random"):
        (folder / f"{name}.jsonl.gz").write_bytes(gzip.compress(record))
    assert "Zheng" in cli("download", "personaldialog", "--mirror", mirror).out
    corpus = read_corpus(tmp_path / "data/personaldialog")
    assert [c.part for c in corpus.conversations.values()] == ["val", "train", "test"]
    assert not corpus.skipped
