from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect import SociolectError, Speaker
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.prediction.encoders import load_encoder
from sociolect.prediction.prompts import DEFAULT_WORDING, Prompter
from sociolect.prediction.windows import WindowEncoder, Windows
from tests.builders import LANGUAGES, conversation, lines

TALK = conversation(
    "SP2: today", "SP1: I bought the bread at home again", "SP1: outside", "SP2: yo/s vi/s el/s"
)


@pytest.fixture(scope="module")
def tokenizer():
    return load_encoder("sample/encoder", pretrained=False)[1]


def windows(talk, context, form=None):
    prompter = form and Prompter(form, DEFAULT_WORDING, {"order": [], "gender": []})
    cut = Windows({"talk": talk}, context, prompter)
    return [cut[boundary] for boundary in boundaries(talk, LANGUAGES)]


def texts(passage):
    return [passage.text[phrase.start : phrase.end] for phrase in passage.phrases]


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        (0, "yo vi"),
        (1, "outside [EOT] yo vi"),
        (9, "today [EOT] I bought the bread at home again [EOU] outside [EOT] yo vi"),
    ],
)
def test_the_baseline_marks_utterances_and_turns(context, expected):
    _, prompt, dialogue = windows(TALK, context)[-2]
    assert (prompt.text, dialogue.text) == ("", expected)


def test_a_prompt_describes_the_speakers_in_view_in_their_overall_order():
    *_, alone, _, both, _ = windows(TALK, 1, "list")
    assert alone.prompt.text == "SP1 is second speaker."
    assert both.prompt.text == "SP2 is first speaker. SP1 is second speaker."
    assert both.dialogue.text == "SP1: outside SP2: yo vi"


def test_phrases_are_five_words_inside_an_utterance():
    assert texts(windows(TALK, 2, "list")[-2].dialogue) == [
        "I bought the bread at",
        "bought the bread at home",
        "the bread at home again",
        "outside",
        "yo vi",
    ]


@given(
    past=lines,
    rest_of_utterance=st.sampled_from(["", " hoy/s", " the bread/? the the the bread"]),
    future=lines,
    context=st.integers(0, 5),
    form=st.sampled_from([None, "list", "sentence", "partner"]),
    max_tokens=st.sampled_from([52, 256]),
)
def test_text_after_a_boundary_never_changes_the_input(
    tokenizer, past, rest_of_utterance, future, context, form, max_tokens
):
    def inputs(*spoken):
        talk = conversation(*spoken)
        known = {code: Speaker(code, {"gender": "female"}) for code in reversed(talk.speakers)}
        encoder = WindowEncoder(tokenizer, max_tokens)
        return [encoder.encode(w) for w in windows(replace(talk, speakers=known), context, form)]

    so_far = inputs(*past)
    assert inputs(*past[:-1], past[-1] + rest_of_utterance, *future)[: len(so_far)] == so_far


def test_batches_are_padded_to_their_longest_and_masks_cover_their_phrases(tokenizer):
    chosen = windows(TALK, 2, "list")
    batch = WindowEncoder(tokenizer, 256).collate(chosen)
    assert batch.mask.all(dim=1).any()
    assert tokenizer.decode(batch.tokens[0][batch.mask[0]]) == (
        "[CLS] sp2 is first speaker. [SEP] sp2 : today [SEP]"
    )
    for window, tokens, masks in zip(chosen, batch.tokens, batch.phrase_mask, strict=True):
        covered = [tokenizer.decode(tokens[mask]) for mask in masks if mask.any()]
        assert covered == [text.lower() for text in texts(window.prompt) + texts(window.dialogue)]


def test_markers_are_single_tokens(tokenizer):
    tokens = WindowEncoder(tokenizer, 256).encode(windows(TALK, 1)[-3]).tokens
    assert tokenizer.convert_ids_to_tokens(tokens) == ["[CLS]", "outside", "[EOT]", "yo", "[SEP]"]


def test_truncation_drops_the_oldest_dialogue_and_its_phrases(tokenizer):
    window = windows(conversation(*["SP1: I saw the keys"] * 9, "SP1: yo/s vi/s"), 9, "list")[-1]
    tokens, spans, *_ = WindowEncoder(tokenizer, 25).encode(window)
    assert tokenizer.decode(tokens) == (
        "[CLS] sp1 is first speaker. [SEP] "
        "keys sp1 : i saw the keys sp1 : i saw the keys sp1 : yo vi [SEP]"
    )
    assert [phrase.utterance for phrase in spans] == [None, 8, 9, 10]
    with pytest.raises(SociolectError, match=r"data\.max_tokens"):
        WindowEncoder(tokenizer, 20).encode(window)


@given(spoken=lines)
def test_a_limit_on_words_bounds_a_window_and_changes_no_token(tokenizer, spoken):
    talk = conversation(*spoken, *spoken)
    encoder = WindowEncoder(tokenizer, 18)
    whole, limited = (Windows({"talk": talk}, 99, None, limit) for limit in (999, 18))
    for boundary in boundaries(talk, LANGUAGES)[-9:]:
        assert len([w for w in limited[boundary].dialogue.text.split() if w[0] != "["]) <= 18
        ours, theirs = encoder.encode(limited[boundary]), encoder.encode(whole[boundary])
        assert ours.tokens == theirs.tokens
        assert list(ours.spans.values()) == list(theirs.spans.values())
        assert [p.position for p in ours.spans] == [p.position for p in theirs.spans]


def test_a_label_of_a_third_class_is_refused_and_not_cut_down(tokenizer):
    window = windows(TALK, 0)[0]
    third = window._replace(boundary=window.boundary._replace(switch=3))
    with pytest.raises(SociolectError, match="a switch is 0 or 1, not 3"):
        WindowEncoder(tokenizer, 64).collate([window, third])
