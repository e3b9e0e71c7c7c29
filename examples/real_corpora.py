"""Show the Python API for switches, styles and generation, on Bangor Miami and Switchboard.

Usage, after `sociolect download miami` and `sociolect download switchboard`:

    python examples/real_corpora.py [STEPS]

Each model trains for STEPS steps. The default, 5, shows the calls and learns next to nothing.
With -1, each model trains for as long as its recipe says.
"""

import sys

import sociolect
from sociolect.corpora.downloads import data_folder

DEFAULT_STEPS = 5


def predict_switches(steps: int) -> None:
    """Train a switch model, use it, and test whether the conversation's history helps it."""
    corpus = sociolect.read_corpus(data_folder() / "miami/chat")
    print(corpus)
    print(corpus.to_pandas("words").head())

    # Train a model, reopen it from its folder, and score it beside the baselines.
    recipe = "configs/codeswitch/stream.yaml"
    overrides = {"data.corpus": corpus, "trainer.max_steps": steps}
    folder = sociolect.fit(recipe, overrides).folder
    run = sociolect.open_run(folder)
    print(run.test().tables["baselines"])

    # Explain the likeliest switch in one conversation.
    conversation = corpus.conversations["sastre2"]
    predictions = run.predict(conversation)
    likeliest_switch = predictions.loc[predictions["probability"].idxmax()]
    explanation = run.explain(corpus, at=likeliest_switch)
    print(likeliest_switch)
    print(explanation)
    print(explanation.phrases.head())

    # Export the model, and predict with the export.
    exported = sociolect.open_run(run.export("runs/mine"))
    print(exported.predict(conversation).head())

    # Compare it with a model that has no history features.
    run_without_history = sociolect.fit(recipe, overrides, {"data.history": False})
    run_without_history.test()
    print(sociolect.compare(run, run_without_history))
    print(sociolect.write_report(run))


def analyse_and_generate_styles(steps: int) -> None:
    """Test whether the listener's gender changes a reply, and generate a reply in one style."""
    analysis = sociolect.analyse_styles("configs/style/switchboard.yaml", {"classifiers": ["bow"]})
    print(analysis.finding)
    print(analysis.tables["f1"])
    print(sociolect.write_report(analysis))

    overrides = {"data.kit": "runs/kits/switchboard-judge", "trainer.max_steps": steps}
    run = sociolect.fit("configs/generator/switchboard.yaml", overrides)
    print(run.reply(["Hi.", "Hello.", "Any pets?"], style="fm"))


if __name__ == "__main__":
    max_steps = int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_STEPS
    predict_switches(max_steps)
    analyse_and_generate_styles(max_steps)
