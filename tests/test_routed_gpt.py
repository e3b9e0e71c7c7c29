import json

import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from transformers import GPT2Config, GPT2LMHeadModel, OpenAIGPTConfig, OpenAIGPTLMHeadModel

from sociolect import SociolectError
from sociolect.generation.routed.network import GPTConfig, RoutedBlock, RoutedGPT
from sociolect.generation.routed.pretrained import load_gpt, load_vocabulary
from tests.builders import save_as_cdial

SIZES = {"vocab_size": 30, "n_positions": 17, "n_embd": 16, "n_layer": 2, "n_head": 2}


def scrambled(module):
    """Fresh biases are zero and fresh norms are one, which would hide a mix-up."""
    torch.manual_seed(0)
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return module.eval()


def assert_parity(reference, name):
    tokens = torch.randint(30, (3, 11), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        ours = load_gpt(str(name), styles=2).eval()(tokens, torch.arange(3))
        torch.testing.assert_close(ours, reference(tokens).logits, atol=1e-4, rtol=0)


def test_parity_with_gpt2(tmp_path):
    reference = scrambled(GPT2LMHeadModel(GPT2Config(**SIZES)))
    reference.save_pretrained(tmp_path)
    assert_parity(reference, tmp_path)


@pytest.mark.parametrize("save", [OpenAIGPTLMHeadModel.save_pretrained, save_as_cdial])
def test_parity_with_openai_gpt(tmp_path, save):
    reference = scrambled(OpenAIGPTLMHeadModel(OpenAIGPTConfig(**SIZES)))
    save(reference, tmp_path)
    assert_parity(reference, tmp_path)


def test_parity_with_real_distilgpt2():
    name = "distilbert/distilgpt2"
    if not isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"needs {name} in the Hugging Face cache")
    assert_parity(GPT2LMHeadModel.from_pretrained(name).eval(), name)
    vocabulary = load_vocabulary(name, 50257)
    assert vocabulary.encode(["Hello  world"]) == [[15496, 995]]
    assert (vocabulary.start, vocabulary.end, vocabulary.banned_tokens) == (50256, 50256, [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "it is a bert model"),
        ({"activation_function": "relu"}, "its activation_function is relu"),
        ({"n_layer": 3}, "it lacks the weights h.2"),
    ],
)
def test_a_checkpoint_that_would_be_misread_is_refused(tmp_path, change, message):
    GPT2LMHeadModel(GPT2Config(**SIZES)).save_pretrained(tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(SociolectError, match=message):
        load_gpt(str(tmp_path), styles=2)


@pytest.mark.parametrize("pre_norm", [False, True])
@torch.no_grad()
def test_a_block_is_equation_3(pre_norm):
    block = scrambled(RoutedBlock(GPTConfig(30, 17, 16, 1, 2, pre_norm), dropout=0.1))
    reply, post, style = torch.randn(1, 4, 16), torch.randn(1, 6, 16), torch.randn(1, 1, 16)
    attention = torch.nn.MultiheadAttention(16, 2, batch_first=True)
    attention.in_proj_weight.copy_(torch.cat([block.query.weight, block.key_value.weight]))
    attention.in_proj_bias.copy_(torch.cat([block.query.bias, block.key_value.bias]))
    attention.out_proj.load_state_dict(block.output.state_dict())

    def feed(states):
        return block.contract(torch.nn.GELU("tanh")(block.expand(states)))

    y, x = map(block.attention_norm, (reply, post)) if pre_norm else (reply, post)
    r_pre, _ = attention(y, y, y, attn_mask=torch.ones(4, 4, dtype=bool).triu(1))
    r_post, _ = attention(y, x, x)
    r = (r_pre + r_post) / 2 + reply + style
    if pre_norm:
        expected = r + feed(block.feed_norm(r))
    else:
        expected = block.feed_norm(block.attention_norm(r) + feed(block.attention_norm(r)))
    found, _ = block.decode(reply, style, block.project_post(post), None, None)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)


def test_the_encoder_looks_ahead_and_every_weight_but_no_style_learns():
    torch.manual_seed(0)
    network = RoutedGPT(GPTConfig(30, 17, 16, 2, 2), styles=2, dropout=0)
    posts = torch.tensor([[1, 2, 3], [1, 2, 4], [1, 2, 5]])
    first_keys = network.encode(posts).posts[0].keys[:, :, 0]
    assert not torch.allclose(first_keys[0], first_keys[1])
    network(posts, torch.arange(3), posts).square().sum().backward()
    assert all(parameter.grad.any() for parameter in network.parameters())
    assert network.styles.weight.grad.any(dim=1).tolist() == [True, True, False]
