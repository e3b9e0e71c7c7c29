from dataclasses import replace
from functools import cache

import pytest
import torch
import transformers

from sociolect import SociolectError
from sociolect.generation.routed.network import GPTConfig, RoutedGPT
from sociolect.generation.routed.responder import Request, generate
from sociolect.generation.sampling import Decoding, next_tokens

START, END = 0, 1
REQUESTS = [Request(n, [2 + (n * k) % 9 for k in range(1, 2 + n % 5)], n % 3) for n in range(12)]


@pytest.fixture(params=[True, False], ids=["pre-norm", "post-norm"])
def network(request):
    torch.manual_seed(0)
    network = RoutedGPT(GPTConfig(12, 16, 16, 2, 2, request.param), styles=3).eval()
    for name, parameter in network.named_parameters():
        if "norm" not in name:
            torch.nn.init.normal_(parameter, std=0.3)
    torch.nn.init.zeros_(network.styles.weight[network.no_style])
    return network


@pytest.mark.parametrize("strength", [0, 1, 2.5])
def test_cached_batches_equal_one_uncached_reply_at_a_time(network, strength):
    @cache
    def logits(tokens, style, post):
        return network(torch.tensor([tokens]), torch.tensor([style]), torch.tensor([post]))[0, -1]

    def slowly(request, end):
        tokens = [START]
        while len(tokens) <= 10 and end not in tokens[1:]:
            styled, plain = (
                logits(tuple(tokens), style, tuple(request.post))
                for style in (request.style, network.no_style)
            )
            ranked = (plain + strength * (styled - plain)).argsort(descending=True).tolist()
            tokens.append(next(token for token in ranked if tokens[1:] or token != end))
        return [token for token in tokens[1:] if token != end]

    lengths = set()
    decoding = Decoding(strength=strength, temperature=0, max_tokens=10)
    for end in range(12):  # each choice has other replies leave the batch, at other steps
        expected = [slowly(request, end) for request in REQUESTS]
        lengths.update(map(len, expected))
        assert generate(network, REQUESTS, START, end, decoding) == expected
    assert len(lengths) > 1


def test_a_sampled_reply_depends_on_the_seed_and_not_on_its_batch(network):
    decoding = Decoding(
        strength=2, temperature=2, top_p=0.95, repetition_penalty=1.2, max_tokens=12
    )
    together = generate(network, REQUESTS, START, END, decoding)
    assert len(set(map(len, together))) > 2
    assert together == [generate(network, [r], START, END, decoding)[0] for r in REQUESTS]
    assert together != generate(network, REQUESTS, START, END, replace(decoding, seed=1))


@pytest.mark.parametrize(("top_k", "top_p"), [(None, 1), (4, 1), (None, 0.7), (5, 0.8), (99, 0.01)])
def test_tokens_are_drawn_as_transformers_would_draw_them(top_k, top_p):
    logits = torch.randn(1, 9, generator=torch.Generator().manual_seed(0))
    earlier = torch.tensor([[0, 2, 2]])
    processors = [
        transformers.RepetitionPenaltyLogitsProcessor(1.5),
        transformers.TemperatureLogitsWarper(0.8),
        transformers.TopKLogitsWarper(top_k or 9),
        transformers.TopPLogitsWarper(top_p),
    ]
    expected = transformers.LogitsProcessorList(processors)(earlier, logits).softmax(dim=1)[0]
    decoding = Decoding(temperature=0.8, top_k=top_k, top_p=top_p, repetition_penalty=1.5)
    evenly = torch.linspace(0, 1, 2000)
    drawn = next_tokens(logits.expand(2000, -1), earlier.expand(2000, -1), evenly, decoding)
    shares = drawn.bincount(minlength=9) / 2000
    torch.testing.assert_close(shares, expected, atol=1e-3, rtol=0)
    assert not shares[expected == 0].any()


def test_what_cant_be_generated_is_named(network):
    with pytest.raises(SociolectError, match="this model allows 16"):
        generate(network, REQUESTS, START, END, Decoding(max_tokens=17))
    with pytest.raises(SociolectError, match="top_p is 90"):
        Decoding(top_p=90)
