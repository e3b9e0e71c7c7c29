import gzip
import json

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scale import write_dialogues
from sociolect import SociolectError, read_corpus
from sociolect.style import pair_files
from sociolect.style.settings import PairSettings

HER = {"gender": "female", "loc": "广东 广州", "tag": ["旅游;美食"]}
HIM = {"gender": "male", "loc": "其他", "tag": [""]}
RECORD = {"dialog": [["你 好"], ["早"]], "uid": [1, 0], "profile": [HER, HIM]}


def write(path, *records):
    text = "".join(json.dumps(record) + "\n" for record in records).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def turns(path):
    (talk,) = read_corpus(path).conversations.values()
    return [(dict(talk.speakers[u.speaker].attributes), u.words) for u in talk.utterances]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.jsonl.gz"])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"uid": ["1", 0.0]},
        {"dialog": ["你 好", "早"], "profile": [HER | {"tag": "旅游;美食"}, HIM | {"tag": ""}]},
        {"dialog": [["你 好"]], "uid": [1], "golden_response": ["早"], "response_profile": HER},
        {"dialog": ["你 好"], "uid": [0], "profile": [HIM]}
        | {"golden_response": "早", "responder_profile": HER},
    ],
)
def test_every_variant_reads_the_same(tmp_path, name, change):
    assert turns(write(tmp_path / name, RECORD | change)) == [
        ({"gender": "male", "loc": "其他"}, ("你", "好")),
        ({"gender": "female", "loc": "广东 广州", "province": "广东", "tag": "旅游;美食"}, ("早",)),
    ]


def test_of_two_equal_profiles_the_responder_is_the_other(tmp_path):
    record = RECORD | {"profile": [HIM, HIM], "golden_response": "好", "response_profile": HIM}
    (talk,) = read_corpus(write(tmp_path / "a.json", record)).conversations.values()
    assert [u.speaker for u in talk.utterances] == ["1", "0", "1"]


def test_half_an_emoji_becomes_text(tmp_path):
    path = write(tmp_path / "a.json", RECORD | {"dialog": ["😀", "a\ud83d"]})
    assert [words for _, words in turns(path)] == [("😀",), ("a?",)]


def test_malformed_records_are_counted_by_reason(tmp_path, caplog):
    bad = [{"uid": [0]}, {"uid": [0, 2]}, {"uid": [0, -1]}, {"profile": None}]
    corpus = read_corpus(write(tmp_path / "a.json", RECORD, *(RECORD | b for b in bad)))
    assert corpus.skipped == {
        'record whose "uid" and "dialog" differ in length': 1,
        'record whose "uid" names no profile': 2,
        'record without the list "profile"': 1,
    }
    assert "a.json, line 3" in caplog.text


def test_corpus_counts_first_pairs_as_speaker_then_listener(cli, tmp_path):
    others = [{"uid": [0, 0]}, {"profile": [HER, {"gender": ""}]}, {"dialog": ["", "早"]}]
    path = write(tmp_path / "a.json", RECORD, RECORD, *(RECORD | other for other in others))
    summary = json.loads(cli("corpus", path, "--json").out)
    assert (summary["conversations"], summary["pairs"]) == (5, {"female>male": 2})


_json = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.text("a ", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(list(HER)), inner),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from([*RECORD, "golden_response", "response_profile"]), _json))
def test_any_record_is_read_or_counted(tmp_path_factory, change):
    corpus = read_corpus(write(tmp_path_factory.getbasetemp() / "a.json", RECORD, RECORD | change))
    lost = sum(n for reason, n in corpus.skipped.items() if not reason.startswith("utterance"))
    assert len(corpus.conversations) + lost == 2


@pytest.mark.parametrize("turns", ["first", "all"])
def test_several_processes_write_the_pairs_that_one_does(tmp_path, monkeypatch, turns):
    (corpus := tmp_path / "corpus").mkdir()
    for name, count in (("dialogues_train", 150), ("dev_random", 20), ("test_random", 61)):
        write_dialogues(corpus / f"{name}.jsonl.gz", count)
    first = gzip.decompress((corpus / "dialogues_train.jsonl.gz").read_bytes()).splitlines()
    (corpus / "more.jsonl").write_bytes(
        b"\n".join([*first[:9], b"", b'{"dialog": []}', *first[50:]])
    )
    settings = PairSettings(str(corpus), turns=turns, segmentation="given", split="given")

    def written(name):
        originals, reading, _ = pair_files.write_pairs(settings, tmp_path / name)
        return pa.ipc.open_stream(tmp_path / name).read_all(), originals.tolist(), +reading.skipped

    alone = written("alone")
    monkeypatch.setattr(pair_files, "_MIN_BYTES_FOR_PARALLEL", 0)
    monkeypatch.setattr(pair_files, "_ROWS_PER_BATCH", 16)
    monkeypatch.setattr(pair_files.os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    with monkeypatch.context() as shared_only:
        shared_only.setattr(pair_files, "stream_corpus", None)
        # This step would need the whole corpus in memory.
        shared_only.setattr(
            "sociolect.corpora.folder._prefix_repeated_ids", None
        )  # it holds all the talk
        assert written("shared") == alone and len(set(alone[1])) < len(alone[1])
    (corpus / "more.jsonl").write_bytes(b"\n".join([*first[:40], b"{", *first[:40], b"{"]))
    with pytest.raises(SociolectError, match="line 41: broken JSON"):
        written("broken")
