import json
from pathlib import Path

import pytest

import sociolect
from scripts.make_sample import write_sample
from sociolect import SociolectError
from sociolect.packaged import locate
from sociolect.training.job import Job
from sociolect.training.settings import TrainerSettings
from tests.builders import rows

FOLDER = locate("configs/codeswitch")
OVERLAYS = {
    "published": ["baseline", "list", "sentence", "partner", "quick", "stream", "trees"],
    "miami-questionnaire": ["partner"],
    "siarad-questionnaire": ["siarad", "stream-siarad"],
}
RECIPES = [
    (path.stem,) for path in sorted(FOLDER.glob("*.yaml")) if path.stem not in (*OVERLAYS, "miami")
]
STACKS = RECIPES + [(base, overlay) for overlay, bases in OVERLAYS.items() for base in bases]
TINY = ["--model.encoder=sample/encoder", "--model.pretrained=false", "--model.layers=1"]
NO_TREES = "--trainer.callbacks=callbacks.SwitchWriter"


def configs(*names):
    return ["--config", *(f"configs/codeswitch/{name}.yaml" for name in names)]


@pytest.mark.parametrize("stack", STACKS, ids="+".join)
def test_every_recipe_makes_a_model_and_the_data_that_it_needs(stack):
    """Nothing is read or downloaded. Other tests train each kind of model."""
    job = Job(TrainerSettings("fit", configs(*stack)[1:]))
    model = {"trees": "Tree", "stream": "Stream"}.get(stack[0].partition("-")[0], "Window")
    assert type(job.model).__name__ == f"{model}Predictor"
    assert job.settings.root == Path("runs", stack[0])
    assert bool(job.data.points_files["test"]) == ("published" in stack)
    assert (len(job.data.wording) > 2) >= stack[-1].endswith("questionnaire")


@pytest.mark.parametrize("name", ["acts", "fillers"])
def test_each_label_recipe_makes_its_model(name):
    assert Job(TrainerSettings("fit", [f"configs/labels/{name}.yaml"])).task.name == "label"


@pytest.mark.parametrize("name", ["baseline", "list", "sentence", "partner"])
def test_the_papers_recipes_have_its_settings_but_for_the_prompted_rate(name):
    values = TrainerSettings("fit", configs(name)[1:]).values
    model, data = values.model.init_args, values.data.init_args
    assert (model.encoder, model.layers, model.weight_decay) == (
        "FacebookAI/xlm-roberta-base",
        None,
        1e-3,
    )
    rate = (1e-5, "constant") if name == "baseline" else (2e-5, "linear")
    assert (model.learning_rate, model.schedule) == rate
    assert data.prompt == (None if name == "baseline" else name)
    assert (len(data.split["val"]), len(data.split["test"])) == (9, 12)
    assert (values.trainer.max_epochs, values.trainer.gradient_clip_val) == (10, 1.0)


def test_miamis_split_stands_in_one_file():
    files = [path for path in FOLDER.parent.rglob("*.yaml") if "herring12" in path.read_text()]
    assert [path.name for path in files] == ["miami.yaml"]


def test_a_recipe_changes_only_what_it_names_in_the_one_that_it_extends(cli):
    Path("mine").mkdir()
    Path("mine/base.yaml").write_text(
        "extends: configs/codeswitch/partner.yaml\ntrainer: {max_epochs: 3}\n"
    )
    Path("mine/short.yaml").write_text(
        "extends: base.yaml\ndata:\n  init_args:\n    context: ${trainer.max_epochs}\n"
    )
    settings = TrainerSettings("fit", ["mine/short.yaml"])
    by_options = [
        "--trainer.max_epochs=3",
        "--data.context=3",
        "--trainer.default_root_dir=runs/short",
    ]
    assert (
        settings.as_yaml()
        == TrainerSettings("fit", [*configs("partner")[1:], *by_options]).as_yaml()
    )


@pytest.mark.parametrize(
    "change",
    [
        "model: lightning_modules.LabelPredictor",
        "data: {context: 3}",
        "model: {class_path: lightning_modules.TreePredictor}",
    ],
)
def test_extending_a_recipe_is_giving_it_first(cli, change):
    base = "configs/codeswitch/sample.yaml"
    Path("change.yaml").write_text(change)
    Path("sample.yaml").write_text(f"extends: {base}\n{change}")
    extended = TrainerSettings("fit", ["sample.yaml"])
    assert extended.as_yaml() == TrainerSettings("fit", [base, "change.yaml"]).as_yaml()


@pytest.mark.parametrize("command", ["fit", "styles", "study"])
@pytest.mark.parametrize(
    ("base", "message"),
    [
        ("mine.yaml", "mine.yaml extends itself"),
        ("absent.yaml", "mine.yaml extends absent.yaml: no such config file"),
        ("[a.yaml, b.yaml]", "mine.yaml: extends must name one file"),
    ],
)
def test_a_bad_base_is_named(refused, command, base, message):
    Path("mine.yaml").write_text(f"extends: {base}\n")
    assert message in refused(command, "--config", "mine.yaml")


@pytest.mark.long
def test_published_points_are_scored_with_the_authors_labels(cli, data, tmp_path, monkeypatch):
    published = data("miami/published/test.csv")
    monkeypatch.setenv("SOCIOLECT_DATA", str(published.parents[2]))
    quick = ["--data.context=0", "--data.batch_size=256", "--trainer.max_steps=1"]
    cli("fit", *configs("quick"), *TINY, *quick)
    cli("test", "--config", "runs/quick/version_0", "configs/codeswitch/published.yaml", NO_TREES)

    def labelled(path):
        columns = ("conversation", "utterance", "words", "label")
        return sorted([row[c] for c in columns] for row in rows(path) if row["words"])

    assert labelled(tmp_path / "runs/quick/version_0/scores_0/predictions.csv") == labelled(
        published
    )


@pytest.mark.long
def test_siarad_prompts_hold_the_whole_questionnaire(cli, data, tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIOLECT_DATA", str(data("siarad/speakers.csv").parents[1]))
    quick = ["--data.context=0", "--trainer.max_steps=1", "--trainer.num_sanity_val_steps=0"]
    (few := tmp_path / "few").mkdir()
    for file in sorted(data("siarad/chat").iterdir())[:8]:
        (few / file.name).write_bytes(file.read_bytes())
    cli("fit", *configs("siarad", "siarad-questionnaire"), *TINY, *quick, f"--data.corpus={few}")
    cli("test", "--config", "runs/siarad/version_0", "--trainer.limit_test_batches=1", NO_TREES)
    with (tmp_path / "runs/siarad/version_0/scores_0/phrases.jsonl").open(encoding="utf-8") as file:
        prompt = json.loads(next(file))["prompt"]
    assert prompt.count(", ") == 13  # order, then the table's 13 columns
    assert "learnt Welsh" in prompt and " W " not in prompt


def test_the_sample_is_what_its_script_writes(tmp_path):
    write_sample(tmp_path)
    written = [path.relative_to(tmp_path) for path in tmp_path.rglob("[!.]*.*")]
    assert len(written) == 67
    for path in written:
        assert (locate("sample") / path).read_bytes() == (tmp_path / path).read_bytes()


@pytest.mark.parametrize(
    ("recipe", "key"),
    [
        ("codeswitch/sample", "data.context"),
        ("codeswitch/sample", "model.learning_rate"),
        ("codeswitch/stream-sample", "model.dropout"),
    ],
)
def test_a_number_that_is_left_empty_is_named(recipe, key, tmp_path):
    settings = {key: None, "trainer.default_root_dir": tmp_path}
    with pytest.raises(SociolectError, match=f"^{key} is empty, and must be"):
        sociolect.fit(f"configs/{recipe}.yaml", settings)
