"""Every kind of saved table fits an A4 page in LaTeX, and has numbers for numbers in CSV."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
from pypdf import PdfReader

import sociolect
from sociolect.packaged import locate
from sociolect.results.concordance import Concordance
from sociolect.results.tables import Table, format_cell, number_cell, p_value_cell
from sociolect.studies.report import StudyResults
from sociolect.studies.trials import open_study
from tests.bilinguals import bilinguals
from tests.browser import shown
from tests.models import RELEASE


def compiled(folder, files):
    """Compile some tables in one article, with only the packages that they name."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex, with Debian's texlive-latex-recommended")
    sources = [path.read_text("utf-8") for path in files]
    packages = {re.match(r"% Needs (.*)", source)[1] for source in sources}
    document = [r"\documentclass[a4paper]{article}", *packages, r"\begin{document}"]
    for path, source in zip(files, sources, strict=True):
        document += [rf"\typeout{{TABLE {path.stem}}}", source]
    (folder / "all.tex").write_text("\n".join([*document, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    log = (folder / "all.log").read_text("latin-1")
    return re.findall(r"^(TABLE .*)\n(?:(?!TABLE ).*\n)*?(Overfull .*|! .*)", log, re.MULTILINE)


@pytest.fixture(scope="module")
def saved(demo, tmp_path_factory):
    """The demo's tables, and the kinds that it lacks."""
    folder = tmp_path_factory.mktemp("tables")
    StudyResults(open_study(RELEASE / "study")).save(folder / "study")
    ing = pd.read_csv(locate("sample/ing.csv"))[:600]
    formulas = ["~ Following * Class + (1 | Speaker)", "~ Class + (1 | Speaker)"]
    analyses = {
        "formulas": sociolect.variable(ing, outcome="Ending", formula=formulas),
        "measurement": sociolect.variable(ing, outcome="Duration", formula=formulas[0]),
        "corpora": sociolect.describe([bilinguals(5, 30), bilinguals(5, 30, seed=1)]),
    }
    for name, analysis in analyses.items():
        for table in analysis.paper_tables():
            table.save(folder / name)
    return sorted([*demo[0].rglob("tables/*.tex"), *folder.rglob("*.tex")])


def test_every_kind_of_table_compiles_with_no_overfull_box(saved, tmp_path):
    kinds = {path.stem for path in saved}
    assert kinds >= {"mixing_model", "weights", "differences", "comparison", "pivots-4-way"}
    assert kinds >= {"speakers", "baselines", "confusion", "cross-style", "scores-statistics"}
    assert compiled(tmp_path, saved) == []


def test_a_long_wide_or_awkward_table_keeps_every_cell_and_its_notes(tmp_path):
    words = ["W" * 60, "a_b/" * 20, "¿Qué más, señor Ŵyn?", r"\input{x} 5% #&^~$ <a|b>", "[x] *"]
    tables = [
        Table(
            "long", "Long", ["n", "name"], [[n, f"row{n}"] for n in range(150)], notes=["Lastly."]
        ),
        Table("wide", "Wide", ["id", *(f"col{n}" for n in range(40))], [["a", *[-12.5] * 40]]),
        Table("words", words[0], words, [words, words[::-1]], names=3, notes=words),
        Table("empty", "Empty", ["a", "b"], []),
    ]
    for table in tables:
        table.save(tmp_path)
    line = ("herring10", 1234, "MAR", "", "inside", "eng>spa", *["unquestionably 5% " * 6] * 3)
    headings = ["speaker, utterance", "kind", "direction", "before", "after", "translation"]
    concordance = Concordance.from_rows([line], headings, ("a", "b", "c"), {})
    with shown(tmp_path, concordance) as page, page.expect_download() as saving:
        page.get_by_role("link", name="LaTeX").click()
        saving.value.save_as(tmp_path / "concordance.tex")
    (tmp_path / "overfull.tex").write_text(tables[3].as_latex() + rf"\mbox{{{words[0]}}}\par")

    problems = compiled(tmp_path, sorted(tmp_path.glob("*.tex")))
    assert [name for name, _ in problems] == ["TABLE overfull"]
    pages = [sheet.extract_text() for sheet in PdfReader(tmp_path / "all.pdf").pages]
    text = " ".join(pages)
    assert "Lastly." in text and text.count("12.500") == 40 and "col39" in text
    assert len(re.findall(r"row\d+", text)) == 150
    assert sum("row" in page and "name" in page for page in pages) >= 3  # each has the headings


def test_a_table_says_if_pdflatex_lacks_one_of_its_letters():
    assert "XeLaTeX" not in Table("t", "T", ["word"], [["niño × ŵ"]]).as_latex()
    assert "a font that has ŋ 中" in Table("t", "T", ["word"], [["iŋ 中"]]).as_latex()


def test_numbers_are_numbers_with_the_same_decimals_down_a_column(saved):
    regressions = [path for path in saved if re.match("model|weights|.*_model$|effects", path.stem)]
    assert len(regressions) > 10
    for path in regressions:
        table = pd.read_csv(path.with_suffix(".csv"), dtype=str)
        for name in table.columns.difference(["factor", "level", "term", "where", "survived"]):
            if name != "bias from":
                pd.to_numeric(table[name])
            if name in ("odds ratio", "95% low", "log odds", "estimate", "SE"):
                decimals = table[name].dropna().str.partition(".")[2].str.len()
                assert decimals.nunique() <= 1, (path, name)
    for path in saved:
        assert not re.search(r"(?m)(^|,)'-[\d.]+(,|$)", path.with_suffix(".csv").read_text("utf-8"))


def test_a_p_is_a_number_and_is_never_rounded_up_to_the_level(tmp_path):
    cells = [p_value_cell(p) for p in (0.0499, 0.04999, 0.05, 2e-7)]
    assert list(map(format_cell, cells)) == ["0.0499", "0.0499", "0.0500", "<0.0001"]
    Table("t", "T", ["p", "change"], [[p, number_cell(0.5, "+.1f")] for p in cells]).save(tmp_path)
    assert pd.read_csv(tmp_path / "t.csv").to_dict("list") == {"p": cells, "change": [0.5] * 4}
