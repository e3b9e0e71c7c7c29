"""No command or call destroys what it did not write."""

import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Barrier

import openpyxl
import pytest

import sociolect
from sociolect import SociolectError, outputs
from sociolect.commands import _COMMANDS, main
from tests.builders import rows
from tests.models import PROGRAM, RELEASE

MINE = b"weeks of work"
SPEAKERS = ("--speakers", "sample/speakers.csv")
TAG = "tag talk/one.csv --languages eng spa"


def command(line):
    return lambda: main(line.split())


@cache
def sample_words():
    return sociolect.read_corpus("sample/chat").to_pandas("words").drop(columns="switch")


@cache
def tagged():
    return sociolect.tag("talk/one.csv", ["eng", "spa"])


@cache
def described():
    return sociolect.describe("talk")


# Each writer, with one of the files that it writes. The user names those of the first table.
NAMED = {
    "corpus": (command("corpus talk --words out.csv"), "out.csv"),
    "corpus to a workbook": (command("corpus talk --words out.xlsx"), "out.xlsx"),
    "tag": (command(f"{TAG} --out out.csv"), "out.csv"),
    "tag to a workbook": (command(f"{TAG} --out out.xlsx"), "out.xlsx"),
    "TaggedCorpus.save": (lambda: tagged().save("out.xlsx"), "out.xlsx"),
    "tag into copies": (
        command("tag chat/talk.cha --languages eng spa --format chat --out ."),
        "talk.cha",
    ),
    "report --out": (command("report description --out out.html"), "out.html"),
    "write_report": (lambda: sociolect.write_report(described(), "out.html"), "out.html"),
}
STYLES = "configs/style/sample.yaml --classifiers=[bow] --permutations=0 --schemes=[2-way]"
INSIDE = {
    "describe": (command("describe talk --out out"), "out/switches.csv"),
    "Description.save": (lambda: described().save("out"), "out/tables/corpus.tex"),
    "variable": (command("variable talk --variants the el --out out"), "out/tokens.xlsx"),
    "init": (command("init talk"), "talk-trees.yaml"),
    "styles": (command(f"styles --config {STYLES} --out out"), "out/tables/f1.csv"),
    "fit": (command("fit --config trees --ckpt_path=best"), "trees/split.csv"),
    "validate": (command("validate --config trees"), "trees/validate/predictions.csv"),
    "test": (command("test --config trees"), "trees/tables/scores.tex"),
    "Run.test": (lambda: sociolect.open_run("trees").test(), "trees/predictions.csv"),
    "predict": (
        command("predict --config trees --data.corpus=talk/one.csv"),
        "trees/predict_0/predictions.csv",
    ),
    "export": (command("export trees --out out"), "out/README.md"),
    "Run.export": (lambda: sociolect.open_run("trees").export("out"), "out/config.yaml"),
    "study": (command("study --config study.yaml --out study"), "study/tables/runs.md"),
    "report": (command("report study"), "study/report.html"),
}


@pytest.fixture
def work(cli, chat):
    """A corpus in a folder, and what the latest release stored.

    What gets tagged has no tags yet, since the tagger would be cross-validated on them.
    """
    chat("*AAA:\tI bought el pan .", "*BBB:\thoy we found the keys .")
    shutil.copytree(RELEASE.with_name("340e439"), ".", dirs_exist_ok=True)
    words = sample_words()
    Path("talk").mkdir()
    untagged = words[words["conversation"] == "madeup01"].assign(language="")
    untagged.to_csv("talk/one.csv", index=False)
    words[words["conversation"].between("madeup02", "madeup06")].to_csv("talk/two.csv", index=False)


def everything():
    return [path.read_bytes() for path in Path().rglob("*") if path.is_file()]


def attempt(write):
    """Whether it wrote, and wasn't refused."""
    try:
        write()
    except (SystemExit, SociolectError):
        return False
    return True


def test_every_command_that_writes_is_in_a_table():
    # The demo only calls others, and download is refused where anything is in its way.
    silent = {"explain", "generate", "compare", "demo", "download"}
    assert _COMMANDS.keys() - silent <= NAMED.keys() | INSIDE.keys()


@pytest.mark.parametrize("name", NAMED)
def test_a_named_file_is_replaced_only_if_it_is_ours_and_unchanged(work, name):
    write, path = NAMED[name][0], Path(NAMED[name][1])
    corpus = Path("talk/one.csv").read_bytes()
    for link in (os.symlink, os.link):
        link("talk/one.csv", path)
        assert not attempt(write) and path.read_bytes() == corpus
        path.unlink()
    path.write_bytes(MINE)
    assert not attempt(write) and path.read_bytes() == MINE
    path.unlink()

    assert attempt(write) and attempt(write) and not list(Path().glob("*earlier*"))
    path.write_bytes(edited := path.read_bytes() + b" ")
    assert not attempt(write) and path.read_bytes() == edited


@pytest.mark.parametrize("name", INSIDE)
def test_work_in_one_of_our_folders_is_kept(work, name):
    write, path = INSIDE[name][0], Path(INSIDE[name][1])
    assert attempt(write)
    path.write_bytes(edited := path.read_bytes() + b"\n# " + MINE)
    path.with_name("notes.txt").write_bytes(MINE)
    assert attempt(write) and {edited, MINE} <= {*everything()}

    path.unlink(missing_ok=True)
    path.symlink_to(Path("talk/one.csv").absolute())
    corpus = path.read_bytes()
    assert attempt(write) and Path("talk/one.csv").read_bytes() == corpus


@pytest.mark.parametrize("name", ["describe", "variable", "styles", "export"])
def test_a_strangers_folder_is_refused(work, name):
    shutil.copytree("talk", "out")
    assert not attempt(INSIDE[name][0]) and len([*Path("out").iterdir()]) == 2


@pytest.mark.parametrize("options", ["--words", "--languages eng spa --out"])
def test_an_input_is_never_written_though_it_is_our_own_output(work, cli, refused, options):
    name, *options = ["corpus" if options == "--words" else "tag", *options.split()]
    Path("ours").mkdir()
    cli(name, "talk", *options, "ours/words.csv")
    for corpus in ("ours", "ours/words.csv"):
        assert "is being read" in refused(name, corpus, *options, "ours/../ours/words.csv")
    assert "is being read" in refused(name, "talk", *options, "talk/two.csv")


@pytest.mark.parametrize("name", [*NAMED, "test", "report"])
def test_a_second_writer_loses_nothing(work, name, monkeypatch):
    write, path = (NAMED | INSIDE)[name]
    path, digest = Path(path), outputs._digest

    def meanwhile(draft):
        if draft.name.startswith(f".{path.name}.") and draft.parent.samefile(path.parent):
            monkeypatch.setattr(outputs, "_digest", digest)
            outputs.write_text(path, MINE.decode())
        return digest(draft)

    monkeypatch.setattr(outputs, "_digest", meanwhile)
    assert attempt(write) and path.stat().st_size > 100
    assert MINE in [file.read_bytes() for file in path.parent.glob(f"{path.stem}.earlier_*")]


def test_writers_at_once_leave_a_whole_file(tmp_path):
    texts, ready = [letter * 100_000 for letter in "abcd"], Barrier(4)

    def write(text):
        with outputs.replacing(tmp_path / "out.txt") as draft:
            draft.write_text(text)
            ready.wait()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, texts))
    assert (tmp_path / "out.txt").read_text() in texts and not list(tmp_path.glob("*.draft"))


def test_a_file_is_what_its_ending_says(work, cli, refused):
    for name in ("a.csv", "a.xlsx"):
        cli("corpus", "talk", "--words", name)
    assert openpyxl.load_workbook("a.xlsx").active.max_row == len(rows("a.csv")) + 1
    assert cli("corpus", "a.xlsx", "--json").out == cli("corpus", "a.csv", "--json").out
    assert "ends in .csv or .xlsx" in refused("corpus", "talk", "--words", "a.parquet")
    assert "ends in .html" in refused("report", "description", "--out", "mine.xlsx")


@pytest.mark.parametrize("cut", [0, 20, 0.5, -30])
def test_truncated_predictions_are_named(work, refused, cut):
    shutil.copytree("trees", "other")
    text = (path := Path("trees/predictions.csv")).read_text()
    end = int(cut * len(text)) if cut == 0.5 else cut
    path.write_text(text[: text.index("\n", end) + 12 if end > 20 else end])
    for words in (("report", "trees"), ("compare", "trees", "other")):
        assert "predictions.csv" in (error := refused(*words)) and "damaged" in error


def limited(limit, size, *words):
    def set_limit():
        resource.setrlimit(limit, (size, size))

    program = [sys.executable, "-B", *PROGRAM[1:], *words]  # or Python would cache half a module
    return subprocess.run(program, capture_output=True, text=True, preexec_fn=set_limit)


@pytest.mark.parametrize("words", ["corpus talk --words out/a.xlsx", "init talk --out out"])
def test_a_full_disk_gives_one_line_and_no_file(work, words):
    done = limited(resource.RLIMIT_FSIZE, 100, *words.split())
    assert done.returncode == 1 and "can't be written" in done.stderr
    assert "Traceback" not in done.stderr and not list(Path("out").iterdir())


def test_a_limit_on_memory_costs_only_the_charts(cli):
    done = limited(resource.RLIMIT_AS, 16 * 2**30, "describe", "sample/chat", *SPEAKERS, "--out=d")
    assert done.returncode == 0 and done.stderr.count("ulimit -v") == 1
    assert rows("d/effects.csv") and "without that limit" in Path("d/report.html").read_text()
