import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from sociolect import read_corpus
from sociolect.results.tables import Table
from tests.browser import opened
from tests.builders import rows, table
from tests.models import fit, results

AWKWARD = ["<script>alert(1)</script>", "=1+1", "[bold]", "100%", "__label__x", "中文", "café"]


def test_the_demo_ends_with_its_reports(demo):
    paths = demo[1].rpartition("in a browser:")[2].split()
    assert len(paths) == 6 and all(Path(path).stat().st_size < 2e6 for path in paths)


def test_a_window_runs_page(demo, cli, tmp_path):
    run = demo[0] / "prompted/version_0"
    with opened(run / "report.html") as page:
        assert f"F1 of {results(run)[0]['f1']:.3f}" in page.inner_text(".summary")
        page.get_by_label("Conversation").select_option(index=1)
        name, word = (
            page.get_by_label("Conversation").input_value(),
            page.locator("button:visible").nth(8),
        )
        word.click()
        place, shown = word.get_attribute("data-place"), page.locator("aside:visible").inner_text()
        with page.expect_download() as saving:
            page.locator("figcaption", has_text="Precision and").get_by_role("link").click()
        assert "Recall" in ElementTree.parse(saving.value.path()).getroot().itertext()
        page.get_by_text("config.yaml").click()
        settings = yaml.safe_load(page.locator("pre:visible").text_content())
        assert settings["model"] == yaml.safe_load((run / "config.yaml").read_text())["model"]

    corpus = [f"--data.corpus=sample/chat/{name}.cha"]
    cli("predict", "--config", shutil.copytree(run, tmp_path / "run"), *corpus)
    records = map(json.loads, Path("run/predict_0/phrases.jsonl").read_text("utf-8").splitlines())
    record = next(r for r in records if f"{r['utterance']}:{r['words']}" == place)
    assert f"{record['probability']:.1%}" in shown
    assert max(record["phrases"], key=lambda phrase: abs(phrase["relevance"]))["text"] in shown


def test_a_kits_page_and_a_generators(demo):
    with opened(demo[0] / "styles/report.html") as page:
        for heading, style in (
            ("Does the listener matter?", "female\thonestly\tmale"),
            ("The styles", "woman to man"),
        ):
            section = page.locator("section", has=page.locator("h2", has_text=heading))
            section.get_by_role("searchbox").fill("HONESTLY")
            (found,) = section.locator(".searchable tbody tr:visible").all_inner_texts()
            assert style in found
        assert not page.locator(".warnings").count()
        page.get_by_label("Scheme").select_option("2-way")
        page.get_by_role("combobox", name="Confusions of").select_option("fastText")
        captions = " ".join(page.locator("figcaption:visible").all_inner_texts())
        assert "2-way, fastText" in captions and "4-way" not in captions
    with opened(demo[0] / "generator/version_0/report.html") as page:
        menu = page.get_by_role("combobox", name="Post")
        post = menu.locator("option").nth(3).inner_text()
        menu.select_option(post)
        assert post.partition(". ")[2] in page.locator(".choice .caption:visible").inner_text()
        assert page.locator(".choice tbody tr:visible").count() == 5
        assert page.get_by_text("Pivots of").filter(visible=True).count() == 2


@pytest.mark.slow
def test_a_run_without_predictions_is_validated_and_never_tested(cli, refused):
    cli(*fit("textcnn", "run", "--trainer.max_steps=2"))
    assert "The latest run in it is run/version_0" in refused("report", "run")
    cli("report", "run/version_0", "--out=page.html")
    assert set(json.loads(Path("run/version_0/metrics.json").read_text())) == {"fit", "validate"}
    with opened(Path("page.html")) as page:
        assert "validation replies" in page.inner_text(".about")
        assert page.get_by_text("Predicted style").is_visible()


@pytest.mark.slow
def test_awkward_words_stay_text_in_a_moved_stream_runs_page(cli, short_sample, tmp_path):
    cli("corpus", "sample/chat", "--words=words.csv")
    swaps = dict(zip(["the", "I", "el", "at", "she", "afuera", "we"], AWKWARD, strict=True))
    corpus = table(
        tmp_path, [row | {"word": swaps.get(row["word"], row["word"])} for row in rows("words.csv")]
    )
    cli(*fit("stream", "run", f"--data.corpus={corpus}", "--trainer.max_steps=2"))
    cli("test", "--config", "run/version_0")
    assert read_corpus(corpus).skipped == {}
    printed = cli("explain", "run/version_0", corpus, "--conversation=madeup01").out
    assert "[bold]" in printed
    Path(corpus).unlink()
    cli("report", Path("run/version_0").rename("moved"))
    with opened(Path("moved/report.html")) as page:
        assert set(AWKWARD) <= set(page.locator("button").all_text_contents())
        page.locator("button:visible", has_text="<script>").last.click()
        assert "“<script>alert(1)</script>”" in page.locator("aside:visible").inner_text()


@pytest.mark.slow
def test_awkward_words_train_the_same_and_stay_text_in_a_kit(cli, tmp_path):
    swaps = dict(zip(["anyway", "honestly", "indeed", "meanwhile", "keys"], AWKWARD, strict=False))
    edited = [
        row | {"text": " ".join(swaps.get(word, word) for word in row["text"].split())}
        for row in rows("sample/replies.csv")
    ]
    styles = ["styles", "--config", "configs/style/sample.yaml", "--data.segmentation=given"]
    styles += ["--schemes=[4-way]", "--permutations=99"]
    cli(*styles, "--out=plain")
    printed = cli(*styles, f"--data.corpus={table(tmp_path, edited)}", "--out=kit").out
    assert all(word[:8] in printed for word in AWKWARD[:4])
    plain, kit = (json.loads(Path(name, "metrics.json").read_text()) for name in ("plain", "kit"))
    assert kit["f1"]["4-way"] == pytest.approx(plain["f1"]["4-way"], abs=0.02)
    cli("report", "kit")
    with opened(Path("kit/report.html")) as page:
        assert set(AWKWARD[:4]) <= set(page.locator("td").all_text_contents())


def test_exported_tables_keep_text_as_text(tmp_path):
    cells = [*AWKWARD, "a|b", r"\input{x}", "&amp; $x^2$ #~", "*a* `b` [c](d)"]
    Table("t", "5% of <b>", ["word", "n"], [[cell, 1] for cell in cells]).save(tmp_path)
    page = MarkdownIt().enable("table").render((tmp_path / "t.md").read_text("utf-8"))
    parsed = ElementTree.fromstring(f"<div>{page}</div>")
    assert [row[0].text for row in parsed.findall(".//tbody/tr")] == cells
    assert [row["word"] for row in rows(tmp_path / "t.csv")][1] == "'=1+1"
    latex = (tmp_path / "t.tex").read_text("utf-8")
    for escaped in (
        r"100\% & 1 \\",
        r"\_\_label\_\_x",
        "{[}bold{]}",
        r"\textbackslash{}input\{x\}",
    ):
        assert escaped in latex
