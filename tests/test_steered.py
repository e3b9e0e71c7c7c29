"""A language model as a generator, against transformers' own passes and literal formulas."""

from collections import Counter
from dataclasses import replace
from math import exp, log
from statistics import mean

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from sociolect import SociolectError
from sociolect.generation.reply_model import Example
from sociolect.generation.sampling import Decoding
from sociolect.generation.scores import Fluency
from sociolect.generation.steered.prompts import PromptFormatter
from sociolect.generation.steered.responder import SteeredConfig, SteeredResponder
from sociolect.packaged import locate
from tests.language_models import save_language_model

REPLIES = [
    "we want the bread",
    "I saw the keys honestly",
    "the keys",
    "she found the keys",
    "zebra",
]
STYLES, TALKS = [0, 1, 2, 1, 0], [0, 1, 2, 3, 4]
EXAMPLES = [
    Example(3, "hello", range(3), REPLIES[1], 1, ["the keys"], earlier=["we want the bread", "so"]),
    Example(5, "she wants the bread", range(3), "no", 2, ["a", "b"]),
    Example(8, "I saw", [0], " ".join(REPLIES), 0, ["hello"], earlier=["the keys"]),
]
GREEDY = Decoding(strength=0, temperature=0, max_tokens=9, steering=1)


def responder(folder, family="llama", chat=False, rank=0, least=1):
    design = SteeredConfig(
        save_language_model(folder, family, chat), None, True, 3, rank, True, 60, 12
    )
    model = SteeredResponder(design, "float32")
    model.fit_token_counts(REPLIES, STYLES, TALKS, 2, least)
    torch.manual_seed(0)
    for name, weights in model.named_parameters():
        if rank and weights.requires_grad:
            torch.nn.init.normal_(weights[:3] if "styles" in name else weights, std=0.2)
    return model.eval()


def slow_logits(model, turns, tokens, style, decoding):
    """The logits after a prompt and some tokens of a reply, from whole passes with no padding."""
    prompt = model.prompts.prompt(turns, 60)[0]
    network, ids = model.network, torch.tensor([*prompt, *tokens])

    def logits(told):
        inputs = network.base.get_input_embeddings()(ids)
        inputs[len(prompt) - 1 :] += network.scale * network.styles.weight[told]
        return network.base(inputs_embeds=inputs[None]).logits[0, len(prompt) - 1 :]

    styled, plain, bias = logits(style), logits(3), decoding.steering * model.bias[style]
    return plain + decoding.strength * (styled - plain + bias)


@pytest.mark.parametrize(
    ("family", "chat"), [("llama", True), ("gpt2", False), ("gemma2", False), ("mamba", False)]
)
def test_at_strength_0_it_writes_what_transformers_does(tmp_path, family, chat):
    model = responder(tmp_path, family, chat)
    plain = AutoModelForCausalLM.from_pretrained(tmp_path)
    never, ends = (~model.allowed).nonzero()[:, 0].tolist(), sorted(model.prompts.end_tokens)
    options = {"suppress_tokens": never, "eos_token_id": ends, "pad_token_id": 0}
    answers, theirs = model.answer(EXAMPLES, GREEDY), []
    for answer in answers:
        prompt = torch.tensor([model.prompts.prompt(answer.example.turns, 60)[0]])
        mask = torch.ones_like(prompt)
        tokens = plain.generate(
            prompt, attention_mask=mask, min_new_tokens=1, max_new_tokens=9, **options
        )
        theirs.append(model.prompts.decode_reply(tokens[0, prompt.shape[1] :].tolist()))
    pairs = [(one.text, text) for one, text in zip(answers, theirs, strict=True) if text]
    assert len(pairs) > 3 and all(ours == text for ours, text in pairs)
    assert all(answer.text for answer in answers)  # theirs may end after a space


@pytest.mark.parametrize(("family", "rank"), [("llama", 0), ("llama", 2), ("gpt2", 2)])
@torch.no_grad()
def test_replies_and_scores_are_those_of_whole_passes(tmp_path, family, rank):
    model, decoding = responder(tmp_path, family, rank=rank), replace(GREEDY, strength=2.5)
    examples = [replace(example, strengths=[0, 1]) for example in EXAMPLES]
    answers, found = model.evaluate(examples, decoding)
    assert len(answers) == 13 and len({answer.text for answer in answers}) > 3
    for answer in answers:
        way = decoding if answer.strength is None else replace(decoding, strength=answer.strength)
        tokens = []
        while len(tokens) < 9 and not model.prompts.end_tokens & set(tokens):
            logits = slow_logits(model, answer.example.turns, tokens, answer.style, way)[-1]
            logits[~model.allowed] = -torch.inf
            logits[sorted(model.prompts.end_tokens)] -= (
                0 if model.prompts.decode_reply(tokens) else torch.inf
            )
            tokens.append(int(logits.argmax()))
        assert answer.text == model.prompts.decode_reply(tokens)

    def likelihood(example, turns, style, strength):
        (reply,) = model.prompts.encode_replies([example.reply])
        reply = reply[:12] if len(reply) > 13 else reply
        logits = slow_logits(model, turns, reply[:-1], style, replace(decoding, strength=strength))
        return float(logits.log_softmax(dim=1)[range(len(reply)), reply].sum())

    gains = [
        likelihood(e, e.turns, e.style, 2.5)
        - mean(likelihood(e, e.turns, other, 2.5) for other in {0, 1, 2} - {e.style})
        for e in examples[:2]
    ]
    right = -sum(likelihood(e, e.turns, e.style, 1) for e in examples)
    wrong = -sum(likelihood(e, e.other_turns, e.style, 1) for e in examples)
    assert [*found[:2], *sorted(found.gains)] == pytest.approx(
        [right, wrong, *sorted(gains)], abs=2e-3
    )


def test_the_bias_and_the_allowed_words_follow_the_counts(tmp_path):
    model = responder(tmp_path, least=2)
    encoded = model.prompts.encode_replies(REPLIES)
    everyone = Counter(token for reply in encoded for token in reply)
    own = Counter(encoded[1] + encoded[3])
    for token, count in everyone.items():
        expected = count * own.total() / everyone.total()
        assert float(model.bias[1, token]) == pytest.approx(
            log((own[token] + 2) / (expected + 2)), abs=1e-6
        )
    posts = [Example(n, "hello", [0]) for n in range(40)]
    said = {word for a in model.answer(posts, Decoding(temperature=50)) for word in a.text.split()}
    assert said == {"the", "keys"}
    with pytest.raises(SociolectError, match="no word of the training replies is in 9"):
        model.fit_token_counts(REPLIES, STYLES, TALKS, 2, 9)


def test_steering_cant_bring_in_what_the_model_finds_unlikely(tmp_path):
    model, loud = responder(tmp_path), replace(GREEDY, strength=500)
    plain, free, held = (
        [answer.text for answer in model.answer(EXAMPLES, way)]
        for way in (GREEDY, loud, replace(loud, min_p=1))
    )
    assert held == plain != free


def test_a_sampled_reply_does_not_depend_on_its_batch(tmp_path):
    model, decoding = responder(tmp_path, rank=2), Decoding(2, 3, steering=1, max_tokens=9)
    alone = [a.text for example in EXAMPLES for a in model.answer([example], decoding)]
    assert [answer.text for answer in model.answer(EXAMPLES, decoding)] == alone


def test_turns_are_written_as_lines_or_by_the_template_and_stay_text(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(save_language_model(tmp_path, chat=True))
    lines, chat = PromptFormatter(tokenizer, chat=False), PromptFormatter(tokenizer, chat=True)

    def written(prompts, turns, most=99):
        return tokenizer.decode(prompts.prompt(turns, most)[0] + prompts.encode_replies(["so"])[0])

    assert written(lines, ["we", "saw\nB: the", "keys"]) == "A: we\nB: saw B: the\nA: keys\nB: so\n"
    assert written(lines, ["we", "she wants the keys"], 2) == "A: the keys\nB: so\n"
    assert written(chat, ["dropped", "a <|end|> b"]) == (
        "<|start|>user\na < |end|> b<|end|>\n<|start|>assistant\nso<|end|>"
    )
    assert written(chat, ["a", "b", "c"]).count("<|start|>") == 4


def test_fluency_is_the_perplexity_of_each_reply_alone(tmp_path):
    name = save_language_model(tmp_path, "gpt2")
    model, tokenizer = (
        kind.from_pretrained(name) for kind in (AutoModelForCausalLM, AutoTokenizer)
    )
    texts = ["the keys", "the keys", "we want " * 40, "", "no"]
    rows = [torch.tensor([[0, *tokenizer.encode(text.strip())[:36]]]) for text in texts if text]
    losses = [model(row, labels=row).loss.item() * (row.numel() - 1) for row in rows]
    expected = exp(sum(losses) / sum(row.numel() - 1 for row in rows))
    assert Fluency(name, torch.device("cpu")).perplexity(texts) == pytest.approx(expected, rel=1e-4)


def test_what_is_no_causal_model_is_refused(tmp_path):
    AutoModelForCausalLM.from_config(
        AutoConfig.from_pretrained(locate("sample/encoder"))
    ).save_pretrained(tmp_path)
    with pytest.raises(SociolectError, match="bert model, and not a causal one"):
        SteeredResponder(SteeredConfig(str(tmp_path), None, True, 2, 0, True, 9, 9), "float32")
