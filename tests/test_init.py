import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from sociolect.packaged import locate
from tests.builders import rows, table
from tests.language_models import save_language_model
from tests.test_own_files import workbook
from tests.test_recipes import TINY


def follow(cli, printed, **options):
    """Run the commands that `init` printed, with some more options for each."""
    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^  (.*)", printed)]
    for command in commands:
        cli(*command, *options.get(command[0], []))
    return [command[0] for command in commands]


@pytest.mark.slow
@pytest.mark.long
def test_from_two_workbooks_to_replies_and_reports(cli):
    sample = rows("sample/replies.csv")
    talk = [
        ["Call", "Speaker", "Said"],
        *([r["conversation"], r["speaker"], r["text"]] for r in sample),
    ]
    people = {row["speaker"]: row["gender"] for row in sample}
    Path("My #1 calls.xlsx").write_bytes(workbook(talk=talk))
    Path("people.xlsx").write_bytes(workbook(people=[["Speaker", "Sex"], *people.items()]))
    init = ["init", "My #1 calls.xlsx", "--speakers=people.xlsx"]
    printed = cli(*init, "--columns", "conversation=Call", "text=Said").out
    assert "sociolect tag" in printed and "in 4 styles, by gender" in printed
    quick = {"fit": ["--trainer.max_steps=2"], "test": ["--data.max_scored=30"]}
    assert "which speaks English." in printed
    quick["fit"].append(f"--model.pretrained={save_language_model('base')}")
    quick["test"].append("--data.fluency_model=base")
    quick |= {"generate": ["--post=hello"], "styles": ["--permutations=9"]}
    assert follow(cli, printed.partition("Styles")[2], **quick) == [
        "styles",
        "report",
        "fit",
        "test",
        "generate",
        "report",
    ]
    assert len(list(Path("runs").rglob("report.html"))) == 2


@pytest.mark.slow
def test_from_transcripts_to_an_explanation_and_an_edited_recipe_is_kept(cli):
    init = ["init", "sample/chat", "--speakers", "sample/speakers.csv"]
    printed = cli(*init).out.partition("Styles")[0]
    trees, _, stream = printed.partition("The stream model")
    assert "sample-trees.yaml" in trees and "sample-switch.yaml" in stream
    assert follow(cli, trees) == ["variable", "describe", "fit", "test", "explain", "report"]
    assert follow(cli, stream, fit=[*TINY, "--trainer.max_steps=2", "--model.trees=5"]) == ["fit"]
    Path("sample-switch.yaml").write_text("edited")
    assert "sample-switch-2.yaml" in cli(*init).out and not Path("sample-styles-2.yaml").exists()
    assert Path("sample-switch.yaml").read_text() == "edited"


def test_the_settings_follow_the_corpus(cli, refused, tmp_path):
    first = {}
    edited = [
        {
            "conversation": row["conversation"],
            "speaker": "AB"[
                first.setdefault(row["conversation"], row["speaker"]) == row["speaker"]
            ],
            "text": "我们今天去看电影",
            "town": row["gender"][0],
        }
        for row in rows("sample/replies.csv")[:700]
    ]
    assert "give --local-speakers" in refused("init", table(tmp_path, edited))
    printed = cli("init", table(tmp_path, edited), "--local-speakers").out
    assert "seems to be in Chinese, so first name a model" in printed
    found = yaml.safe_load(Path("table-styles.yaml").read_text("utf-8"))["data"]
    assert (found["attribute"], found["segmentation"], found["local_speakers"]) == (
        "town",
        "jieba",
        True,
    )
    assert found["pool"] < 20


def test_a_corpus_that_supports_no_training_gets_no_recipe(cli, refused, chat, tmp_path):
    assert "supports no task" in refused("init", chat("*AAA:\tsí@s:spa ."))
    for corpus in ("sample/chat/madeup01.cha", shutil.copytree(locate("sample/chat"), "${a}")):
        *_, command = re.findall(r"(?m)^  (.*)", cli("init", corpus).out)
        assert shlex.split(command)[1] == "describe"
    assert not list(tmp_path.glob("*.yaml"))
