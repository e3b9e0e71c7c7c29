"""`--where` in transcripts, a child's age, where switches come, and words mixed inside."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.worlds import World, make_filler_corpus
from sociolect import SociolectError, describe, read_corpus, variable
from sociolect.commands.analysis import combine_where_conditions
from tests.bilinguals import bilinguals


@pytest.fixture
def child(chat):
    """A year of one child's talk. She mixes more each month, and her mother less."""
    random = np.random.default_rng(0)
    for month in range(12):
        header = (
            "@Languages:\teng, spa\n@Participants:\tCHI Target_Child, MOT Mother\n"
            f"@ID:\teng|x|CHI|2;{month:02}.10|female|||||\n@ID:\teng|x|MOT|30;02.|female|||||\n"
        )
        lines = []
        for code in random.choice(["CHI", "MOT"], 70):
            trend = (month - 6) / 4 * (1 if code == "CHI" else -1)
            word = "perro@s:spa" if random.random() < expit(trend - 0.5) else "dog"
            lines.append(f"*{code}:\tI see w{random.integers(999)} {word} .")
        path = chat(*lines, name=f"m{month:02}", header=header)
    return path.parent


def test_one_childs_rise_in_mixing_is_found_by_both_commands(child):
    everyone = describe(child)
    description = describe(child, where='speaker == "CHI" & age < 3')
    hers = everyone.utterances.query("speaker == 'm00/CHI'").reset_index(drop=True)
    pd.testing.assert_frame_equal(description.utterances, hers)  # with what she heard
    pd.testing.assert_frame_equal(
        description.speakers, everyone.speakers.query("speaker == 'm00/CHI'").reset_index(drop=True)
    )
    assert description.corpus["utterances"].item() == len(hers)
    assert set(description.switches["speaker"]) == {"m00/CHI"}

    words = variable(child, variants=["perro", "dog"], where='speaker == "chi"')
    assert words.corpus["total"].item() == len(hers)
    for model in (description.mixing_model, words.model):
        age = model.term("age")
        assert age.low < np.exp(3) < age.high and age.is_significant and age.df == 10
        assert "one speaker's" in " ".join(model.warnings)


def test_a_childs_months_reach_tables_and_leave_her_attribute_whole(child):
    corpus = read_corpus(child / "m06.cha")
    table = corpus.to_pandas().merge(corpus.to_pandas("speakers"))
    people = pd.DataFrame({"speaker": ["CHI"], "age": ["2;06"]})
    for again in (corpus, read_corpus(table), read_corpus(table.drop(columns="age"), people)):
        assert again.conversations["m06"].speakers["CHI"].attributes["age"] == "2"
        assert again.to_pandas("speakers").set_index("speaker")["age"]["CHI"] == 2.5


@pytest.mark.parametrize("variants", [["um", "uh"], ["um"]])
def test_where_chooses_a_variables_rows_and_several_formulas_are_compared(variants):
    corpus = make_filler_corpus(World(people=14, rounds=2, typical_utterances=20), 0)
    formulas = ["~ age + (1 | speaker)", "~ (1 | speaker)"]
    everyone = variable(corpus, variants=variants, formula=formulas[1]).speakers
    analysis = variable(corpus, variants=variants, formula=formulas, where='speaker != "P00"')
    assert analysis.model.rows == everyone.query("speaker != 'P00'")["total"].sum()
    ((_, _, test),) = analysis.fits["um"].comparison.tests
    assert test.p == pytest.approx(analysis.model.factors["age"].test.p, abs=1e-3)


def test_a_name_and_a_value_are_a_condition_whose_letter_case_counts():
    where = combine_where_conditions(["school=a", "age > 20", "school=b"])
    assert where == '(age > 20) & (school %in% c("a", "b"))'
    corpus = bilinguals(4, 20, school=lambda number: "abA"[number % 3])
    assert set(describe(corpus, where=where).speakers["school"]) == {"a", "b"}
    with pytest.raises(SociolectError, match='no school is "B"'):
        describe(corpus, where='school == "B"')


def test_describe_models_a_measurement_in_its_unit():
    description = describe(bilinguals(6, 30), formula="words ~ mixed + age + (1 | speaker)")
    assert "to “words” (difference " in " ".join(description.findings)
    assert description.mixing_model.residual_deviation == pytest.approx(
        description.utterances["words"].std(), rel=0.1
    )


def paused_switches(seed):
    """Make a table of words in which a pause favours a switch, and nothing else does."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(600):
        language = "eng"
        for position in range(6):
            has_pause, has_retrace = random.random(2) < 0.15
            if position and random.random() < expit(-2 + 1.2 * has_pause):
                language = "spa" if language == "eng" else "eng"
            marks = ["yes" if mark else "" for mark in (has_pause, has_retrace)]
            pos = random.choice(["n", "v", "det"])
            rows.append(
                (f"c{number % 6}", number + 1, f"P{number % 12}", "w", language, pos, *marks)
            )
    columns = "conversation utterance speaker word language pos after_pause after_retrace"
    return pd.DataFrame(rows, columns=columns.split())


def test_switches_come_after_planted_pauses():
    table = paused_switches(seed=0)
    analysis = variable(table, annotation="switch")
    n_switches = describe(table, formula="~ (1 | speaker)").corpus["inside"].item()
    assert (analysis.model.rows, analysis.model.outcomes) == (3000, n_switches)
    pause = analysis.model.term("after_pause")
    assert pause.low < np.exp(1.2) < pause.high
    assert {"after_retrace", "pos", "pos_before"} < analysis.model.factors.keys()
    second_words = analysis.tokens.query("position == 2").sort_values("utterance")
    assert second_words["pos_before"].tolist() == table["pos"][::6].tolist()

    foreign = table.assign(pos=table["pos"].mask(table["language"] == "spa", "L2"))
    assert "pos" not in variable(foreign, annotation="switch").model.factors


def test_a_word_mixed_inside_is_mixing_and_l2_is_no_part_of_speech(chat):
    path = chat(
        "*AAA:\the is chambeing@s:spa+eng today .",
        "%mor:\tpro|he aux|be v|chambear adv|today .",
        "*BBB:\tI saw perro@s:spa .",
        "%mor:\tpro|I v|see L2|perro .",
        "*BBB:\tall English .",
    )
    description = describe(path)
    assert description.utterances["mixed"].tolist() == [1, 1, 0]
    columns = ["utterance", "position", "left", "word", "right", "pos", "host"]
    assert description.mixed_words[columns].to_numpy().tolist() == [
        [1, 3, "he is", "chambeing", "today", "v", "eng"]
    ]
    parts = description.parts_of_speech.set_index("pos")
    assert "L2" not in parts.index and parts.loc["v", "share_single"] == 1
    assert "borrowing" not in " ".join(description.findings)
    for loans, mixed in (("lone", [0, 0, 0]), (["chambeing"], [0, 1, 0])):
        assert describe(path, loans=loans).utterances["mixed"].tolist() == mixed
