"""The jobs of a colleague who was sent only the page, in a real browser."""

import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from pypdf import PdfReader

import sociolect
from sociolect.results import charts
from sociolect.results.disclosure import PrivateValues
from sociolect.results.evidence import DataDescription
from sociolect.results.page import Choice, Page, Searchable
from sociolect.results.tables import FormattedNumber, Table
from sociolect.results.timeline_chart import timeline_blocks
from sociolect.results.timelines import Timeline
from sociolect.variables.counts import to_ordered_levels
from tests.browser import opened, shown
from tests.builders import conversation
from tests.models import RELEASE

PHONE = {"width": 390, "height": 700}
MADE = {
    "description": "mixing",
    "variable": "variable",
    "window": "prompted/version_0",
    "label": "labels/version_0",
    "kit": "styles",
    "generator": "generator/version_0",
}


def printed(page, path):
    page.pdf(path=path, format="A4")
    return "".join("".join(sheet.extract_text() for sheet in PdfReader(path).pages).split())


def check_first_screen(page):
    """A question, short findings, one chart and the contents come before all else."""
    lines = page.locator(".summary li").all_inner_texts()
    assert page.inner_text(".question").endswith("?")
    assert 2 <= len(lines) <= 8 and max(map(len, lines)) < 160
    assert "95% interval" not in " ".join(lines)
    assert page.locator(".opening figure").count() == 1
    links = page.locator("nav a").evaluate_all(
        "links => links.map(a => [a.textContent, document.querySelector(a.hash).textContent])"
    )
    assert links == [[heading, heading] for heading in page.locator("h2").all_text_contents()]
    page.set_viewport_size({"width": 1280, "height": 720})
    assert page.locator("nav").bounding_box()["y"] < 600
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator(".opening svg").first.bounding_box()["y"] < 700


@pytest.mark.parametrize("kind", [*MADE, "study"])
def test_a_page_prints_whole_tables_ends_with_its_methods_and_can_leave_out_the_talk(
    demo, kind, tmp_path
):
    folder = demo[0] / MADE[kind] if kind in MADE else RELEASE / kind
    whole = (
        folder / "report.html"
        if kind in MADE
        else sociolect.write_report(folder, tmp_path / "a.html")
    )
    with opened(whole) as page:
        check_first_screen(page)
        methods = page.locator("section").last.inner_text()
        assert re.search(r"The data is .* The software was sociolect \d.* Cite ", methods)
        labels = page.locator("svg text").all_text_contents()
        assert not [text for text in labels if re.search(r"[a-z]_[a-z]|log\(", text)]
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins
        tables = page.locator(".scroll table:visible").evaluate_all(
            """tables => tables.map(table => [table.getBoundingClientRect().right,
                table.parentElement.scrollHeight - table.parentElement.clientHeight,
                [...table.rows].map(row => [...row.querySelectorAll("td.n")]
                    .map(cell => cell.textContent).join(""))])"""
        )
        text = printed(page, tmp_path / "page.pdf")
        assert tables and all(right <= 718 and hidden <= 1 for right, hidden, _ in tables)
        assert page.evaluate("getComputedStyle(document.body).printColorAdjust") == "exact"
        if kind == "description":
            speakers = pd.read_csv(folder / "speakers.csv")
            assert (
                all(name in text for name in speakers["speaker"])
                and "Thisliststopsafter100" in text
            )
        numeric = [row for *_, rows in tables for row in rows if len(row) > 12]
        assert sum(row.replace(" ", "") in text for row in numeric) >= 0.6 * len(numeric)

    shared = sociolect.write_report(folder, tmp_path / "b.html", no_talk=True).read_text("utf-8")
    assert not re.search(
        r"madeup\d|SP[12]|\bP\d\d\b|the keys|coffee|honestly", re.sub(r"base64,[^\"]*", "", shared)
    )
    assert "<table" in shared and "Methods, to quote" in shared


def test_a_warning_names_nobody_in_a_page_without_talk(cli, demo):
    warning = "A model found 2 of 3 copies (ana1, 3). These are one: ana1/A (2), A."
    private = PrivateValues(ids={"ana1", "ana1/A", "A", "3"})
    page = Page("", DataDescription(""), [], {}, [warning], private=private).without_talk()
    assert page.warnings == ["A model found 2 of 3 copies (…, …). These are one: … (2), …."]
    folder = Path(shutil.copytree(demo[0] / "labels/version_0", "run"))
    before = (folder / "report.html").read_bytes()
    terminal = cli("report", "run", "--no-talk").out
    assert "run/report-no-talk.html" in terminal
    assert terminal.startswith("How well can a model predict “act”?\n- The model's accuracy is")
    assert (folder / "report.html").read_bytes() == before


def test_who_mixes_most_is_a_click_away_and_a_table_can_be_saved(demo):
    speakers = pd.read_csv(demo[0] / "mixing/speakers.csv")
    with opened(demo[0] / "mixing/report.html") as page:
        table = page.locator("table[data-name=speakers]")
        table.get_by_text("% mixed").click()
        column = table.locator("th").all_text_contents().index("% mixed") + 1
        shares = list(map(float, table.locator(f"td:nth-child({column})").all_text_contents()))
        assert shares == pytest.approx(
            sorted(100 * speakers["share_mixed"], reverse=True), abs=0.051
        )
        figure = page.locator("figure:visible", has_text="is a dot")
        named = {
            text.partition(":")[0] for text in figure.locator("path title").all_text_contents()
        }
        assert named == {*speakers["speaker"]}
        highest = speakers["speaker"][speakers["share_mixed"] == speakers["share_mixed"].max()]
        assert {*highest} & {*figure.locator("text").all_text_contents()}


def test_a_saved_table_has_the_pages_headings_and_keeps_text_as_text(tmp_path):
    rows = [["=1+1", 1234, -0.5], ['say "a, b"', 7, None], [r"50% \x_[y]", 0, 2.0]]
    table = Table("t", "5% of <b>", ["word", "uses, all", "z"], rows)
    with shown(tmp_path, table) as page:
        for name in ("CSV", "LaTeX"):
            with page.expect_download() as saving:
                page.get_by_role("link", name=name).click()
            saving.value.save_as(tmp_path / saving.value.suggested_filename)
    assert (tmp_path / "t.tex").read_text("utf-8") == table.as_latex()
    expected = pd.DataFrame([["'=1+1", 1234, -0.5], *rows[1:]], columns=table.columns)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "t.csv"), expected)


def test_a_search_counts_what_the_file_has(demo):
    switches = pd.read_csv(demo[0] / "mixing/switches.csv")
    before, after = switches["word_before"].str.lower(), switches["word"].str.lower()
    sides = " " + switches["left"].str.lower() + " " + switches["right"].str.lower() + " "
    with opened(demo[0] / "mixing/report.html") as page:
        part = page.locator(".concordance")

        def count(word, where):
            part.get_by_label("Where").select_option(where)
            part.get_by_role("searchbox").fill(word)
            return int(part.locator("output").inner_text().split()[0].replace(",", ""))

        for word in ("el", "keys", "the", "he"):  # "he" is inside "the", and "el" isn't "él"
            assert count(word.upper(), "left") == (before == word).sum()
            assert count(word, "either") == ((before == word) | (after == word)).sum()
            assert count(word, "anywhere") == sides.str.contains(f" {word} ").sum()
        assert count("él", "anywhere") == sides.str.contains(" él ").sum() > 0
        part.locator(".scroll").evaluate("box => { box.scrollTop = 900 }")
        assert count("the", "right") == (after == "the").sum()
        assert part.locator(".scroll").evaluate("box => box.scrollTop") == 0
        assert part.locator("tbody tr").first.locator("mark").all_text_contents() == ["the"]
        one = switches[(after == "the") & (switches["kind"] == "inside")].iloc[0]["speaker"]
        part.get_by_label("Speaker").select_option(one)
        assert count("the", "right") == ((after == "the") & (switches["speaker"] == one)).sum() > 0


def test_a_line_opens_into_its_talk_and_a_switch_between_speakers_names_both(tmp_path):
    lines = [
        "SP1: a",
        "SP1: b",
        "SP2: I saw la/s casa/s",
        "SP1: then go",
        "SP2: ya/s voy/s",
        "SP1: c/s",
    ]
    talk = conversation(*lines, "SP2: d/s", "SP2: e/s")
    sociolect.describe(sociolect.Corpus({talk.id: talk}, Counter()), out=tmp_path / "d")
    with opened(tmp_path / "d/report.html") as page:
        part = page.locator(".concordance")
        part.get_by_label("Kind").select_option("across")
        part.get_by_role("searchbox").fill("ya")
        line = part.locator("tbody tr").first
        assert re.search(r"SP1 → \S*SP2", line.inner_text())
        line.click()
        assert part.locator(".around p").all_text_contents() == [
            f"{u.number} {u.speaker} {' '.join(u.words)}" for u in talk.utterances[2:7]
        ]


def test_long_names_differ_and_a_phone_keeps_charts_legible_and_rows_named(tmp_path):
    names = [f"Participant_{n}_of_the_second_round_of_interviews" for n in ("01", "02")]
    line = Timeline(speakers=names, words=np.ones((2, 9, 2)), length=90, unit="seconds")
    bars = charts.bar_chart("b", "B", ("F1", ""), [charts.Bar(name, "", 1) for name in names])
    rows = [["a long name of a prompt", "a long context", "test/average_precision", *range(9)]] * 3
    table = Table("t", "T", ["prompt", "context", "score", *"abcdefghi"], rows, names=3)
    long = Searchable(Table("n", "N", ["n"], [[f"row {n}"] for n in range(600)]))
    many = Choice("Post", {str(n): [f"post {n}"] for n in range(20)})
    with shown(
        tmp_path, *timeline_blocks({"a": line}, ["x", "y"], "kind"), bars, table, long, many
    ) as page:
        assert [page.locator("svg text", has_text=name[:22]).count() for name in names] == [2, 2]
        page.set_viewport_size(PHONE)
        page.wait_for_timeout(100)
        assert (
            min(
                text.bounding_box()["height"]
                for text in page.locator("svg text").all()
                if text.text_content().startswith("Part")
            )
            > 10
        )
        page.locator(".scroll").first.evaluate("box => { box.scrollLeft = 999 }")
        assert 0 < page.get_by_text("test/average_precision").first.bounding_box()["x"] < 300

        page.locator(".searchable .scroll").evaluate("box => { box.scrollTop = 2000 }")
        page.get_by_role("searchbox").fill("row")
        assert page.locator(".searchable .scroll").evaluate("box => box.scrollTop") == 0
        text = printed(page, tmp_path / "page.pdf")
        assert "row499" in text and "row500" not in text and "after500rows.Ithas600." in text
        assert "Onlythisoneofthe20" in text


def test_sorting_keeps_each_level_under_its_factor(tmp_path):
    blank = FormattedNumber("")
    rows = [
        ["style", blank, blank],
        [blank, "casual", 0.1],
        [blank, "careful", 0.5],
        ["sex", blank, blank],
        [blank, "f", 0.9],
        [blank, "m", 0.3],
    ]
    table = Table("t", "T", ["factor", "level", "weight"], rows, names=2)
    with shown(tmp_path, table) as page:
        page.get_by_text("weight").click()
        labels = [row.split()[0] for row in page.locator("tbody tr").all_inner_texts()]
        assert labels == ["sex", "f", "m", "style", "careful", "casual"]


def test_no_word_of_a_table_breaks_in_the_middle(tmp_path):
    table = Table("t", "T", ["a", "b", "c", *"defghi"], [["Pennsylvanian"] * 3 + [1000] * 6], 3)
    with shown(tmp_path, table) as page:
        page.set_viewport_size({"width": 360, "height": 700})
        for media in ("screen", "print"):
            page.emulate_media(media=media)
            n_lines = page.locator("td").first.evaluate(
                """cell => {
                    const range = document.createRange();
                    range.selectNodeContents(cell);
                    return range.getClientRects().length;
                }"""
            )
            assert n_lines == 1


def test_the_largest_reason_comes_first(demo):
    with opened(demo[0] / "prompted/version_0/report.html") as page:
        words = page.locator(".talk button").evaluate_all(
            "words => words.map(word => JSON.parse(word.dataset.reasons).map(row => row[2]))"
        )
    assert all(sorted(map(abs, adds), reverse=True) == list(map(abs, adds)) for adds in words)
    assert max(map(len, words)) > 4  # so there are reasons of several kinds


def test_a_quotation_keeps_what_is_unintelligible_and_a_search_counts_only_its_word(chat, tmp_path):
    path = chat(
        "*AAA:\tso xxx we um uh went um-hum casa@s .",
        "*BBB:\txxx .",
        "*AAA:\txxx um xxx then xxx playa@s .",
    )
    sociolect.variable(path, variants=["um", "uh"], out=tmp_path / "v")
    with opened(tmp_path / "v/report.html") as page:
        part = page.locator(".concordance")
        part.get_by_role("searchbox").fill("um")
        assert part.locator("output").inner_text() == "2 of 3"
        assert part.locator("mark").all_text_contents() == ["um", "um"]
        assert part.locator("tbody tr").first.locator("td").all_text_contents()[3:5] == [
            "so xxx we",
            "um uh went um-hum casa / xxx / xxx um xxx then xxx playa",
        ]
        part.locator("tbody tr").first.click()
        assert part.locator(".around p").all_text_contents() == [
            "1 AAA so xxx we um uh went um-hum casa",
            "BBB xxx",
            "3 AAA xxx um xxx then xxx playa",
        ]
        part.get_by_label("Where").select_option("anywhere")
        part.get_by_role("searchbox").fill("hum")
        assert part.locator("output").inner_text() == "0 of 3"

    mixing = sociolect.describe(path)
    assert mixing.quotations.iloc[-1].tolist() == ["xxx um xxx then xxx", "playa"]
    assert mixing.corpus["words"].item() == 10


def test_a_timeline_starts_at_the_conversations_first_word():
    talk = conversation("A: " + "so " * 18, "B: um uh")
    (line,) = sociolect.variable(talk, variants=["um", "uh"]).timelines.values()
    assert line.length == 20
    assert np.flatnonzero(line.words.sum(axis=(0, 2))).tolist() == [18, 19]


@pytest.mark.parametrize(
    "levels",
    [["Never", "Sometimes", "Often"], ["low", "middle", "high"], ["9..25", "26..40", "100..120"]],
)
def test_ordered_levels_stay_in_order(levels):
    assert (
        list(to_ordered_levels(pd.Series(levels[::-1] * 2, dtype=object)).cat.categories) == levels
    )
    points = [(level, 1, 1, "a") for level in sorted(levels)]
    svg = charts.scatter_plot("s", "S", ("x", "y", "n"), points).svg
    assert sorted(levels, key=lambda level: svg.index(f">{level}<")) == levels


def test_the_citation_file_has_what_a_citation_needs():
    cited = yaml.safe_load((Path(__file__).parents[1] / "CITATION.cff").read_text("utf-8"))
    assert {"cff-version", "message", "title", "authors"} <= cited.keys() and len(
        cited["references"]
    ) == 2
