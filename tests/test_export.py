"""An export answers as its run does, and holds nothing that it says it doesn't."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from huggingface_hub import ModelCard
from safetensors.torch import load_file
from transformers import AutoModel, pipeline

import sociolect
from sociolect import SociolectError, open_run
from sociolect.packaged import locate
from tests.models import TINY, weights

CHAT, SPEAKERS = "sample/chat/madeup01.cha", "sample/speakers.csv"


@pytest.mark.parametrize("name", ["window", "stream", "classifier", "generator"])
def test_an_export_has_the_weights_and_a_card_and_no_pickle(release, cli, name):
    assert "hf upload OWNER/mine mine" in cli("export", name, "--out", "mine").out
    files = {"README.md", "config.yaml", "export.json", "model.safetensors"}
    if name in ("window", "stream"):
        files |= {"config.json", "tokenizer.json", "tokenizer_config.json"}
    assert {path.name for path in Path("mine").iterdir()} == files
    best = weights(Path(name), "best")
    torch.testing.assert_close(open_run("mine").model.state_dict(), best)
    # Besides, it may have a lexicon's counts and a pooler.
    assert len(load_file("mine/model.safetensors")) <= len(best) + 3
    if name in ("window", "stream"):
        encoder, loading = AutoModel.from_pretrained("mine", output_loading_info=True)
        states = encoder(torch.tensor([[2, 9, 3]]))
        assert not loading["missing_keys"]
        torch.testing.assert_close(states.pooler_output, states.last_hidden_state[:, 0].tanh())
        assert "UNTRAINED" in pipeline("text-classification", "mine")("so")[0]["label"]
    card = ModelCard.load("mine/README.md")
    assert card.data.library_name == "sociolect"
    assert ("each word that three people or more said" in card.text) == (
        name in ("window", "stream")
    )
    assert f"{open_run(name).metrics['fit']['score']:.3f}" in card.text


@pytest.mark.parametrize("name", ["window", "stream"])
def test_a_switch_export_predicts_and_explains_as_its_run(release, cli, name):
    open_run(name).export("mine")
    talk = (CHAT, "--speakers", SPEAKERS, "--at=9:2")
    explained, predicted = cli("explain", name, *talk).out, open_run(name).predict(CHAT)
    shutil.rmtree(name)
    assert cli("explain", "mine", *talk).out == explained
    pd.testing.assert_frame_equal(open_run("mine").predict(CHAT, speakers=SPEAKERS), predicted)
    assert "A speaker table can add it" in cli("explain", "mine", CHAT, "--at=2").err
    assert "runs/mine/scores_0" in cli("predict", "--config", "mine", f"--data.corpus={CHAT}").out
    assert open_run("mine").export("again").joinpath("export.json").read_bytes() == (
        Path("mine/export.json").read_bytes()
    )


def test_a_generators_export_replies_as_its_run(release, cli):
    open_run("generator").export("mine")
    shutil.rmtree("kit")
    first, second = (cli("generate", run, "--post=I saw it").out for run in ("generator", "mine"))
    assert first == second
    assert len(open_run("mine").predict(["I saw it"])) == 4


def test_an_export_quotes_no_talk_and_names_no_conversation_or_path(cli, tmp_path, sample):
    encoder = shutil.copytree(locate("sample/encoder"), tmp_path / "encoder")
    chat = shutil.copytree(locate("sample/chat"), tmp_path / "chat")
    given = {
        "model.encoder": encoder,
        "data.corpus": chat,
        "data.split": {"val": ["madeup01"], "test": ["madeup07"]},
    }
    run = sociolect.fit("configs/codeswitch/stream-sample.yaml", TINY, given)
    exported = b"".join(path.read_bytes() for path in run.export("mine").iterdir())
    stored = (run.folder / "checkpoints/last.ckpt").read_bytes()
    said = {" ".join(u.words[:3]).lower() for t in sample.values() for u in t.utterances}
    quotations = [text for text in said if text.count(" ") == 2]
    for private in (quotations, ["madeup01", "madeup03"], [tmp_path.name], ["exp_avg"]):
        assert any(text.encode() in stored for text in private)
        assert not any(text.encode() in exported for text in private)


def test_an_export_is_not_tested_resumed_or_written_over_other_files(release, cli, refused):
    cli("export", "stream", "--out=mine")
    for command in ("test", "fit"):
        assert "is an export" in refused(command, "--config", "mine")
    assert "something other than an export" in refused("export", "stream", "--out=kit")
    cli("export", "window", "--out=mine")
    assert type(open_run("mine.earlier_0").model).__name__ == "StreamPredictor"
    Path("mine/model.safetensors").write_bytes(b"\x08")
    assert "is missing or damaged" in refused("explain", "mine", CHAT)
    Path("mine/export.json").write_text(json.dumps({"format": 99}))
    assert "newer sociolect" in refused("explain", "mine", CHAT)


def test_an_export_cant_name_a_function_to_read_with(release):
    config = open_run("stream").export("mine") / "config.yaml"
    settings = yaml.safe_load(config.read_text())
    settings["data"]["init_args"]["format"] = "absent.read"
    config.write_text(yaml.safe_dump(settings))
    assert len(open_run("mine").predict(CHAT)) == len(open_run("stream").predict(CHAT))


def test_a_hub_repository_opens_from_the_hubs_cache(release, monkeypatch):
    repository, commit = Path("hub/models--lab--talk"), "a" * 40
    shutil.copytree(open_run("generator").export("mine"), repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("lab/talk", f"lab/talk@{commit}"):
        assert open_run(name).reply("I saw it") == open_run("generator").reply("I saw it")
    with pytest.raises(SociolectError, match="the hub gives no export"):
        open_run("lab/absent")
