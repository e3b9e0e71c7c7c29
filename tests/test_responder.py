"""The generator's vocabularies, and its step from text to losses."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import OpenAIGPTModel

from sociolect import SociolectError
from sociolect.generation.reply_model import Example, normalise_spaces
from sociolect.generation.routed.network import GPTConfig, RoutedGPT
from sociolect.generation.routed.pretrained import load_gpt, load_vocabulary
from sociolect.generation.routed.responder import RoutedResponder
from sociolect.generation.routed.vocabulary import Vocabulary
from sociolect.generation.sampling import Decoding
from sociolect.style.segmentation import segment_generated
from tests.builders import save_cdial

PIECES = ["Uh-huh", "don't", "café", "हिन्दी", "你", "好", "[SEP]", ",", "...", " ", "  ", "\n"]
LEARNT = Vocabulary.learn([" ".join(PIECES)] * 9, 60)


def responder(vocabulary=LEARNT, style_dropout=0.5):
    torch.manual_seed(0)
    network = RoutedGPT(GPTConfig(vocabulary.size + 3, 8, 16, 1, 2), styles=2, dropout=0)
    torch.nn.init.normal_(network.styles.weight[:2])
    return RoutedResponder(network, vocabulary, 3, 3, style_dropout).eval()


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_a_learnt_vocabulary_gives_text_back_even_once_restored(text):
    for vocabulary in (LEARNT, Vocabulary.restore(**LEARNT.to_dict())):
        (tokens,) = vocabulary.encode([text])
        assert vocabulary.decode(tokens) == normalise_spaces(text)
        assert vocabulary.end not in tokens


def test_chinese_loses_its_spaces_and_jieba_restores_them():
    assert normalise_spaces(" 我 爱  NBA 球星 \uff01 a b") == "我爱NBA球星\uff01a b"
    assert segment_generated("我们明天去北京", "given") == ["我们", "明天", "去", "北京"]
    assert segment_generated("don't go", "given") == ["don't", "go"]


def test_cdials_vocabulary_keeps_its_numbers_and_gains_no_mask(tmp_path):
    size = save_cdial(tmp_path, "你好")
    vocabulary = load_vocabulary(str(tmp_path), size)
    assert (vocabulary.start, vocabulary.end, vocabulary.size) == (0, 2, size)
    assert sorted(vocabulary.banned_tokens) == [0, 1, 3, 4, 5]
    (tokens,) = vocabulary.encode(["你 好吗"])
    assert tokens == [6, 7, 3] and vocabulary.decode(tokens) == "你好"
    with pytest.raises(SociolectError, match=f"its tokenizer has {size} tokens, and it embeds 5"):
        load_vocabulary(str(tmp_path), 5)
    (tmp_path / "vocab.txt").unlink()
    with pytest.raises(SociolectError, match="can't load"):
        load_vocabulary(str(tmp_path), size)


def test_cdial_spells_out_latin_words_and_numbers(tmp_path):
    vocabulary = load_vocabulary(str(tmp_path), save_cdial(tmp_path, "好ok23"))
    (tokens,) = vocabulary.encode(["好 OK 2333"])
    assert tokens == [6, 7, 8, 9, 10, 10, 10] and vocabulary.decode(tokens) == "好ok2333"
    size = save_cdial(tmp_path, ["o", "ok", "##k"])  # another Chinese GPT, with word pieces
    assert load_vocabulary(str(tmp_path), size).encode(["okk"]) == [[7, 8]]


def test_cdial_gets_its_speaker_marks_as_tokens_and_as_segments(tmp_path):
    vocabulary = load_vocabulary(str(tmp_path), save_cdial(tmp_path, "你好吗"))
    model = RoutedResponder(load_gpt(str(tmp_path), 2), vocabulary, 9, 9, 0).eval()
    embedded = []
    model.network.dropout.register_forward_hook(lambda *call: embedded.append(call[-1]))
    model([["你好", "吗"]], ["好"], torch.tensor([0]))
    theirs = OpenAIGPTModel.from_pretrained(tmp_path).eval()
    theirs.drop.register_forward_hook(lambda *call: embedded.append(call[-1]))
    for tokens, segments in (([0, 5, 6, 7, 4, 8], [0, 5, 5, 5, 4, 4]), ([5, 7], [5, 5])):
        theirs(torch.tensor([tokens]), token_type_ids=torch.tensor([segments]))
    torch.testing.assert_close(embedded[:2], embedded[2:])
    assert RoutedResponder.restore(model.checkpoint_config()).network.speaker_tokens == [4, 5]


@torch.no_grad()
def test_the_style_gain_is_that_of_each_styles_own_losses():
    model, decoding = responder(), Decoding(max_tokens=2)
    examples = [
        Example(n, "café", [0, 1], text, n, ["你"]) for n, text in enumerate(["好", "don't café"])
    ]
    expected = [
        float(model([e.post], [e.reply], torch.tensor([1 - e.style])).sum())
        - float(model([e.post], [e.reply], torch.tensor([e.style])).sum())
        for e in examples
    ]
    assert model.evaluate(examples, decoding)[1].gains == pytest.approx(expected, abs=1e-5)
    assert model.evaluate(examples, Decoding(0, max_tokens=2))[1].gains == [0, 0]


def test_losses_are_the_networks_on_the_posts_end_and_the_replys_start():
    model, start, end = responder(), [LEARNT.start], [LEARNT.end]
    posts, replies = ["café", "Uh-huh , don't , café"], ["don't ... café , Uh-huh", "café"]
    (short, long), (cut, whole) = LEARNT.encode(posts), LEARNT.encode(replies)

    def slowly(post, reply, style):
        logits = model.network(*map(torch.tensor, ([reply[:-1]], [style], [start + post + end])))
        return -logits[0].log_softmax(dim=1)[range(len(reply) - 1), reply[1:]]

    expected = [slowly(short, start + cut[:3], 0), slowly(long[-3:], start + whole + end, 1)]
    torch.testing.assert_close(model(posts, replies, torch.arange(2)), torch.cat(expected[::-1]))
    assert model.truncation_report().splitlines() == [
        "1 of 2 posts read were cut to their last 3 tokens.",
        "1 of 2 replies read were cut to their first 3 tokens.",
    ]


def test_training_drops_the_style_of_a_share_of_replies():
    model = responder(style_dropout=0.25)
    batch = ["café"] * 800, ["café"] * 800, torch.zeros(800, dtype=int)
    styled, mixed = (model.train(mode)(*batch).view(800, -1)[:, 0] for mode in (False, True))
    assert (~torch.isclose(styled, mixed)).float().mean() == pytest.approx(0.25, abs=0.05)


def test_a_reply_is_never_empty_nor_of_special_tokens(tmp_path):
    model = responder(load_vocabulary(str(tmp_path), save_cdial(tmp_path, "你好")))
    answers = model.answer([Example(n, "你", [0, 1]) for n in range(50)], Decoding(max_tokens=1))
    assert {answer.text for answer in answers} == {"你", "好"}


def test_strength_needs_style_dropout():
    with pytest.raises(SociolectError, match="Only 1 works"):
        responder(style_dropout=0).check_decoding(Decoding(strength=2, max_tokens=4))
