"""`describe` as a command: its files, and its page in a browser."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from sociolect import describe
from tests.bilinguals import bilinguals
from tests.browser import opened
from tests.builders import conversation, rows

SAMPLE = ["describe", "sample/chat", "--speakers", "sample/speakers.csv"]
ONE_FILE = "sample/chat/madeup01.cha"


def test_the_files_agree_and_coded_switches_are_never_lost(cli, refused):
    printed = cli(*SAMPLE, "--word=tickets", "--direction", "eng-spa").out
    out = Path("runs/mixing/sample")
    metrics = json.loads((out / "metrics.json").read_text("utf-8"))
    findings = " ".join(metrics["findings"])
    assert printed.startswith("Who mixes Spanish and English, and when?\n- The corpus has 7,022")
    assert "associations" in findings and len(printed.partition("Report: ")[0].splitlines()) < 20
    every, chosen = (pd.read_csv(out / f"{name}.csv") for name in ("switches", "chosen_switches"))
    for name in ("speakers", "conversations"):
        assert pd.read_csv(out / f"{name}.csv")["inside"].sum() == len(every) == metrics["inside"]
    assert len(chosen) == (every["word_before"] == "tickets").sum() > 0
    model, effects = metrics["mixing_model"], pd.read_csv(out / "effects.csv")
    table = pd.read_csv(out / "tables/effects.csv")
    assert table["log odds"].tolist() == pytest.approx(effects["estimate"].tolist(), abs=1e-4)
    fitted = pd.read_csv(out / "model_rows/mixing_model.csv")
    assert fitted["count"].sum() == model["utterances"] and (out / "model.R").exists()
    assert not re.search("madeup|SP1", fitted.to_csv() + (out / "model.R").read_text())
    assert "No utterance is mixed where “switches” is “never” (a knockout)" in printed
    assert "The attribute “prefers” makes no significant difference" in findings
    assert {path.suffix for path in (out / "tables").glob("effects.*")} == {".csv", ".md", ".tex"}

    (out / "switches.csv").write_text("my codes")
    one_file_metrics = json.loads(cli("describe", ONE_FILE, f"--out={out}", "--json").out)
    assert one_file_metrics["switches"] == (every["conversation"] == "madeup01").sum()
    assert Path("runs/mixing/sample.earlier_0/switches.csv").read_text() == "my codes"
    assert "holds other files" in refused("describe", ONE_FILE, "--out=runs")
    assert "Report: sent.html" in cli("report", out, "--out=sent.html").out


def test_a_slip_is_refused_and_writes_nothing(refused, chat):
    assert "sociolect tag" in refused("describe", chat("*AAA:\tall in English ."))
    assert 'no speaker is "SP9"' in refused("describe", ONE_FILE, "--speaker=SP9")
    assert "closest is age" in refused(*SAMPLE, "--formula", "mixed ~ aeg + (1 | speaker)")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "said",
    [["A: one", "B: dos/s"], ["A: one dos/s"], ["A: ok/?", "A: a b/s", "B: ok/?"]],
    ids=["no rows", "one speaker", "no unambiguous word"],
)
def test_a_tiny_corpus_gets_its_counts_and_no_estimate(said, tmp_path):
    description = describe(conversation(*said), out=tmp_path / "out")
    assert (
        len(description.switches) == 1 and description.effects.empty and description.triggers.empty
    )
    assert rows(tmp_path / "out/effects.csv") == []
    assert "too few speakers" in (tmp_path / "out/report.html").read_text("utf-8")


def test_an_age_that_is_no_number_is_counted():
    description = describe(bilinguals(6, 20, years=lambda n: 20 + n if n else "thirties"))
    assert description.metrics["skipped"] == {"years that is no number, taken as unknown": 1}


def test_sentences_with_no_speakers_are_not_taken_for_people(tmp_path):
    sentences = ["la\tspa\nbig\teng\ncasa\tspa", "la\tspa\ncasa\tspa"] * 30
    (path := tmp_path / "tokens.conll").write_text("\n\n".join(sentences))
    description = describe(path)
    assert (
        description.corpus.loc[0, "inside"] == 60
        and description.effects.empty
        and description.triggers.empty
    )
    assert "60 of 60 utterances have no speaker" in " ".join(description.warnings)
    assert description.findings[0].startswith("The corpus has 150 words in 60 conversations.")
    assert description.corpus.loc[0, "speakers"] == len(description.speakers) == 0
    assert description.insertions.to_numpy().tolist() == [["big", "eng", 30, 0]]


@pytest.mark.slow
def test_the_page_shows_a_users_text_as_text_and_searches_every_switch(tmp_path):
    awkward = "</script><b>=1+'x'"
    corpus = bilinguals(10, 80, trigger=0.3, **{awkward: lambda n: ["=2+2", "@NA"][n // 2 % 2]})
    talk = corpus.conversations.pop("c09")
    tags = ("eng", "eng", "spa")
    last = replace(talk.utterances[-1], words=("=A1", "zoë", "niño"), languages=tags)
    last = replace(last, translation=awkward, confidences=(0.9,) * 3)
    corpus.conversations["z<i>&"] = replace(
        talk, id="z<i>&", utterances=(*talk.utterances[:-1], last)
    )
    description = describe(corpus, out=tmp_path / "out")
    assert "<b>=1" not in description._repr_html_()
    assert rows(tmp_path / "out/switches.csv")[-1]["left"] == "'=A1 zoë"
    assert {row[awkward] for row in rows(tmp_path / "out/utterances.csv")} == {"'=2+2", "'@NA"}

    with opened(tmp_path / "out/report.html") as page:
        assert page.locator(".findings p").all_inner_texts() == description.findings
        assert "model-labelled" in page.inner_text(".warnings") and not page.locator("b, i").count()
        page.get_by_label("Conversation").select_option("z<i>&")
        page.get_by_label("Attribute").select_option(awkward)
        texts = []
        for link in page.locator("a:visible", has_text="Save as SVG").all():
            with page.expect_download() as saving:
                link.click()
            texts.append(set(ElementTree.parse(saving.value.path()).getroot().itertext()))
        _, timeline, scatter, forest, _ = texts
        assert (
            {"P18", "P19", "Spanish"} < timeline
            and "=2+2" in scatter
            and {"in longer utterances,", "for each doubling of", "length"} < forest
        )

        part = page.locator(".concordance")
        shown, total = part.locator("tbody tr"), len(description.switches)
        assert shown.count() == 100 and part.locator("output").inner_text() == f"{total} of {total}"
        part.get_by_text("Show more").click()
        assert shown.count() == 200
        part.get_by_role("searchbox").fill("ZOE")
        assert shown.locator("td").all_inner_texts()[3:6] == ["=A1 zoë", "niño", awkward]
        part.get_by_role("searchbox").fill("like")
        part.get_by_label("Kind").select_option("inside")
        part.get_by_label("Direction").select_option("eng>spa")
        wanted = description.concordance(word="like", kind="inside", direction="eng>spa")
        first = shown.locator("td:nth-child(4)").all_inner_texts()[: len(wanted)]
        assert first == wanted["left"].tolist() != []
