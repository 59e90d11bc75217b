"""`pgdl analyze`, and `analyze` in Python."""

import csv
import hashlib
import json
import os
import subprocess
import sys
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pgdl.cli import main
from scoring_program.paper.latex import escape
from scoring_program.runs import analyze
from scoring_program.runs.numbers import read_numbers
from tasks_data.base.errors import InputError
from tasks_data.predictions import write_predictions

AXES = ["hp.width", "hp.depth", "hp.lr"]
COLUMNS = ("--axis", "hp.*", "--measure", "m_*")


@pytest.fixture
def runs():
    """Twelve settings with four seeds each. `m_twin` orders them as `m_good` does."""
    rng = np.random.default_rng(0)
    points = product((8, 16, 32), (2, 3), (0.1, 0.01), range(4))
    table = pd.DataFrame(points, columns=[*AXES, "seed"])
    gap = table["hp.width"] / 200 + table["hp.depth"] / 20 + rng.normal(0, 0.01, 48)
    gap = (gap * 4096).round() / 4096  # Exact in binary and in 12 decimals.
    good = gap + rng.normal(0, 0.005, 48)
    values = {"m_noise": rng.random(48), "m_good": good, "m_twin": np.exp(good)}
    return table.assign(train_acc=1.0, test_acc=1 - gap, **values)


@pytest.fixture
def pgdl(tmp_path):
    def invoke(table, *options):
        table.to_csv(tmp_path / "runs.csv", index=False)
        return CliRunner().invoke(main, ["analyze", *map(str, (tmp_path / "runs.csv", *options))])

    return invoke


def measures_of(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["measures"]


def test_the_command_and_python_rank_the_measures_and_say_which_are_level(pgdl, runs):
    options = ("--axis", *AXES, "--measure", "m_*", "--test-size", 10_000)
    found = measures_of(pgdl(runs, *options, "--json"))
    good = found["m_good"]
    assert list(found) == ["m_good", "m_twin", "m_noise"]
    assert good["indistinguishable_from"] == {"score": ["m_twin"], "kendall_tau": ["m_twin"]}
    assert (good["within_chance"], found["m_noise"]["within_chance"]) == (False, True)
    assert good["sign_error"] == {"mean": 0, "p90": 0, "max": 0, "environments": 36}
    assert min(each["score"] for each in good["scores_given"][4:]) == pytest.approx(good["score"])

    frame = analyze(runs, axes=AXES, measures="m_*", test_size=10_000)
    for key in ("score", "standard_error", "chance_95", "kendall_tau", "psi"):
        assert frame[key].to_dict() == pytest.approx({n: each[key] for n, each in found.items()})
    text = pgdl(runs, *options).stdout
    assert f"{good['score']:.2f} ± {good['standard_error']:.2f}" in text
    assert f"the best of 3 is {frame.attrs['chance_95_of_best']:.2f}" in text


def test_score_gives_the_same_figures(pgdl, runs, tmp_path):
    entries = {
        str(index): {
            "hparams": {
                axis: {"possible_values": runs[axis].unique().tolist(), "current_value": row[axis]}
                for axis in AXES
            },
            "metrics": {key: row[key] for key in ("train_acc", "test_acc")},
        }
        for index, row in enumerate(runs.to_dict("records"))
    }
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "model_configs.json").write_text(json.dumps(entries))
    write_predictions(tmp_path, "runs", {f"model_{n}": v for n, v in enumerate(runs.m_noise)})
    command = ["score", str(tmp_path), str(tmp_path), "--test-size", "10000"]
    scored = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)["tasks"]["runs"]
    analyzed = measures_of(pgdl(runs, *COLUMNS, "--test-size", 10_000, "--json"))["m_noise"]
    del scored["values"]
    assert scored == analyzed["tasks"]["runs"]
    assert f"{scored['sign_error']['mean']:.3f}" in CliRunner().invoke(main, command).stdout


def test_without_a_score_or_seeds_the_rest_is_given(pgdl, runs):
    few = runs[(runs.seed == 0) & (runs["hp.lr"] == 0.1)]
    options = ("--axis", *AXES[:2], "--measure", "m_good", "--test-size", 10_000)
    found = measures_of(pgdl(few, *options, "--json"))["m_good"]
    assert (found["score"], found["sign_error"]["mean"]) == (None, None)
    assert (found["psi"], found["wrong_order_share"]) == (1, 0)
    assert found["kendall_tau_interval"][0] < found["kendall_tau"]
    text = pgdl(few, *options).stdout
    assert "runs has no official score" in text
    assert "There is no robust sign error. It needs seeds" in text
    assert "pass --test-size" in pgdl(runs, *COLUMNS).stdout


@pytest.mark.parametrize(("rows", "axes"), [(1, AXES), (2, AXES), (12, [])])
def test_the_smallest_tables_give_what_they_can(runs, rows, axes):
    frame = analyze(runs[::4][:rows], axes=axes, measures="m_good")
    assert frame.score.isna().all()
    assert frame.kendall_tau.notna().all() == (rows > 1)


def test_a_bad_column_is_explained_and_leaves_the_others_their_rows(pgdl, runs):
    whole = measures_of(pgdl(runs, *COLUMNS, "--json"))
    runs.loc[3, "m_twin"], runs["m_same"], runs["m_text"], runs["m_none"] = np.inf, 1, "x", np.nan
    found = measures_of(pgdl(runs, *COLUMNS, "--json"))
    assert found["m_good"]["tasks"] == whole["m_good"]["tasks"]
    assert (found["m_same"]["score"], found["m_same"]["kendall_tau"]) == (0, None)
    assert "1 of 48 runs" in found["m_twin"]["problem"]
    assert "line 2: m_text is 'x'" in found["m_text"]["problem"]
    assert "m_same: The measure is constant" in pgdl(runs, *COLUMNS).stdout

    skipped = analyze(runs, axes=AXES, measures="m_*", skip_failed=True)
    assert skipped.attrs["left_out"] == {"Row 3": "its m_twin is not finite"}
    assert skipped.problem["m_none"] == "It has no finite value."
    assert (
        skipped.score["m_good"] == analyze(runs.drop(3), axes=AXES, measures="m_good").score.iloc[0]
    )


def test_a_run_without_a_gap_is_left_out_only_on_request(pgdl, runs):
    runs.loc[5, "test_acc"] = np.nan
    refused = pgdl(runs, *COLUMNS)
    assert (refused.exit_code, "--skip-failed" in refused.stderr) == (2, True)
    assert "line 7: it has no value for test_acc" in pgdl(runs, *COLUMNS, "--skip-failed").stdout


def test_by_makes_tasks_that_equal_their_own_tables(pgdl, runs):
    other = runs.assign(m_good=runs.m_noise + runs.m_good)
    both = pd.concat([runs.assign(**{"hp.set": "a"}), other.assign(**{"hp.set": "b"})])
    frame = analyze(both, axes="hp.*", measures="m_good", by="hp.set")
    alone = [analyze(each, axes=AXES, measures="m_good").score.iloc[0] for each in (runs, other)]
    assert frame.score.to_dict() == {("a", "m_good"): alone[0], ("b", "m_good"): alone[1]}
    found = measures_of(pgdl(both, *COLUMNS, "--by", "hp.set", "--json"))["m_good"]
    assert (found["score"], found["worst_task"]) == (pytest.approx(np.mean(alone)), "b")


def test_a_continuous_axis_is_binned_and_a_forgotten_one_is_suspected(pgdl, runs):
    assert "24 runs have the setting and the seed of another" in (
        pgdl(runs, "--axis", *AXES[:2], "--measure", "m_good").stdout
    )
    runs["hp.lr"] = np.random.default_rng(1).random(48)
    document = json.loads(pgdl(runs, *COLUMNS, "--bins", 2, "--json").stdout)
    assert len(document["tasks"]["runs"]["axes"]["hp.lr"]) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--measure", "norm*"), "No unused column matches norm*"),
        (("--measure", "m_god"), "The nearest is 'm_good'"),
        (("--repeat", "hp.lr", "--axis", "hp.lr"), "both the repeat and a hyperparameter"),
        (("--gap", "hp.width", "--test-size", 100), "line 2: the gap is 8"),
    ],
)
def test_mistakes_are_named(pgdl, runs, options, message):
    result = pgdl(runs, *COLUMNS, *options)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_comma_is_a_decimal_point_unless_it_may_mark_thousands():
    cells = dict(zip("abcd", ("1,25", "3", "\N{MINUS SIGN}2e1", "4,5%"), strict=True))
    assert list(read_numbers("m", cells).values()) == [1.25, 3, -20, 0.045]
    for other in ("987", "0.5"):
        with pytest.raises(InputError, match="decimals or thousands"):
            read_numbers("m", {"a": "1,250", "b": other})


@pytest.mark.slow
def test_out_writes_files_in_which_names_stay_text(pgdl, runs, tmp_path):
    name, out = r"=$\frac_{a$ & <b>|50%", tmp_path / "out"
    runs = runs.rename(columns={"m_good": name})
    options = (*COLUMNS, "--measure", name, "--test-size", 10_000, "--out", out, "--json")
    found = measures_of(pgdl(runs, *options))

    with (out / "tables" / "measures.csv").open(encoding="utf-8-sig") as file:
        rows = {row["measure"]: row for row in csv.DictReader(file)}
    assert float(rows[f"'{name}"]["score"]) == found[name]["score"]
    assert r"| =\$\\frac\_{a\$ \& \<b\>\|50% |" in (out / "tables" / "measures.md").read_text()
    assert f"\n{escape(name)} & " in (out / "tables" / "measures.tex").read_text()
    assert name in ElementTree.parse(out / "figures" / "measures.svg").getroot().itertext()
    assert len(list((out / "figures").iterdir())) == 12

    again = analyze(out / "models.csv", axes=AXES, measures="m_noise", gap="gap")
    assert again.score.iloc[0] == found["m_noise"]["score"]
    record = json.loads((out / "record.json").read_text())
    digest = hashlib.sha256((tmp_path / "runs.csv").read_bytes()).hexdigest()
    assert (record["inputs"], record["options"]["test_size"]) == ({"runs.csv": digest}, 10_000)
    with pytest.raises(InputError, match=r"would replace models\.csv"):
        analyze(out / "models.csv", axes=AXES, measures="m_noise", gap="gap", out=out)

    analyze(runs[:1], axes=[], measures="m_noise", out=out)
    assert not (out / "tables" / "sign_error.tex").exists()


def test_out_replaces_no_file_of_the_users(pgdl, runs, tmp_path):
    (tmp_path / "tables.tex").write_text("mine")
    result = pgdl(runs, *COLUMNS, "--out", tmp_path)
    assert (result.exit_code, (tmp_path / "tables.tex").read_text()) == (2, "mine")


def test_latex_escapes_what_would_not_compile():
    assert escape(r"[a]_\#λ中é--") == r"{[}a{]}\_\textbackslash{}\#$\lambda$(U+4E2D)é{-}{-}"


def test_a_terminal_that_is_not_utf_8_gets_question_marks(runs, tmp_path):
    runs.rename(columns={"m_good": "m_é中"}).to_csv(tmp_path / "runs.csv")
    command = [sys.executable, "-m", "pgdl", "analyze", tmp_path / "runs.csv", *COLUMNS]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "m_é? " in output.decode("cp1252")
    assert b"Kendall's ?" in output


def test_no_framework_is_loaded(runs, tmp_path):
    runs.to_csv(tmp_path / "runs.csv")
    script = (
        "import sys; from pgdl.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "assert not {'tensorflow', 'torch', 'keras'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, "analyze", tmp_path / "runs.csv", *COLUMNS]
    assert "m_good" in subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_gaps_that_are_equal_as_written_are_tied():
    pairs = enumerate([(0.9, 0.8), (0.8, 0.7), (0.4, 0.3)])
    table = [{"a": n, "m": n, "train_acc": train, "test_acc": test} for n, (train, test) in pairs]
    assert analyze(table, axes="a", measures="m")["kendall_tau"].isna().all()


@pytest.mark.parametrize(("axes", "measures"), [("*", "m_*"), ("hp.*", "*")])
def test_a_star_passes_over_the_columns_that_have_another_role(runs, axes, measures):
    found = analyze(runs.assign(gap=1 - runs["test_acc"]), axes=axes, measures=measures)
    pd.testing.assert_frame_equal(found, analyze(runs, axes=AXES, measures="m_*"))


def test_out_keeps_an_edited_table_and_the_record_of_a_run(pgdl, runs, tmp_path):
    command = (runs, *COLUMNS, "--out", tmp_path / "paper")
    assert pgdl(*command).exit_code == 0
    table, record = tmp_path / "paper/tables/measures.tex", tmp_path / "paper/record.json"
    assert "3 were tried. The chance level of the best of 3 is" in table.read_text()
    record.write_text(record.read_text().replace('"analyze"', '"run"'))
    assert "holds the results of pgdl run" in pgdl(*command).stderr
    table.write_text("mine")
    assert "would replace tables/measures.tex" in pgdl(*command).stderr
    assert table.read_text() == "mine"
