import pytest
from omegaconf import OmegaConf

from sociolect import SociolectError, Speaker
from sociolect.packaged import locate
from sociolect.prediction.prompts import DEFAULT_WORDING, Attribute, Prompter, fit_attributes

_CONFIG = OmegaConf.load(locate("configs/codeswitch/miami-questionnaire.yaml"))
WORDING = DEFAULT_WORDING | {
    name: Attribute(**wording)
    for name, wording in OmegaConf.to_container(_CONFIG.data.init_args.attributes).items()
}
_BOTH = {"age": "older", "country_language": "Spanish", "prefers": "both"}
ASH = Speaker("ASH", {**_BOTH, "gender": "female", "switches": "rarely"})
JAC = Speaker("JAC", {**_BOTH, "gender": "male", "switches": "never"})

# The examples of the paper's Table 1.
TABLE_1 = {
    "list": "ASH is first speaker, older, female, from Spanish speaking country, between English "
    "and Spanish prefers both, rarely switches languages. JAC is second speaker, older, male, from "
    "Spanish speaking country, between English and Spanish prefers both, never switches languages.",
    "sentence": "ASH is a middle-aged woman from a Spanish speaking country. Between English and "
    "Spanish she prefers both, and she rarely switches languages. ASH speaks first. JAC is a "
    "middle-aged man from a Spanish speaking country. Between English and Spanish he prefers both, "
    "and he never switches languages. JAC speaks second.",
    "partner": "ASH, JAC are all middle-aged from a Spanish speaking country. Between English and "
    "Spanish they prefer both. ASH is a woman and rarely switches languages. JAC is a man and "
    "never switches languages. ASH speaks first.",
}


def prompt(form, *speakers, leave_out=(), wording=WORDING):
    cuts = fit_attributes(wording, leave_out, speakers, speakers)
    return Prompter(form, wording, cuts)(dict(enumerate(speakers)))


@pytest.mark.parametrize("form", TABLE_1)
def test_the_papers_table_1(form):
    assert prompt(form, ASH, JAC).text == TABLE_1[form]


def test_each_attribute_is_a_phrase():
    text, phrases, _ = prompt("partner", ASH, JAC)
    assert [(text[p.start : p.end], p.attribute, p.speaker) for p in phrases] == [
        ("middle-aged", "age", "ASH, JAC"),
        ("from a Spanish speaking country", "country_language", "ASH, JAC"),
        ("Between English and Spanish they prefer both", "prefers", "ASH, JAC"),
        ("woman", "gender", "ASH"),
        ("rarely switches languages", "switches", "ASH"),
        ("man", "gender", "JAC"),
        ("never switches languages", "switches", "JAC"),
        ("ASH speaks first", "order", "ASH"),
    ]


@pytest.mark.parametrize("form", TABLE_1)
@pytest.mark.parametrize("name", ["age", "gender", "country_language", "prefers", "switches"])
def test_a_left_out_attribute_leaves_no_trace(form, name):
    changed = Speaker("ASH", {**ASH.attributes, name: "male"})
    assert prompt(form, changed, JAC) != prompt(form, ASH, JAC)
    assert prompt(form, changed, JAC, leave_out=[name]) == prompt(form, ASH, JAC, leave_out=[name])


@pytest.mark.parametrize("form", TABLE_1)
def test_order_can_be_left_out(form):
    assert "first" not in prompt(form, ASH, JAC, leave_out=["order"]).text


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        (
            "list",
            "A is first speaker, female. B is second speaker, female, often switches languages.",
        ),
        (
            "sentence",
            "A is a woman. A speaks first. B is a woman. She often switches languages. "
            "B speaks second.",
        ),
        ("partner", "A, B are all women. B often switches languages. A speaks first."),
    ],
)
def test_a_missing_value_leaves_its_phrase_out(form, expected):
    first = Speaker("A", {"gender": "female"})
    second = Speaker("B", {"gender": "female", "switches": "often"})
    assert prompt(form, first, second).text == expected


def test_a_users_own_attributes_need_no_wording_and_stay_text():
    speaker = Speaker(
        "A", {"home_town": "{they} {a|b}", "first": "w", "second": "n/a", "third": "1"}
    )
    coded = Attribute(
        "{they} {speaks|speak} {value}", values={"W": "Welsh", "N/A": None, 1: "Irish"}
    )
    wording = dict.fromkeys(["first", "second", "third"], coded)
    assert prompt("sentence", speaker, wording=wording).text == (
        "A speaks Welsh, and A speaks Irish, and A has home town {they} {a|b}. A speaks first."
    )


def test_age_groups_and_usable_attributes_come_from_training_speakers(caplog):
    training = [Speaker("T", {"age": str(age)}) for age in (20, 21, 30, 31, 40, 41, 50, 51)]
    held_out = Speaker("H", {"age": "99", "prefers": "both"})
    cuts = fit_attributes(WORDING, [], training, [*training, *[held_out] * 20])
    groups = [WORDING["age"].wording_of(s.attributes["age"], cuts["age"]) for s in training[::2]]
    assert groups == ["youngest", "younger", "older", "oldest"]
    assert Prompter("list", WORDING, cuts)({1: held_out}).text == "H is second speaker, oldest."
    assert "no training speaker has" in caplog.text and "prefers" in caplog.text


def test_leaving_out_an_unknown_attribute_is_an_error():
    with pytest.raises(SociolectError, match=r'data\.leave_out: no attribute is named "gendre"'):
        prompt("list", ASH, leave_out=["gendre"])
