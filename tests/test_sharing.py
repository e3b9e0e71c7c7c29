"""The page for outsiders and the tables for a paper show no value that under three people have."""

import re
from base64 import b64decode
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sociolect
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.labels.page import label_page
from sociolect.labels.report import label_tables
from sociolect.labels.results import LabelResults
from sociolect.packaged import locate
from sociolect.results.disclosure import PrivateValues, find_private_values
from sociolect.results.evidence import DataDescription
from sociolect.results.page import Page, render
from sociolect.results.tables import Table
from tests.bilinguals import bilinguals
from tests.builders import conversation

PLANTED = re.compile(r"zq\w*|4857773\d*|(?:to |\.\.)97\b", re.IGNORECASE)
SENTENCE = "Zqana told me: “I am ill”, and (later) cried."


def readable(html):
    """A page's text, with that of the charts that it offers to save, and without its code."""
    saved = [b64decode(svg).decode() for svg in re.findall(r'base64,([^"]+)"', html)]
    text = re.sub(r'base64,[^"]*|sha256-\S*|<(script|style)>.*?</\1>', "", html, flags=re.DOTALL)
    geometry = r' (d|x|y|x2|y2|width|height|transform|viewBox)="[^"]*"|p\{[\d.]+pt\}'
    return re.sub(geometry, "", " ".join([text, *saved]))


def leaks(folder, pattern=PLANTED):
    """Each planted value in a shared file, unless that is a table that says it isn't anonymous."""
    found = {}
    for path in [folder / "report-no-talk.html", *(folder / "tables").iterdir()]:
        text = readable(path.read_text("utf-8"))
        if path.suffix == ".html" or "not anonymous" not in text:
            found[path.name] = pattern.findall(text)
    return {name: values for name, values in found.items() if values}


def not_anonymous(folder):
    tables = (folder / "tables").iterdir()
    return Counter(path.stem for path in tables if "not anonymous" in path.read_text("utf-8"))


@pytest.fixture(scope="module")
def corpus():
    """Sixteen people, of whom the first has a rare value of each kind. All ids are planted too."""
    corpus = bilinguals(
        8,
        40,
        gender=lambda n: ["female", "male"][n // 2 % 2] if n else "zqgender",
        health=lambda n: 4857773400 + 7 * n,
        town=lambda n: ["north", "south"][n % 2] if n else "zqtown",
    )
    words = corpus.to_pandas("words").merge(corpus.to_pandas("speakers"))
    words = words.astype(dict.fromkeys(["age", "health"], str))
    words.loc[words["speaker"] == "P0", "age"] = "97"
    for column in words.columns.intersection(["speaker", "person", "conversation"]):
        words[column] = "zq" + words[column]
    # A bystander joins the first conversation, so three people stand behind each of its facts.
    is_bystander = (words["conversation"] == "zqc00") & (words["utterance"] == 40)
    words.loc[is_bystander, words.columns.intersection(["speaker", "person"])] = "zqbystander"
    words.loc[is_bystander, ["gender", "age", "town"]] = ["male", "30", "north"]
    words.loc[is_bystander, "health"] = "4857773399"
    return words


def coded(rows):
    """A sheet with a note on one person, facts of each conversation, and a code that is common."""
    return rows.assign(
        notes=[SENTENCE if speaker == "zqP0" else None for speaker in rows["speaker"]],
        interviewee="Zqname of " + rows["conversation"],
        callback=[4857773000 + int(name[-2:]) for name in rows["conversation"]],
        function=[["quote", "aside"][number % 2] for number in rows["utterance"]],
    )


def test_a_description_shares_no_planted_value(corpus, tmp_path):
    corpus.to_csv(tmp_path / "zqfile.csv", index=False)
    sheet = coded(corpus[["conversation", "utterance", "position", "speaker", "word"]])
    formula = "mixed ~ gender + town + age + interviewee + `function` + (1 | speaker)"
    out = tmp_path / "out"
    description = sociolect.describe(tmp_path / "zqfile.csv", codes=sheet, formula=formula, out=out)

    assert description.mixing_model.fit and leaks(out) == {}
    assert not_anonymous(out) == {"speakers": 3, "conversations": 3}
    team = (out / "report.html").read_text("utf-8")
    assert "Zqana told me" in team and "Zqname of zqc03" in team
    codes = (out / "tables/codes.md").read_text("utf-8")
    assert "| quote |" in codes and "each describes fewer than 3 people" in codes
    ages = pd.read_csv(out / "tables/groups.csv").query("attribute == 'age'")["group"].tolist()
    assert ages[0].startswith("up to ") and ages[-1].startswith("from ")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"formula": "~ speaker + word_before + (1 | conversation)"},
        {
            "formula": '~ gender * `function` + partner_gender + health + I(speaker == "zqP3") '
            "+ (1 | speaker)",
            "collapse": {"town": {"other": ["zqtown", "south"]}},
        },
    ],
    ids=["default", "ids and words as factors", "asked for by name"],
)
def test_a_variable_shares_no_planted_value(corpus, options, tmp_path):
    random = np.random.default_rng(0)
    corpus = corpus.copy()
    for position, words in ((1, ["so", "well"]), (2, ["um", "uh"])):
        is_there = corpus["position"] == position
        corpus.loc[is_there, "word"] = random.choice(words, is_there.sum())
    corpus.loc[0, "word"] = "Zqsaid"
    sheet = coded(corpus[["conversation", "utterance", "position", "speaker", "word"]])
    out = tmp_path / "out"
    analysis = sociolect.variable(corpus, variants=["um", "uh"], codes=sheet, out=out, **options)

    assert analysis.model.fit and "zqsaid" in set(analysis.tokens["word_before"])
    assert leaks(out) == {}
    assert not_anonymous(out).keys() == {"speakers", "pairs"}
    assert "| aside |" in (out / "tables/levels.md").read_text("utf-8")


def test_a_variable_shares_no_id_of_a_copy_without_tokens(corpus):
    has_tokens = (corpus["position"] == 1) & (corpus["conversation"] != "zqc02")
    corpus = corpus.assign(word=corpus["word"].mask(has_tokens, "um"))
    corpus.loc[has_tokens & (corpus["utterance"] % 2 == 0), "word"] = "uh"
    copy = corpus[corpus["conversation"] == "zqc02"].assign(conversation="zqcopy")
    page = sociolect.variable(pd.concat([corpus, copy]), variants=["um", "uh"]).page()

    assert "another (zqcopy)" in " ".join(page.warnings)
    assert "another (…)" in " ".join(page.without_talk().warnings)


def test_a_token_table_shares_no_planted_value(tmp_path):
    table = pd.read_csv(locate("sample/ing.csv"))[["Speaker", "Sex", "Style", "Ending"]]
    is_first = table["Speaker"] == "P01"
    table.loc[is_first, ["Sex", "Style"]] = ["zqsex", SENTENCE]
    table.loc[table.index[is_first][:3], "Ending"] = "zqvariant"
    table = table.assign(Talker="zq" + table.pop("Speaker"))
    out = tmp_path / "out"
    formula = "~ Sex + Style + (1 | Talker)"
    columns = {"speaker": "Talker"}
    sociolect.variable(table, outcome="Ending", formula=formula, columns=columns, out=out)

    assert leaks(out, re.compile("zq", re.IGNORECASE)) == {}
    assert "| casual |" in (out / "tables/weights.md").read_text("utf-8")
    assert "zqvariant" in (out / "report.html").read_text("utf-8")


def test_a_rare_number_is_withheld_from_a_range_of_codes_and_from_a_formula():
    rows = pd.DataFrame({"speaker": list("abcdefg"), "children": [*"111222", "97"]})
    private = find_private_values(rows, ["children"], personal=["children"])
    assert private.anonymise_label("1 to 97", context="children") == "for each unit"
    formula = "y ~ I(children == 97 & x) + I(children!=97) + I(children == 2) + I(speaker == 'Zq')"
    assert private.anonymise_text(formula) == (
        'y ~ I(children == … & x) + I(children!=…) + I(children == 2) + I(speaker == "…")'
    )


def test_a_label_run_shares_no_rare_class(demo, tmp_path):
    results = LabelResults.read(demo[0] / "labels/version_0")
    common, rare = (row.name for row in results.classes[:2])
    assert not results.rare_classes
    replace(results, rare_classes=[rare]).save(tmp_path)
    for table in label_tables({}, tmp_path):
        table.save(tmp_path / "tables")
    warning = f"The model learnt from no example of these classes: {rare}."
    page = label_page(tmp_path, DataDescription("a corpus"), {})._replace(warnings=[warning])
    (tmp_path / "report-no-talk.html").write_text(render(page.without_talk()), "utf-8")

    assert leaks(tmp_path, re.compile(rf"\b{rare}\b(?!\")(?<!\.{rare})")) == {}
    assert "confusion.csv" in leaks(tmp_path, re.compile(common))


def shared_kit(replies, folder, attribute):
    """Analyse some replies' styles, write both pages, and return that for outsiders."""
    data = {"data.corpus": replies, "data.attribute": attribute}
    quick = {"classifiers": ["bow"], "schemes": ["4-way"], "permutations": 19, "out": str(folder)}
    kit = sociolect.analyse_styles(data, quick)
    sociolect.write_report(kit)
    return sociolect.write_report(kit, no_talk=True).read_text("utf-8")


def test_a_kit_shares_no_highest_age(tmp_path):
    replies = pd.read_csv(locate("sample/replies.csv"))
    replies["age"] = 18 + replies["speaker"].str[1:].astype(int) % 50
    replies.loc[replies["speaker"] == "P55", "age"] = 97
    kit = tmp_path / "kit"
    page = shared_kit(replies, kit, "age")

    assert leaks(kit) == {} and " or more" in page
    assert "lengths" not in not_anonymous(kit)
    assert "..97" in (kit / "report.html").read_text("utf-8")


def test_a_kit_shares_nothing_about_a_lone_interviewers_group(tmp_path):
    replies = pd.read_csv(locate("sample/replies.csv")).assign(gender="male")
    is_first = replies["speaker"] == replies.groupby("conversation")["speaker"].transform("first")
    replies.loc[is_first, ["speaker", "gender"]] = ["interviewer", "zqgender"]
    kit = tmp_path / "kit"
    page = shared_kit(replies, kit, "gender")

    assert leaks(kit) == {} and "the best classifier has a macro F1" in page
    assert "zqgender has 1" in (kit / "report.html").read_text("utf-8")


def test_a_page_for_outsiders_has_no_file_name_and_no_quoted_note():
    talk = replace(conversation("A: so"), guessed_notes=("[Zqana laughs]",))
    (warning,) = CorpusWarnings([talk]).word_warnings()
    page = Page(
        title="Mixing in the corpus “zqfile”",
        about=DataDescription("the corpus “zqfile”"),
        findings=['The best is "zqlevel.csv".'],
        sections={"Part": [Table("t", "T", ["corpus", "n"], [["zqlevel.csv", 5]])]},
        warnings=[warning],
        methods=f"Its encoder was {Path.home().parent}/someone/zqmodel.",
        private=PrivateValues(aliases={"zqlevel.csv": "file 1"}),
    )
    assert len(set(PLANTED.findall(readable(render(page))))) == 4
    assert PLANTED.findall(readable(render(page.without_talk()))) == []


def test_a_value_is_withheld_only_in_the_column_where_it_is_rare():
    rows = [
        ["diagnosis", "no", 5],
        ["smoker", "no", 6],
        ["word before", "words", 7],
        ["words", "", 8],
    ]
    private = PrivateValues(rare={"diagnosis": {"no"}, "word_before": {"words"}})
    table = Table("t", "T", ["factor", "level", "tokens"], rows, names=2, private=private)
    assert [row[2] for row in table.for_sharing().rows] == [6, 8]
