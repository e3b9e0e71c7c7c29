"""Corpora that are partly tagged, spell their tags otherwise, come divided, or change."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import sociolect
from sociolect import SociolectError, open_run, read_corpus
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.packaged import locate
from tests.builders import long, rows
from tests.models import TINY, apart

STREAM, WINDOW = (f"configs/codeswitch/{name}.yaml" for name in ("stream-sample", "sample"))
BARE = {"data.speakers": None, "data.prompt": None, "trainer.callbacks": None}


@pytest.fixture(scope="module")
def words():
    """The start of each of the sample's conversations."""
    table = read_corpus("sample/chat").to_pandas("words").drop(columns="switch")
    return table[table["utterance"] <= 14].reset_index(drop=True)


def parts(run):
    return {row["conversation"]: row["part"] for row in rows(run.folder / "split.csv")}


def scored(scores):
    return set(scores.predictions["conversation"])


@pytest.mark.parametrize("recipe", [long(STREAM), WINDOW])
@pytest.mark.slow
def test_untagged_conversations_change_no_score(cli, caplog, words, recipe):
    untagged = words.assign(conversation="new" + words["conversation"], language="")
    tagged, mixed = (
        sociolect.fit(recipe, TINY, BARE, {"data.corpus": corpus})
        for corpus in (words, pd.concat([untagged, words]))
    )
    assert "Left out 30 conversations with no language tags" in caplog.text
    assert mixed.metrics == tagged.metrics and mixed.test() == tagged.test()


def test_untagged_utterances_give_no_example_and_no_label(words):
    half = words.assign(language=words["language"].where(words["utterance"] % 2 == 0, ""))
    corpus = read_corpus(half)
    task = SwitchTask(corpus.conversations)
    examples = [boundary for part in task.split for boundary in task.all_boundaries(part)]
    assert len(examples) == (words["utterance"] % 2 == 0).sum()
    assert corpus.to_pandas("words").query("utterance % 2 == 1")["switch"].isna().all()


@pytest.mark.parametrize("tags", [("en", "es"), ("English", "Spanish"), ("ENG", "es")])
def test_another_spelling_of_the_languages_gives_the_same_labels(release, words, tags):
    run = open_run("stream")
    respelt = words.replace({"language": dict(zip(("eng", "spa"), tags, strict=True))})
    ours, theirs = (run.predict(table[:400], speakers=None) for table in (words, respelt))
    assert ours["label"].sum() > 10 and theirs.equals(ours)


def test_other_languages_give_no_labels_and_a_warning(release, caplog):
    words = read_corpus("sample/chat").to_pandas("words").drop(columns="switch")
    welsh = words[:400].replace({"language": {"spa": "cym"}})
    assert open_run("stream").predict(welsh, speakers=None)["label"].isna().all()
    assert 'no word is tagged "spa", and some are tagged "cym"' in caplog.text


def test_a_split_column_divides_the_switch_task(cli, words):
    given = dict.fromkeys(words["conversation"], "train") | {"madeup03": "Dev", "madeup07": "test"}
    corpus = words.assign(split=words["conversation"].map(given))
    run = sociolect.fit(STREAM, TINY, BARE, {"data.corpus": corpus})
    assert parts(run) == given | {"madeup03": "val"}
    assert (scored(run.validate()), scored(run.test())) == ({"madeup03"}, {"madeup07"})


@pytest.mark.slow
@pytest.mark.usefixtures("short_sample")
def test_a_switch_run_keeps_its_split_when_the_corpus_grows_or_shrinks(cli):
    chat = Path(shutil.copytree(locate("sample/chat"), "chat"))
    run = sociolect.fit(STREAM, TINY, BARE, {"data.corpus": chat})
    before = run.test()
    tested = scored(before)
    assert tested == {name for name, part in parts(run).items() if part == "test"}
    for file in sorted(chat.iterdir())[:7]:
        shutil.copy(file, chat / f"added{file.name}")
    printed = cli("test", "--config", run.folder).err
    assert "has another corpus" in printed and "Left out 7 conversations" in printed
    assert rows(apart(run.folder) / "predictions.csv") == rows(run.folder / "predictions.csv")

    for file in chat.glob(f"*{min(tested)}.cha"):
        file.unlink()
    assert "has lost 1 test conversations" in cli("test", "--config", run.folder).err
    assert scored(run.test()) == tested - {min(tested)}


@pytest.mark.parametrize("name", ["classifier", "generator"])
@pytest.mark.slow
def test_a_style_run_keeps_its_split_when_the_corpus_grows(release, caplog, name):
    replies = pd.read_csv(locate("sample/replies.csv"))
    shutil.copy(locate("sample/replies.csv"), "replies.csv")
    run = sociolect.fit(
        name,
        {"data.corpus": "replies.csv", "trainer.max_epochs": 1, "trainer.limit_train_batches": 2},
    )
    before = run.test()
    added = replies[:900].assign(conversation="new" + replies["conversation"])
    pd.concat([replies, added]).to_csv("replies.csv", index=False)
    assert run.test().predictions.equals(before.predictions)
    assert "the run keeps its split" in caplog.text
    assert parts(run) == sociolect.StyleAnalysis("kit").split()


def test_a_released_switch_run_is_not_scored_on_a_new_deal(release):
    chat = Path(shutil.copytree(locate("sample/chat"), "chat"))
    for file in sorted(chat.iterdir())[:7]:
        shutil.copy(file, chat / f"added{file.name}")
    run = open_run("stream")
    no_trees = {"data.baselines": False}
    assert scored(run.test({"data.corpus": chat}, no_trees)) == scored(run.test(no_trees))
    config = Path("stream/config.yaml")
    config.write_text(config.read_text().replace("sample/chat", "chat"))  # its own is gone
    with pytest.raises(SociolectError, match="too old to hold its split"):
        run.test()


def test_a_test_part_with_no_switch_stops_fit_before_it_trains(cli, words):
    plain = words.assign(
        language=words["language"].where(words["conversation"] != "madeup07", "eng")
    )
    given = {"data.corpus": plain, "data.split": {"val": ["madeup03"], "test": ["madeup07"]}}
    with pytest.raises(SociolectError, match=r"no switches between .* in its test split"):
        sociolect.fit(STREAM, TINY, BARE, given)
    assert not Path("runs").exists()


def test_a_study_adds_no_run_once_its_data_has_changed(release, refused):
    speakers = Path(
        shutil.copytree(locate("sample"), "sample", ignore=shutil.ignore_patterns("enc*")),
        "speakers.csv",
    )
    speakers.write_text(speakers.read_text().replace("often", "sometimes"))
    error = refused("study", "--config", "study.yaml", "--out=study", "--seeds=2")
    assert "the data has changed since study/runs/prompt_null/seed_0" in error
    assert not list(Path("study").rglob("seed_1"))


def test_a_study_averages_no_runs_that_were_made_on_other_data(release, cli, refused):
    expected = rows("study/tables/scores-statistics.csv")
    for cell in Path("study/runs").iterdir():
        run = shutil.copytree(cell / "seed_0", cell / "seed_1") / "version_0"
        facts = json.loads((run / "run.json").read_text())
        (run / "run.json").write_text(json.dumps(facts | {"data": "other"}))
        (run / "metrics.json").write_text(
            json.dumps({command: {"f1": 1} for command in ("fit", "validate", "test")})
        )
    error = refused("study", "--config", "study.yaml", "--out=study", "--seeds=2")
    assert "2 of 4 runs were trained on other data" in error and "prompt_list/seed_1" in error
    assert rows("study/tables/scores-statistics.csv") == expected
    assert "2 on other data" in sociolect.write_report("study").read_text("utf-8")


def test_a_transcript_that_nobody_tagged_is_not_taken_for_monolingual(tmp_path):
    folder = shutil.copytree(locate("sample/chat"), tmp_path / "chat")
    first = folder / "madeup01.cha"
    first.write_text(re.sub(r"@s(:\S+)?(?=\s)|\[- \w+] ", "", first.read_text()))
    head = first.read_text().partition("\n*")[0]
    language = re.search(r"@Languages:\t(\w+)", head)[1]
    line = {"eng": "we found the keys at home", "spa": "ella perdió las llaves"}[language]
    (folder / "plain.cha").write_text(head + f"\n*SP1:\t{line} ." * 9 + "\n@End\n")
    used = SwitchTask(read_corpus(folder).conversations).conversations
    assert "plain" in used and "madeup01" not in used
    talks = set(sociolect.describe(folder).utterances["conversation"])
    assert "plain" in talks and "madeup01" not in talks
