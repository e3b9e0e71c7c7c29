import json
import shutil

import pytest
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoConfig, AutoModel

from sociolect import SociolectError
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.data.phrases import Phrase
from sociolect.codeswitch.encoders import load_encoder
from sociolect.codeswitch.evaluation.predictions import top_phrases
from sociolect.codeswitch.window import lil
from sociolect.codeswitch.window.batches import WindowEncoder
from sociolect.codeswitch.window.windows import Windows
from sociolect.packaged import locate
from tests.builders import LANGUAGES


def batch_of(sample, tokenizer):
    windows = Windows(sample, 2, None)
    chosen = [windows[b] for b in boundaries(sample["madeup01"], LANGUAGES)[:40:3]]
    encoder = WindowEncoder(tokenizer, 256)
    return encoder.collate(chosen), [encoder.encode(window) for window in chosen]


def test_batched_lil_and_its_loss_equal_a_loop_over_phrases(sample):
    torch.manual_seed(0)
    encoder, tokenizer = load_encoder("sample/encoder", pretrained=False)
    network = lil.WindowNetwork(encoder).eval()
    batch, alone = batch_of(sample, tokenizer)
    logits = network(batch.tokens, batch.mask, batch.phrase_mask)
    assert len({len(spans) for _, spans in alone}) > 1

    losses = []
    for row, (tokens, spans) in enumerate(alone):
        states = encoder(torch.tensor([tokens])).last_hidden_state[0]
        whole = states.mean(dim=0)
        full = network.head(whole)
        ablated = torch.stack(
            [
                network.lil_head(whole.relu() - states[first:past].mean(dim=0).relu())
                for first, past in spans.values()
            ]
        )
        torch.testing.assert_close(logits.full[row], full)
        torch.testing.assert_close(logits.ablated[row, : len(spans)], ablated)
        label = batch.labels[row]
        losses.append(cross_entropy(full, label) + 0.3 * cross_entropy(ablated.mean(dim=0), label))
    loss = lil.loss(logits, batch.phrase_mask, batch.labels, 0.3)
    torch.testing.assert_close(loss, torch.stack(losses).mean())


def test_relevance_on_the_papers_own_cases():
    """Its appendix A.2: two drops of 0.2, of which only one changes the prediction."""
    full = torch.tensor([[0.4, 0.6], [0.9, 0.1]])
    ablated = torch.tensor([[[0.6, 0.4], [0.3, 0.7]], [[0.7, 0.3], [0.2, 0.8]]])
    expected = torch.tensor([[-0.2, 0.1], [0.2, -0.7]])
    torch.testing.assert_close(lil.relevance(full, ablated), expected)


def test_phrases_that_flip_the_prediction_come_first_and_padding_is_ignored():
    ranked = top_phrases([Phrase(0, 1, name) for name in "abcd"], [0.1, -0.2, 0.4, -0.3, -0.9])
    assert [phrase.speaker for phrase, _ in ranked] == ["d", "b", "c", "a"]


def test_a_prompts_phrases_crowd_out_none_of_the_dialogues():
    phrases = [Phrase(n, n + 1, "A", "age" if n < 12 else None) for n in range(24)]
    ranked = top_phrases(phrases, [1 - n / 24 for n in range(24)])
    assert [phrase.start for phrase, _ in ranked] == [*range(10), *range(12, 22)]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(locate("sample/encoder"), tmp_path / "encoder")


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "distilbert", "electra"])
def test_any_encoder_loads_ready_to_train(sample, folder, kind):
    shape = json.loads((folder / "config.json").read_text()) | {"model_type": kind}
    saved = AutoModel.from_config(AutoConfig.for_model(**shape)).half()
    saved.save_pretrained(folder)

    encoder, tokenizer = load_encoder(str(folder), layers=1)
    assert encoder.training and encoder.dtype == torch.float32
    assert encoder.num_parameters() < saved.num_parameters()
    weights = saved.get_input_embeddings().weight.float()
    assert torch.equal(encoder.get_input_embeddings().weight[: len(weights)], weights)
    encoder(torch.full((1, tokenizer.model_max_length), 5))

    network = lil.WindowNetwork(encoder)
    batch, _ = batch_of(sample, tokenizer)
    logits = network(batch.tokens, batch.mask, batch.phrase_mask)
    lil.loss(logits, batch.phrase_mask, batch.labels, 0.1).backward()
    assert [name for name, p in network.named_parameters() if p.grad is None] == []


def test_an_encoder_that_cannot_load_is_named(folder):
    with pytest.raises(SociolectError, match=r"model\.encoder: can't load .*model\.safetensors"):
        load_encoder(str(folder))
    with pytest.raises(SociolectError, match=r"it has 2 layers; model\.layers is 3"):
        load_encoder(str(folder), pretrained=False, layers=3)
    (folder / "vocab.txt").unlink()
    with pytest.raises(SociolectError, match="tokenizer"):
        load_encoder(str(folder), pretrained=False)
