"""The tutorials work as written, print what they show, and find what was planted."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console, ConsoleDimensions

DOCS = Path(__file__).parents[1] / "docs"

pytestmark = pytest.mark.slow


FIGURE = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?")


def without_figures(text):
    """A text with plain spacing, and with § for each of its figures."""
    return FIGURE.sub("§", " ".join(text.split()))


def is_shown(expected, printed):
    """Whether some text was printed. A decimal's last digit may differ by 1 between machines."""
    wording, whole = without_figures(expected), without_figures(printed)
    figures = FIGURE.findall(printed)
    for match in re.finditer(f"(?={re.escape(wording)})", whole):
        following = figures[whole.count("§", 0, match.start()) :]
        if all(map(is_close, FIGURE.findall(expected), following)):
            return True
    return False


def is_close(expected, printed):
    n_decimals = len(expected.partition(".")[2])
    difference = float(expected.replace(",", "")) - float(printed.replace(",", ""))
    return abs(difference) <= (1.01 * 10**-n_decimals if n_decimals else 0)


def follow(cli, name):
    """Run a tutorial's commands and programs, and count the outputs that were as it shows them."""
    printed = ""
    n_shown = 0
    for kind, block in re.findall(
        r"```(\w+)\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL
    ):
        if kind == "python":
            exec(block, {})
        elif kind == "sh":
            outputs = [cli(*shlex.split(command)[1:]) for command in block.splitlines()]
            printed = " ".join(output.err + output.out for output in outputs)
        else:
            n_shown += 1
            for piece in re.split("[…\n]", block):
                assert is_shown(piece, printed), f"{piece}\n{printed}"
    return n_shown


def test_a_figure_that_differs_is_noticed():
    printed = "Of 1,200 tokens, 3 are odd (odds ratio 0.49). Of 90 tokens, 3 are odd."
    assert is_shown("Of 90  tokens", printed) and is_shown("odds ratio 0.48)", printed)
    assert not is_shown("Of 91 tokens", printed) and not is_shown("odds ratio 0.47)", printed)


def test_from_a_token_table_and_from_transcripts_to_a_table(cli):
    assert follow(cli, "tutorial-variables.md") == 5
    table = Path("ing/tables/weights.md").read_text("utf-8").partition("\n\n")[2]
    assert is_shown(table, (DOCS / "tutorial-variables.md").read_text("utf-8"))
    assert pd.read_csv("ing/tables/nested.csv")["p"].item() == pytest.approx(0.3966, abs=1e-4)
    pause = pd.read_csv("duration/effects.csv", index_col="term").loc["Following"]
    assert pause["low"] < 30 < pause["high"]
    slot = pd.read_csv("um/effects.csv", index_col="term").loc["slot"]
    assert slot["low"] < 2.23 < slot["high"]  # exp(0.8)


def test_from_elan_files_to_a_report_on_mixing_and_a_switch_model(cli, monkeypatch):
    # COLUMNS doesn't reach rich after some other tests, and a table would then wrap.
    monkeypatch.setattr(Console, "size", ConsoleDimensions(200, 25))
    assert follow(cli, "tutorial-mixing.md") == 6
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
