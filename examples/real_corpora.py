"""The whole Python API, on Bangor Miami and Switchboard.

Usage, after `sociolect download miami` and `sociolect download switchboard`:

    python examples/real_corpora.py [STEPS]

Each model trains for STEPS steps, 5 by default, which shows the calls and learns next to nothing.
With -1, each trains for as long as its recipe says.
"""

import sys

import sociolect
from sociolect.corpora.downloads import data_folder


def switches(steps: int) -> None:
    """Train two switch models, use one, and test whether the history of the talk helps."""
    corpus = sociolect.read_corpus(data_folder() / "miami/chat")
    print(corpus, corpus.to_pandas("words").head(), sep="\n")

    recipe = "configs/codeswitch/stream.yaml"
    settings = {"data.corpus": corpus, "trainer.max_steps": steps}
    run = sociolect.open_run(sociolect.fit(recipe, settings).folder)
    print(run.test().tables["baselines"])

    talk = corpus.conversations["sastre2"]
    predictions = run.predict(talk)
    likeliest = predictions.loc[predictions["probability"].idxmax()]
    explained = run.explain(corpus, at=likeliest)
    print(likeliest, explained, explained.phrases.head(), sep="\n")
    print(sociolect.open_run(run.export("runs/mine")).predict(talk).head())

    other = sociolect.fit(recipe, settings, {"data.history": False})
    other.test()
    print(sociolect.compare(run, other), sociolect.write_report(run), sep="\n")


def styles(steps: int) -> None:
    """Find whether the listener's gender changes a reply, and generate one in a style."""
    kit = sociolect.analyse_styles("configs/style/switchboard.yaml", {"classifiers": ["bow"]})
    print(kit.finding, kit.tables["f1"], sociolect.write_report(kit), sep="\n")

    settings = {"data.kit": "runs/kits/switchboard-judge", "trainer.max_steps": steps}
    run = sociolect.fit("configs/generator/switchboard.yaml", settings)
    print(run.reply(["Hi.", "Hello.", "Any pets?"], style="fm"))


if __name__ == "__main__":
    for job in (switches, styles):
        job(int(sys.argv[1]) if sys.argv[1:] else 5)
