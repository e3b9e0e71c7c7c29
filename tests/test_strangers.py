"""A report makes sense to someone who was only sent the page."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import sociolect
from sociolect.codeswitch.evaluation.breakdown import read_breakdown
from sociolect.codeswitch.report import breakdown_table
from sociolect.results import charts
from sociolect.results.evidence import MADE_UP, DataDescription, corpus_title, language_title
from sociolect.results.page import (
    Choice,
    Searchable,
    settings_without_folders,
    without_folders,
)
from sociolect.results.scores import find_score
from sociolect.results.tables import Table, format_cell
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.runs.tasks import SWITCH
from sociolect.style.page import classifier_page
from sociolect.training.report import all_scores_table
from tests.browser import opened, shown
from tests.models import RELEASE, TREES

KINDS = [
    "window",
    "trees",
    "label",
    "generator",
    "kit",
    "description",
    "variable",
    "study",
    "classifier",
]
JARGON = ["PWP", "PWR", "ACC-2", "DIST", "LIL", "pivot", "2-way", "F1", "perplexity", "BLEU"]
PHONE = {"width": 390, "height": 700}


@pytest.fixture(scope="module")
def pages(demo, tmp_path_factory):
    """The demo's reports, one of the trees, and two of folders from the first release."""
    folder = tmp_path_factory.mktemp("pages")
    trees = sociolect.fit(*TREES, {"trainer.default_root_dir": folder})
    trees.test()
    made = {"window": "prompted/version_0", "generator": "generator/version_0"}
    made |= {
        "kit": "styles",
        "description": "mixing",
        "variable": "variable",
        "label": "labels/version_0",
    }
    found = {kind: demo[0] / place / "report.html" for kind, place in made.items()}
    for kind, subject in {"trees": trees, **{k: RELEASE / k for k in KINDS[-2:]}}.items():
        found[kind] = sociolect.write_report(subject, folder / f"{kind}.html")
    return found


def numbers(text):
    return re.findall(r"(?<![\w.-])(\d[\d,]*(?:\.\d+)?)(?![\w-])", text)


def check_terms(page):
    """Nothing but definitions, and perhaps a menu's line, stands between a term and its own."""
    parts = page.locator("main > :not(section), section > *").evaluate_all(
        "parts => parts.map(part => [part.className, part.tagName, part.textContent])"
    )
    prose = [(kind, text) for kind, tag, text in parts if tag not in ("DETAILS", "SCRIPT")]
    for term in JARGON:
        places = [
            n for n, (_, text) in enumerate(prose) if re.search(rf"\b({term}|{term.title()})", text)
        ]
        if places:
            following = next(text for kind, text in prose[places[0] :] if kind == "terms")
            assert re.search(term, following, re.IGNORECASE), term
    assert len(names := page.locator("dt").all_text_contents()) == len(set(names))
    unexplained = (
        r"\bbow\b|shortcut\b(?<!_shortcut)|Table [45]|\b[mf]{2} \("
        r"|majority(?!_p)|the people|real replies"
    )
    assert not re.search(unexplained, " ".join(text for _, text in prose))


def check_figures(page):
    """Each figure of the opening is in a table, as it stands or as a share, to its own decimals."""
    opening = " ".join(page.locator(".about, .findings p").all_inner_texts())
    opening = re.sub(
        r"95% interval|q < 0.05|with 20 utterances|2.7 times|\d+ words tested", "", opening
    )
    opening = re.sub(r"by \d+% with each decade[^)]*", "", opening)  # 1 less a table's odds ratio
    cells = " ".join(page.locator("td, .caption, .searchable output").all_text_contents())
    known = [float(cell.replace(",", "")) for cell in numbers(cells)]
    for figure in numbers(opening):
        value, step = float(figure.replace(",", "")), 10 ** -len(figure.partition(".")[2])
        assert any(
            abs(value - scale * own) <= 0.56 * step for own in known for scale in (1, 100)
        ), figure


def cut_labels(page):
    """The texts that stick out of their chart."""
    return page.locator("figure svg:visible text").evaluate_all(
        """texts => texts.filter(text => {
            const [own, chart] = [text, text.closest("svg")].map(e => e.getBoundingClientRect());
            return own.width && (own.left < chart.left - 1 || own.right > chart.right + 1);
        }).map(text => text.textContent)"""
    )


def check_phone(page):
    page.set_viewport_size(PHONE)
    page.wait_for_timeout(100)
    for box in page.locator(".scroll:visible").all():
        cut = box.evaluate("box => box.scrollWidth > box.clientWidth + 1")
        cue = box.locator("xpath=preceding-sibling::*[1]")
        assert cue.is_visible() == cut
        if cut:
            last, name = box.locator("th").last, box.locator("td").first
            assert last.text_content() in cue.text_content() or "more" in cue.text_content()
            before = name.bounding_box()["x"]
            box.evaluate("box => { box.scrollLeft = box.scrollWidth }")
            assert name.bounding_box()["x"] == pytest.approx(before, abs=1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_names_its_data_defines_its_terms_and_fits_a_phone(pages, kind, tmp_path):
    with opened(pages[kind]) as page:
        assert page.locator("h1 + p").inner_text().startswith("The data is the made-up sample: no")
        assert "version_0" not in page.title()
        check_terms(page)
        assert cut_labels(page) == []
        check_figures(page)
        headings = page.locator("h1, h2, .caption:visible, figcaption:visible").all_inner_texts()
        assert len(headings) == len(set(headings))
        assert all(menu.locator("option").count() > 1 for menu in page.locator("select").all())
        check_phone(page)
    assert str(tmp_path.parents[1]) not in pages[kind].read_text("utf-8")


def meaning(key, task="switch"):
    return find_score(key, task).meaning


def test_a_switch_page_says_how_its_rows_were_chosen_and_names_both_thresholds(pages):
    with opened(pages["trees"]) as page:
        about, scores = page.inner_text(".about"), page.locator("table").first.inner_text()
        for words in ("60 speakers in 30 conversations", "Spanish (spa)", "English (eng)"):
            assert words in about
        assert re.search(r"a sample: .* so \d+% are switches, against [\d.]+% in running", about)
        assert "threshold" in scores and "running speech" in scores
        assert "baseline: never a switch" in page.inner_text("main")
        assert page.get_by_text("What is lost without each family").first.is_visible()
        assert "the history" in page.inner_text("aside:visible")
    assert meaning("threshold") != meaning("every_threshold")


def test_a_studys_charts_give_their_unit_and_a_classifier_its_baseline(pages):
    with opened(pages["study"]) as page:
        assert re.search(
            r"(validation|test) \w+, %", page.locator("figure svg").first.text_content()
        )
        assert not re.search(r"\bval\b", " ".join(page.locator(".findings p").all_inner_texts()))
    assert "The baseline of guessing gets 25%." in pages["classifier"].read_text("utf-8")


def test_a_classifier_that_names_one_style_only_equals_its_baseline(tmp_path):
    (tmp_path / PREDICTIONS_FILE).write_text("style,predicted\n" + "ff,ff\n" * 9 + "mm,ff\n")
    page = classifier_page(tmp_path, DataDescription(MADE_UP), {"accuracy": 0.9, "f1": 0.47})
    assert page.findings[0].endswith("Always naming the commonest style gets 90%.")
    assert [accuracy for _, accuracy in page.sections["Scores"][0].rows] == [0.9, 0.5, 0.9]


def test_each_of_our_scores_has_a_meaning(pages):
    for kind in ("window", "generator", "label"):
        metrics = json.loads(pages[kind].with_name("metrics.json").read_text())
        task = "switch" if kind == "window" else kind
        assert all(meaning(key, task) for key in (*metrics["fit"], *metrics["test"]))
    assert not meaning("brier") and not meaning("every_brier")


@pytest.mark.parametrize("kind", ["window", "trees"])
def test_plus_is_towards_a_switch_and_each_phrase_is_in_the_talk_shown(pages, demo, sample, kind):
    folder = pages[kind].parent / "version_0" if kind == "trees" else pages[kind].parent
    run, signs = sociolect.open_run(folder), set()
    with opened(pages[kind]) as page:
        talk = sample[page.get_by_label("Conversation").input_value()]
        lines = {
            line.split()[0]: line for line in page.locator(".talk:visible p").all_inner_texts()
        }
        words = page.locator(".talk:visible button").evaluate_all(
            "own => own.map(b => ({...b.dataset}))"
        )
        assert "'s " not in "".join(
            source for w in words for _, source, *_ in json.loads(w["reasons"])
        )
    for word in words[:12]:
        explained = run.explain(talk, word["place"])
        for text, source, adds, flips in json.loads(word["reasons"]):
            if line := source.partition(", line ")[2]:
                assert text[1:-1] in lines[line]
                table = explained.phrases.query(
                    "text == @text and utterance == @line_",
                    local_dict={"text": text[1:-1], "line_": int(line)},
                )
                assert adds == pytest.approx(
                    table["lil" if kind == "window" else "adds"].iloc[0], abs=1e-3
                )
                without = explained.probability - adds
                assert flips == (
                    min(without, explained.probability)
                    < explained.threshold
                    <= max(without, explained.probability)
                )
                signs.add(adds > 0)
    assert signs == {True, False}


def test_controls_and_content_agree_after_going_back(pages, tmp_path):
    with opened(pages["trees"]) as page:
        menu, first = page.get_by_label("Conversation"), page.inner_text(".talk:visible")
        menu.select_option(index=1)
        second = page.inner_text(".talk:visible")
        page.goto("about:blank")
        page.go_back()
        assert (
            page.inner_text(".talk:visible")
            == (first, second)[menu.evaluate("m => m.selectedIndex")]
        )
        # Some browsers put a menu back whatever it asks, and tell the page only that it is shown.
        menu.evaluate("m => { m.selectedIndex = 1; dispatchEvent(new Event('pageshow')) }")
        assert page.inner_text(".talk:visible") == second != first


def test_a_search_puts_the_word_first_and_marks_it(tmp_path):
    rows = [
        ("woman to man", "today", "not today"),
        ("woman to man", "go", "I go to it"),
        ("man to man", "To", "to you too, Tó"),
        ("man to man", "好", "你好吗"),
    ]
    table = Searchable(Table("", "", ("style", "word", "example"), rows), ["word", "example"])
    with shown(tmp_path, table) as page:
        for wanted, words, marks in (
            ("to", ["To", "go"], ["To", "to", "Tó", "to"]),
            ("tod", ["today"], ["tod", "tod"]),
            ("吗", ["好"], ["吗"]),
            ("", ["today", "go", "To", "好"], []),
        ):
            page.get_by_role("searchbox").fill(wanted)
            assert page.locator("td:nth-child(2)").all_inner_texts() == words
            assert page.locator("mark").all_inner_texts() == marks
        assert page.locator("td:nth-child(3)").all_inner_texts() == [row[2] for row in rows]


def test_the_talk_is_one_tab_stop_with_arrow_keys_and_a_focus_in_view(pages):
    with opened(pages["trees"]) as page:
        page.set_viewport_size(PHONE)
        page.get_by_label("Conversation").focus()
        page.keyboard.press("Tab")
        focus, chosen = page.locator(":focus"), page.locator("[aria-pressed=true]:visible")
        assert focus.get_attribute("data-place") == chosen.get_attribute("data-place")
        places = page.locator(".talk:visible button").evaluate_all(
            "b => b.map(w => w.dataset.place)"
        )
        for key, place in (("Home", places[0]), ("ArrowRight", places[1]), ("End", places[-1])):
            page.keyboard.press(key)
            assert focus.get_attribute("data-place") == place
        page.keyboard.press("Home")
        for _ in range(15):
            page.keyboard.press("ArrowDown")
            word, panel = focus.bounding_box(), page.locator("aside:visible").bounding_box()
            assert 0 <= word["y"] < panel["y"] - word["height"]
        outlines = (
            own.evaluate("b => getComputedStyle(b).outlineStyle") for own in (focus, chosen)
        )
        assert list(outlines) == ["dotted", "none"]
        page.keyboard.press("Enter")
        assert focus.get_attribute("aria-pressed") == "true"
        page.keyboard.press("Tab")
        assert focus.get_attribute("data-place") is None


def test_a_saved_chart_has_its_title_its_unit_its_key_and_its_source(pages):
    for kind, title, words in (
        ("generator", "Whose pivots", "Pivots that the replies use (PWR), %"),
        ("kit", "Reply lengths", "a diamond the median"),
        ("description", "Who uses which", "its colours are their languages"),
    ):
        with opened(pages[kind]) as page, page.expect_download() as saving:
            page.locator("figcaption:visible", has_text=title).get_by_role("link").click()
            text = " ".join(ElementTree.parse(saving.value.path()).getroot().itertext())
        assert title in text and words in text and "made-up sample" in " ".join(text.split())


def test_no_folder_of_the_senders_is_in_a_page(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", "/srv/Field Laptop")
    settings = {
        "corpus": "/home/fieldwork/My Talks/calls.csv",
        "root": "/Users/fieldwork",
        "extra": ["--data.speakers=C:\\Users\\fieldwork\\people.xlsx", "../fieldwork/a.yaml"],
        "files": "--files=[/home/fieldwork/a.jsonl, ~/b.jsonl]",
        "kept": ["configs/a.yaml", "owner/model", "test/f1", 3],
    }
    assert "fieldwork" not in (text := settings_without_folders(settings))
    for kept in ("…/calls.csv", "--data.speakers=…/people.xlsx", "configs/a.yaml", "owner/model"):
        assert kept in text
    said = "/srv/Field Laptop/talk.cha, line 3: and/or. Log: /home/fieldwork/runs/1.out"
    assert without_folders(said) == "…/talk.cha, line 3: and/or. Log: …/1.out"
    assert corpus_title("/srv/Field Laptop/chat") == "a corpus with no name"


def test_a_corpus_is_made_up_only_if_it_is_the_bundled_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert corpus_title("sample/chat") == MADE_UP
    Path("sample/chat").mkdir(parents=True)
    assert corpus_title("sample/chat") == "the corpus “sample”"
    assert list(map(language_title, ["cym", "English", "l1"])) == ["Welsh (cym)", "English", "l1"]


def test_a_name_or_a_word_of_the_corpus_is_not_defined_as_a_term(tmp_path):
    theirs = Table("t", "Theirs", ("speaker", "word", "uses"), [("LIL", "post", 3)], names=2)
    ours = Table("t", "Ours", ("score", "value"), [("BLEU", 3)])
    with shown(tmp_path, theirs, Searchable(theirs), ours) as page:
        assert page.locator("dt").all_text_contents() == ["BLEU"]


def test_a_phone_shows_both_sides_of_a_switch_without_scrolling(pages):
    with opened(pages["description"]) as page:
        page.set_viewport_size(PHONE)
        cells = page.locator(".concordance tbody tr:first-child td").all()
        boxes = [cell.bounding_box() for cell in cells]
    assert all(0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"] for box in boxes)
    assert boxes[3]["y"] == boxes[4]["y"]


def test_a_browsers_wider_font_cuts_no_label_of_a_chart(tmp_path):
    long = "gender (male against female), among the elderly"
    values = [charts.Bar(long, long, 2, 1, 3), charts.Bar("age", long + "!", 1, 0.5, 2)]
    drawn = [
        charts.forest_plot("a", "A", values),
        charts.bar_chart("b", "B", ("F1", ""), values),
        charts.bar_chart("c", "C", ("F1", "style"), values),
        charts.scatter_plot(
            "d", "D", ("age", "mixed", "Utterances"), [(20, 1, 9, "a"), (30, 2, 99, "madeup/SP1")]
        ),
    ]
    with shown(tmp_path, *drawn) as page:
        assert cut_labels(page) == []


def test_a_menu_of_one_is_no_menu(tmp_path):
    with shown(tmp_path, Choice("Table", {"only": ["Its text."]})) as page:
        assert page.get_by_text("Its text.").is_visible() and not page.locator("select").count()


def test_a_stored_kind_with_no_switch_shows_no_f1():
    rows = breakdown_table(read_breakdown(RELEASE / "window")).rows
    assert {format_cell(row[2]) for row in rows if not row[1]} == {"n/a"}


def test_a_fit_without_validation_has_no_column_of_scores():
    table = all_scores_table(SWITCH, {"fit": {}, "test": {"f1": 0.5}})
    assert list(table.columns) == ["score", "test", "what it is"]
