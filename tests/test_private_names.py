"""Each private name of a library that we use still does what we use it for."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.strategies import DDPStrategy

from sociolect import private_names
from sociolect.packaged import locate

ROOT = Path(__file__).parents[1]


class Line(LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))

    def training_step(self, batch):
        return self.weight * batch

    validation_step = training_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def test_validation_is_foreseen_and_the_trainer_is_found():
    class Watch(Callback):
        def on_train_batch_end(self, trainer, *_):
            if private_names.validation_is_next(trainer):
                foreseen.append(trainer.global_step)

        def on_validation_start(self, trainer, *_):
            seen.append(trainer.global_step)

    foreseen, seen, model = [], [], Line()
    assert private_names.attached_trainer(model) is None
    trainer = Trainer(
        barebones=True, max_epochs=2, val_check_interval=2, callbacks=Watch(), accelerator="cpu"
    )
    trainer.fit(model, [1.0] * 5, [1.0])
    assert foreseen == seen == [2, 4, 7, 9]
    assert private_names.attached_trainer(model) is trainer


@pytest.mark.parametrize(("method", "again"), [("popen", True), ("spawn", False)])
def test_ddps_way_to_start_is_known(method, again):
    assert private_names.relaunches_program(DDPStrategy(start_method=method)) == again


def test_a_models_missing_file_is_no_error():
    folder = locate("sample/encoder")
    assert private_names.model_file(str(folder), "vocab.txt") == str(folder / "vocab.txt")
    assert private_names.model_file(str(folder), "absent.txt") is None


def test_a_boosted_models_trees_and_start_add_up_to_its_log_odds():
    from sklearn.ensemble import HistGradientBoostingClassifier

    x = np.arange(100.0)[:, None]
    model = HistGradientBoostingClassifier(max_iter=1, max_leaf_nodes=2).fit(x, x[:, 0] >= 70)
    start, (nodes,) = private_names.boosted_tree_nodes(model)
    assert nodes["is_leaf"].tolist() == [0, 1, 1] and nodes["num_threshold"][0] == 69.5
    leaves = nodes["value"][[nodes["left"][0], nodes["right"][0]]]
    assert start + leaves == pytest.approx(model.decision_function(x[[0, -1]]))


def test_no_other_module_reaches_into_another_objects_private_names():
    packages = ("sociolect", "datamodules", "lightning_modules", "callbacks")
    reach = re.compile(
        r"(?<!self)(?<!cls)(?<!super\(\))\._(?!_|asdict|replace|fields|make)\w+|[(, ]_[a-z_]+="
    )
    found = {
        path.name
        for package in packages
        for path in (ROOT / package).rglob("*.py")
        for text in [path.read_text("utf-8")]
        if any(f"self{name}" not in text for name in reach.findall(text))  # its own class's
    }
    assert found == {"private_names.py"}
