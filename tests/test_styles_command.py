import io
import json
import re
import shlex
import shutil
from contextlib import redirect_stdout

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from scripts.make_sample import STYLE_WORDS
from sociolect import SociolectError
from sociolect.commands import main
from sociolect.packaged import locate
from sociolect.style.kit import StyleKit
from sociolect.style.page import kit_page
from tests.builders import long, rows, table

RECIPE = ["--config", "configs/style/sample.yaml"]
QUICK = ["--classifiers=[bow]", "--permutations=0"]
ON_SAMPLE = ["--data.corpus=sample/replies.csv", "--data.speakers=null"]
PLANTED = {f"{listener[0]}{speaker[0]}": word for (speaker, listener), word in STYLE_WORDS.items()}
CLASSIFIERS = ["bow", "fasttext", "textcnn", "lstm"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kits") / "kit"
    with redirect_stdout(io.StringIO()) as printed:
        everything = [f"--classifiers={CLASSIFIERS}", "--schemes=[ordered pair,2-way]"]
        main(["styles", *RECIPE, *everything, "--out", str(folder)])
    return folder, printed.getvalue()


@pytest.fixture
def kit(built, tmp_path):
    """The kit, moved elsewhere."""
    return StyleKit(shutil.copytree(built[0], tmp_path / "moved"))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_classifier_learns_the_planted_styles_and_loads_again(kit, name):
    assert list(kit.metrics["f1"]) == ["2-way", "4-way"]
    for scheme, scores in kit.metrics["f1"].items():
        low, high = kit.metrics["f1_interval"][scheme][name]
        assert low < scores[name] < high if scores[name] < 1 else low is high is None
        assert scores[name] > 0.85
    filler = ["I bought the bread", "we found some coffee today", "he lost my shoes again"] * 6
    texts = [[*filler, *[f"{PLANTED[s.code]} I saw the keys"] * 4] for s in kit.schemes["4-way"]]
    documents = [" ".join(kit.words(" ".join(replies))) for replies in texts]
    assert kit.classifier("4-way", name).predict(documents).tolist() == [0, 1, 2, 3]


def test_planted_pivots_are_found_and_removing_them_collapses_recall(kit):
    results = kit.metrics["pivot_free"]["4-way"]
    assert list(results["without"]) == ["ff", "mf", "fm", "mm", "female", "male"]
    for code, (top, *_) in kit.pivots("4-way").items():
        assert top.word == PLANTED[code] and top.word in top.example
        for target, recall in results["without"][code].items():
            assert recall < 0.45 if target == code else recall > 0.85
    assert all(own["p"] < 0.01 for own in kit.metrics["contrast"].values())


def test_lengths_and_split_are_the_corpuss(kit):
    said = rows("sample/replies.csv")
    words = [len(r["text"].split()) for n, r in enumerate(said) if n % 21 and r["gender"] == "male"]
    lengths = kit.metrics["length"]["2-way"]["male"]
    assert (lengths["replies"], lengths["mean"]) == (len(words), sum(words) / len(words))
    assert set(kit.split()) == {row["conversation"] for row in said}
    assert list(kit.split().values()).count("test") == 48


def test_results_are_printed_saved_and_logged(built, kit):
    f1 = kit.metrics["f1"]["4-way"]["bow"]
    assert built[1].startswith(f"{kit_page(kit).summary}\n") and f"{f1:.3f}" in built[1]
    assert str(built[0] / "tables") in built[1] and len(built[1].splitlines()) < 30
    assert "fm (man to woman)" in {row["style"] for row in rows(kit.folder / "tables/lengths.csv")}
    assert f1 in [float(row["f1"]) for row in rows(kit.folder / "tables/f1.csv")]
    events = EventAccumulator(str(kit.folder)).Reload()
    assert events.Scalars("f1/4-way/bow")[0].value == pytest.approx(f1)
    assert b"honestly" in events.Tensors("pivots-4-way/text_summary")[0].tensor_proto.string_val[0]


def test_a_kits_config_builds_it_again_and_the_earlier_one_is_kept(cli, kit, tmp_path, fitted):
    fitted.clear()
    cli("styles", "--config", kit.folder, "--classifiers=[fasttext]", "--out", kit.folder)
    again, earlier = StyleKit(kit.folder), StyleKit(tmp_path / "moved.earlier_0")
    assert earlier.metrics == kit.metrics
    assert again.pivots("4-way") == kit.pivots("4-way")
    for key in ("f1", "f1_interval"):
        assert again.metrics[key]["4-way"].items() <= kit.metrics[key]["4-way"].items()
    assert again.metrics["contrast"] == kit.metrics["contrast"]


def test_a_damaged_or_newer_kit_is_named(kit):
    for name, file in [("fasttext", "fasttext.bin"), ("lstm", "lstm.safetensors")]:
        path = kit.folder / "classifiers/4-way" / file
        path.write_bytes(path.read_bytes()[:-100])
        with pytest.raises(SociolectError, match=f"4-way/{name} is damaged"):
            kit.classifier("4-way", name)
    with pytest.raises(SociolectError, match=r'no scheme "3-way"\. It has: 2-way, 4-way'):
        kit.pivots("3-way")
    (kit.folder / "kit.json").write_text('{"format": 99}')
    with pytest.raises(SociolectError, match="newer sociolect"):
        StyleKit(kit.folder)


def test_a_corpuss_words_stay_text(cli, tmp_path):
    word = "=[/red]<b>\x1b"
    said = [r | {"text": r["text"].replace("honestly", word)} for r in rows("sample/replies.csv")]
    options = [f"--data.corpus={table(tmp_path, said)}", "--data.segmentation=given"]
    printed = cli("styles", *RECIPE, *QUICK, *options, "--permutations=99", "--out=kit").out
    assert word[:-1] in printed and "\x1b" not in printed
    assert f"'{word}" in [row["word"] for row in rows(tmp_path / "kit/tables/pivots-4-way.csv")]
    assert StyleKit(tmp_path / "kit").pivots("4-way")["mf"][0].word == word


def test_a_style_with_no_pivots_is_named(cli):
    printed = cli("styles", *RECIPE, *QUICK, "--pivots.min_count=99")
    assert "4-way has no pivots for ff (woman to woman), mf" in printed.err


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--data.pool=600", "too few replies for 2-way: female has"),
        ("--data.min_conversations=500", 'There are: "female" in'),
        ("--data.attribute=age", 'has "age". They have: gender.'),
        ("--data.columns={text: said, speaker: text}", 'no column "text"'),
        ("--data.corpus=data/switchboard/utterances.csv.gz", "sociolect download switchboard"),
        ("--data.speakers=nobody.csv", "nobody.csv: No such file"),
        ("--data.pool=0", "data.pool is 0"),
        ("--pivots.min_drop=10", "pivots.min_drop is 10"),
        ("--classifiers=[svm]", "classifiers: "),
        ("--out=.", "holds something other than a style kit"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_kit(refused, tmp_path, option, message):
    (tmp_path / "mine.txt").write_text("keep")
    assert message in refused("styles", *RECIPE, *QUICK, option)
    left = [path.name for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"]
    assert left == ["mine.txt"]


@pytest.mark.parametrize("network", ["textcnn", long("lstm")])
@pytest.mark.slow
def test_a_network_trains_by_fit_and_is_tested_from_its_run(cli, refused, tmp_path, network):
    cli("fit", "--config", f"configs/style/{network}.yaml", *ON_SAMPLE, "--trainer.max_epochs=25")
    run = ["--config", f"runs/{network}/version_0"]
    cli("test", *run)
    assert json.loads((tmp_path / run[1] / "metrics.json").read_text())["test"]["f1"] > 0.8
    assert "makes no guess about a person" in refused("predict", *run)
    assert "split is by conversation" in refused("test", *run, "--data.split=speaker")
    assert "but the checkpoint has ff, mf" in refused("test", *run, "--data.scheme=2-way")


@pytest.mark.parametrize("name", ["switchboard", "cped", "personaldialog"])
@pytest.mark.slow
def test_every_corpus_recipe_serves_styles_and_fit(cli, tmp_path, name):
    recipe = locate(f"configs/style/{name}.yaml")
    options = [*ON_SAMPLE, "--data.split=conversation", "--data.pool=2"]
    cli("styles", "--config", recipe, *QUICK, *options)
    assert list(StyleKit(tmp_path / "runs/kits" / name).schemes) == ["2-way", "3-way", "4-way"]
    cli("fit", "--config", "configs/style/lstm.yaml", recipe, *options, "--trainer.max_steps=1")


def test_a_recipe_for_the_other_command_is_named(refused):
    assert "to sociolect styles" in refused("fit", *RECIPE)
    assert "a recipe for fit" in refused("styles", "--config", "configs/style/lstm.yaml")


@pytest.mark.long
def test_real_cped_goes_through_jieba(cli, data, tmp_path):
    recipe = ["--config", "configs/style/cped.yaml", f"--data.corpus={data('cped')}"]
    cli("styles", *recipe, *QUICK, "--schemes=[2-way]", "--out=kit")
    kit = StyleKit(tmp_path / "kit")
    assert kit.metrics["f1"]["2-way"]["bow"] > 0.6
    assert "什么" in kit.classifier("2-way", "bow").vocabulary


def test_the_personaldialog_recipe_reads_real_records(refused, cli, data, tmp_path):
    recipe = ["--config", "configs/style/personaldialog.yaml"]
    recipe += [f"--data.corpus={data('personaldialog/test_data_random.json').parent}"]
    assert "too few replies for 2-way" in refused("styles", *recipe)
    cli("styles", *recipe, *QUICK, "--data.pool=1", "--out=kit")
    counts = StyleKit(tmp_path / "kit").metrics
    assert (
        sum(counts["replies"].values())
        + sum(n for reason, n in counts["skipped"].items() if "too rare" not in reason)
        == 120
    )


def test_a_word_that_is_significant_comes_with_the_command_that_studies_it(built, cli):
    (command,) = re.findall(r"sociolect (variable .*)", built[1])
    *_, word = options = shlex.split(command)
    assert word in PLANTED.values()
    assert f"of “{word}” (" in cli(*options, "--formula=~ (1 | speaker)").out
