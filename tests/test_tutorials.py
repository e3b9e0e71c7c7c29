"""Both tutorials work as written, print what they show, and find what was planted."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

DOCS = Path(__file__).parents[1] / "docs"

pytestmark = pytest.mark.slow


def wording(text):
    """A text without its spacing and its figures, which may differ a little between machines."""
    return " ".join(re.sub(r" ?\[\d+%\]|[-+<]?\d[\d,.]*", " ", text).split())


def test_from_elan_files_to_a_report_on_mixing_and_a_switch_model(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    page = (DOCS / "tutorial-mixing.md").read_text("utf-8")
    steps = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    assert len(steps) == page.count("```sh") == 6
    for commands, shown in steps:
        outputs = [cli(*shlex.split(command)[1:]) for command in commands.splitlines()]
        printed = wording(" ".join(output.err + output.out for output in outputs))
        for line in shown.replace("…", "").splitlines():
            assert wording(line) in printed
    effects = pd.read_csv("runs/mixing/tags/effects.csv", index_col="term")
    assert effects.loc["age", "low"] < 0.961 < effects.loc["age", "high"] < 1  # exp(-0.04)
    assert effects.loc["gender", "low"] < 1 < effects.loc["gender", "high"]
    assert Path("runs/mixing/tags/report.html").exists()
    assert "model-labelled" in Path("runs/tags-trees/version_0/report.html").read_text("utf-8")


def test_from_a_dataframe_to_a_listener_finding_and_a_conversation(cli, capsys):
    names = {}
    for cell in json.loads((DOCS / "tutorial-listeners.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
            assert cell["outputs"] and "error" not in [o["output_type"] for o in cell["outputs"]]
    assert names["kit"].finding.startswith("Replies differ by the listener's gender among women")
    assert names["kit"].warnings == []
    assert names["pivots"]["word"].tolist() == ["anyway", "honestly", "indeed", "meanwhile"]
    assert sum("honestly" in reply for reply in names["turns"][1::2]) >= 2
    assert Path(capsys.readouterr().out.splitlines()[-1]).name == "report.html"
