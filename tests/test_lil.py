import json
import shutil

import numpy as np
import pytest
import torch
from pandas import DataFrame
from torch.nn.functional import cross_entropy
from transformers import AutoConfig, AutoModel

import sociolect
from sociolect import SociolectError
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.labels.network import FaithfulClassifierNetwork
from sociolect.packaged import locate
from sociolect.prediction import faithfulness, lil
from sociolect.prediction.encoders import load_encoder
from sociolect.prediction.faithful import FaithfulNetwork
from sociolect.prediction.faithfulness import (
    FaithfulnessCheck,
    boundaries_to_check,
    faithfulness_scores,
)
from sociolect.prediction.phrase_records import top_phrases
from sociolect.prediction.phrases import Phrase
from sociolect.prediction.prompts import DEFAULT_WORDING, Prompter
from sociolect.prediction.removal import PhraseAblation
from sociolect.prediction.windows import WindowEncoder, Windows
from tests.builders import LANGUAGES
from tests.models import explainer_of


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
    logits = network(batch)
    assert len({len(spans) for _, spans, *_ in alone}) > 1

    losses = []
    for row, (tokens, spans, *_) in enumerate(alone):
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
    loss = lil.losses(logits, batch.phrase_mask, batch.labels).total(0.3)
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


def test_anchored_positions_keep_the_boundary_in_one_place(sample):
    _, tokenizer = load_encoder("sample/encoder", pretrained=False)
    windows = Windows(sample, 2, Prompter("list", DEFAULT_WORDING, {"gender": []}))
    chosen = [windows[b] for b in boundaries(sample["madeup01"], LANGUAGES)[:40:3]]
    encoder, end = WindowEncoder(tokenizer, 100), tokenizer.model_max_length
    batch = encoder.collate(chosen)
    for row, (tokens, _, opening, *_) in enumerate(map(encoder.encode, chosen)):
        expected = [*range(opening), *range(end - len(tokens) + opening, end)]
        assert opening > 2 and batch.anchored[row, : len(tokens)].tolist() == expected


def test_teaching_lil_gives_the_encoder_no_gradient(sample):
    encoder, tokenizer = load_encoder("sample/encoder", pretrained=False)
    network, (batch, _) = FaithfulNetwork(encoder), batch_of(sample, tokenizer)
    gradients = []
    for weight in (0, 1):
        network.zero_grad()
        torch.manual_seed(0)
        network.losses(batch, WindowEncoder(tokenizer, 256).collate).total(weight).backward()
        gradients.append({name: own.grad.clone() for name, own in network.named_parameters()})
    changed = {name for name, own in gradients[0].items() if not own.equal(gradients[1][name])}
    assert changed == {f"lil_head.{name}" for name, _ in network.lil_head.named_parameters()}
    assert encoder.training


def test_a_check_of_a_worked_case(sample):
    switch = np.array([0.6]), np.array([0.5, 0.1, 0.45, 0.9]), np.array([0.55, 0.2, 0.62, 0.8])
    whole, real, estimated = (np.column_stack([1 - own, own]) for own in switch)
    window = Windows(sample, 0, None)[boundaries(sample["madeup01"], LANGUAGES)[0]]
    removed = PhraseAblation(window, [], whole[0], real, estimated)
    # The real sizes rank 1, 4, 2, 3; LIL's 2, 4, 1, 3; and nearness 1, 2, 3, 4.
    assert FaithfulnessCheck.of(removed)[:3] == pytest.approx((0.8, 0.4, 0.75))
    assert faithfulness_scores([FaithfulnessCheck(1, 0, 1, "a")] * 19) == {}
    values = np.random.default_rng(0).random(10)
    checks = [FaithfulnessCheck(value, 0, 1, str(talk)) for talk, value in enumerate(values)]
    error = faithfulness_scores(checks * 20)["lil_correlation_error"]  # of 10 talks, not 200 rows
    assert error == pytest.approx(values.std(ddof=1) / 10**0.5, rel=0.1)


@pytest.mark.long
def test_a_taught_lil_beats_distance_and_the_papers(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "lightning_modules.window_model.boundaries_to_check", faithfulness.boundaries_to_check
    )
    given = {"model.faithful": True, "trainer.max_epochs": 3, "trainer.default_root_dir": tmp_path}
    run = sociolect.fit("configs/codeswitch/sample.yaml", given | {"trainer.callbacks": None})
    scores, plain = run.test(), sociolect.open_run(demo[0] / "prompted/version_0").metrics["test"]
    assert scores["lil_advantage"] > 2 * scores["lil_advantage_error"] > 0
    assert scores["lil_correlation"] > plain["lil_correlation"] + 0.15
    assert "lil_correlation" not in run.metrics["fit"] and scores["lil_examples"] == 200

    run.data.setup("test")
    explainer = explainer_of(run)
    windows, found = (
        run.data.make_windows_and_encoder(run.model.tokenizer, run.data.conversations),
        [],
    )
    for boundary in boundaries_to_check(run.data.examples["test"], *windows, 200):
        talk = run.data.conversations[boundary.conversation]
        (whole,), removals = (
            explainer.probabilities(talk, [boundary]),
            explainer.removals(talk, boundary),
        )
        sizes = [[abs(one.probability - whole), abs(one.estimate - whole)] for one in removals]
        found.append(DataFrame(sizes).corr("spearman").iloc[0, 1])
    assert scores["lil_correlation"] == pytest.approx(sum(found) / len(found), abs=0.005)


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
    logits = network(batch)
    lil.losses(logits, batch.phrase_mask, batch.labels).total(0.1).backward()
    assert [name for name, p in network.named_parameters() if p.grad is None] == []
    faithful = FaithfulNetwork(encoder)
    faithful.losses(batch, WindowEncoder(tokenizer, 256).collate).total(0.1).backward()
    assert [name for name, p in faithful.named_parameters() if p.grad is None] == []


def test_an_encoder_that_cannot_load_is_named(folder):
    with pytest.raises(SociolectError, match=r"model\.encoder: can't load .*model\.safetensors"):
        load_encoder(str(folder))
    with pytest.raises(SociolectError, match=r"it has 2 layers; model\.layers is 3"):
        load_encoder(str(folder), pretrained=False, layers=3)
    (folder / "vocab.txt").unlink()
    with pytest.raises(SociolectError, match="tokenizer"):
        load_encoder(str(folder), pretrained=False)


def test_a_label_networks_lil_learns_from_changes_without_any_dropout(sample):
    encoder, tokenizer = load_encoder("sample/encoder", pretrained=False)
    network, (batch, _) = FaithfulClassifierNetwork(encoder, "abc"), batch_of(sample, tokenizer)
    modes = []
    network.classifier.dropout.register_forward_hook(lambda layer, *_: modes.append(layer.training))
    network.losses(batch, WindowEncoder(tokenizer, 100).collate)
    assert modes == [True, False, False] and network.classifier.dropout.training
