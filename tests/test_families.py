"""Language models of many families give transformers' own logits here, or are refused."""

from datetime import date

import pytest
import torch
from peft import PeftModel
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

import sociolect
from sociolect import SociolectError
from sociolect.generation.steered.network import StyledModel
from sociolect.generation.steered.prompts import PromptFormatter
from tests.language_models import FAMILIES, language_model, save_language_model
from tests.models import fit

PROMPTS, REPLIES = (
    [[11, 12], [*range(20, 33)], [40, 41, 42, 43]],
    [[3, 4, 5], [6], [7, 8, 9, 10, 2]],
)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_padded_batch_has_the_plain_models_logits_and_every_adapter_learns(family):
    base = language_model(family).eval().requires_grad_(False)
    rows = [
        torch.tensor([prompt + reply[:-1]]) for prompt, reply in zip(PROMPTS, REPLIES, strict=True)
    ]
    plain = [
        base(input_ids=row, use_cache=False).logits[0, len(p) - 1 :]
        for row, p in zip(rows, PROMPTS, strict=True)
    ]
    network, styles = StyledModel(base, 2, rank=2), torch.tensor([0, 1, 0])
    whole = network(PROMPTS, REPLIES, styles)
    whole.sum().backward()
    learnt = [weights for weights in network.parameters() if weights.requires_grad]
    assert (
        len(learnt) > 2
        and all(own.grad is not None for own in learnt)
        and network.styles.weight.grad.any()
    )
    with torch.no_grad():
        tokens, mask = network.eval().pad_sequences(
            [[p[-1], *r[:-1]] for p, r in zip(PROMPTS, REPLIES, strict=True)]
        )
        stepped = network.extend(network.read_prompts(PROMPTS), tokens, mask, styles)
    for ours in (whole, stepped):
        torch.testing.assert_close(ours, torch.cat(plain), atol=2e-3, rtol=1e-3)
    assert network._uses_cache or family not in ("llama", "gpt2", "gemma2", "qwen3")


def test_a_model_that_a_batch_would_change_is_refused():
    base = language_model("llama")
    base.model.norm.register_forward_hook(lambda _, __, states: states - states.mean(dim=0) / 2)
    with pytest.raises(SociolectError, match="in a padded batch, this llama model gives other"):
        StyledModel(base, 2, rank=0)


@pytest.mark.parametrize(
    ("opening", "before", "generating"),
    [
        ("", "<|start|>final", ""),  # a channel, as gpt-oss has
        ("", "\n", ""),  # as GLM-4
        ("", "", "<think>\n"),  # as DeepSeek
        ("{{ strftime_now('%Y %m %d') }}", " ", ""),  # as Llama 3.2
    ],
)
def test_a_prompt_and_its_reply_are_the_templates_own_finished_talk(
    tmp_path, opening, before, generating
):
    tokenizer = AutoTokenizer.from_pretrained(save_language_model(tmp_path))
    tokenizer.chat_template = (
        opening + "{% for m in messages %}<|start|>{{ m.role }}:"
        "{% if m.role == 'assistant' %}{{ " + repr(before) + " }}{% endif %}{{ m.content }}<|end|>"
        "{% endfor %}{% if add_generation_prompt %}<|start|>assistant:" + generating + "{% endif %}"
    )
    prompts = PromptFormatter(tokenizer, chat=True)
    (reply,), (prompt, _) = prompts.encode_replies(["the keys"]), prompts.prompt(["hello"], 20)
    written = tokenizer.decode(prompt + reply)
    assert written.endswith(f"<|start|>user:hello<|end|><|start|>assistant:{before}the keys<|end|>")
    assert prompts.decode_reply(reply) == "the keys" and f"{date.today():%Y %m %d}" not in written


@pytest.mark.slow
def test_an_exports_encoder_opens_with_transformers_and_its_adapters_with_peft(cli, demo):
    run = sociolect.open_run(demo[0] / "prompted/version_0")
    folder = run.export("encoder")
    text = AutoTokenizer.from_pretrained(folder)("I saw [EOT] the keys", return_tensors="pt")
    assert text["input_ids"].tolist() == [run.model.tokenizer.encode("I saw [EOT] the keys")]
    states = (
        own(**text).last_hidden_state
        for own in (AutoModel.from_pretrained(folder), run.model.network.encoder)
    )
    torch.testing.assert_close(*states)

    cli(
        *fit(
            "lora",
            "run",
            "--trainer.max_steps=3",
            "--trainer.limit_val_batches=0",
            f"--data.kit={demo[0] / 'styles'}",
        )
    )
    run, tokens = sociolect.open_run("run/version_0"), torch.tensor([[5, 6, 7]])
    base = AutoModelForCausalLM.from_pretrained("base")
    plain, ours = base(tokens).logits, run.model.responder.network.base(tokens).logits
    torch.testing.assert_close(
        PeftModel.from_pretrained(base, run.export("adapters"))(tokens).logits, ours
    )
    assert not torch.allclose(plain, ours)
