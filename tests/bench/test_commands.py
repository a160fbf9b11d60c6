"""The commands from end to end, on tiny cases. No test looks at how long anything took."""

import json

import pytest

from bench import selection
from bench.__main__ import main
from bench.case import Case
from bench.operators.cases import JOBS
from bench.reports import sweep
from bench.reports.markdown import figure, table

TINY = ("0-80", "--where", "operand_bytes<2e4", "--effort", "0.3")


@pytest.fixture
def run(tmp_path):
    def command(*words, name="result"):
        path = tmp_path / f"{name}.json"
        main([*words, "--json", str(path)])
        return json.loads(path.read_text()), path.with_suffix(".md").read_text()

    return command


def test_workloads(run):
    result, text = run("workloads", "add-small", "--peers", "numpy", "--seed", "5")
    (workload,) = result["workloads"]
    assert workload["libraries"]["strew"]["call"] == "scatter_nd_add"
    assert workload["libraries"]["numpy"]["seconds"] > 0
    assert "seed 5" in text
    assert "| The fastest peer of each |" in text


def test_operators_and_a_graph_job(run, monkeypatch):
    monkeypatch.setitem(JOBS, "argmax-small", JOBS["argmax-graph"])
    result, text = run("operators", "arg*-small", "neighbour-max-small", "--peers", "numpy")
    assert [each["case"]["name"] for each in result["workloads"]] == [
        "argmax-small",
        "neighbour-max-small",
    ]
    assert all(each["libraries"]["strew"]["seconds"] > 0 for each in result["workloads"])
    (job,) = result["jobs"]
    assert job["rival"]["seconds"] > 0
    assert "neighbour-max-small (Groups)" in text
    assert "| strew segment_max |" in text


def test_under_jit(run):
    pytest.importorskip("jax")
    result, text = run("jax", "add-small", "mean-small")
    for workload in result["workloads"]:
        assert all(workload["libraries"][name]["seconds"] > 0 for name in ("strew_jax", "jax"))
    assert "Geometric mean" in text


def test_sweep_and_reusing_its_peers(run, tmp_path):
    first, text = run("sweep", *TINY, "--peers", "numpy", name="first")
    assert len(first["cases"]) > 3
    for case in first["cases"]:
        assert {"planner", "published", case["best_forced"]} <= set(case["variants"])
        assert all(variant["seconds"] > 0 for variant in case["variants"].values())
    assert "For tuning only" not in text

    second, text = run("sweep", *TINY, "--reuse-peers", str(tmp_path / "first.json"))
    assert [c["best_peer"] for c in second["cases"]] == [c["best_peer"] for c in first["cases"]]
    assert "For tuning only" in text


def test_limits(run):
    checks = ("hot-row", "growth", "scaling")
    result, text = run("limits", *checks, "--workloads", "mean-small", "--threads", "2")
    assert "hot-ids" in result["hot-row"][0]["sides"][1]["description"]
    assert [each["threads"] for each in result["scaling"]] == [1, 2]
    assert text.count("| mean-small") >= len(checks)


@pytest.mark.parametrize(
    "words",
    [
        "workloads add-nothing",
        "workloads --threads 0",
        "operators nothing-*",
        "sweep 9-3",
        "sweep --where width<=wide",
        "sweep --reuse-peers missing.json",
    ],
)
def test_bad_options_are_refused(words, capsys):
    with pytest.raises(SystemExit):
        main(words.split())
    assert "error: argument" in capsys.readouterr().err


def test_selection():
    assert selection.numbers("7,20-22,0-10/5") == [7, 20, 21, 22, 0, 5, 10]
    case = Case("", "scatter_nd_max", "bfloat16", (10, 10), 8, 1000)
    for text in ("scatter", "b?float16", "width<=8", "rows=100", "count>1e2"):
        assert selection.condition(text)(case)
    for text in ("gather", "float16", "width<8"):
        assert not selection.condition(text)(case)


def test_figures_and_tables():
    assert list(map(figure, (0.001234, 9.996, 1234.6, None))) == ["0.00123", "10.0", "1,235", "-"]
    assert table(["a", "b"], [["x", 1234]]) == "| a   |    b |\n| --- | ---: |\n| x   | 1234 |"


def test_the_summary_of_a_sweep():
    def case(name, peer, forced):
        plan = {"strategy": "grid", "row_parts": 1, "column_parts": 1, "sorts": False}
        seconds = {"planner": 1.0, "published": 3.0, "grid": forced}
        call = Case(name, "gather_nd", "int8", (1,), 1, 1)
        return {
            "case": vars(call),
            "description": f"call-{name}",
            "variants": {label: {"plan": plan, "seconds": time} for label, time in seconds.items()},
            "best_forced": "grid",
            "row_split": "grid",
            "peers": [],
            "best_peer": peer and {"library": "jax", "call": "jit", "seconds": peer},
        }

    cases = [case("good", 8.0, 1.0), case("poor", 0.5, 0.5), case("alone", None, 1.0)]
    result = {"cpu": "", "threads": 1, "seed": 0, "versions": {}, "peers_reused_from": None}
    text = " ".join(sweep.report(result | {"cases": cases}, worst=5).split())
    assert text.index("call-poor") < text.index("call-good")
    assert "call-alone" in text.partition("No correct peer")[2]
    for row in (
        "fastest peer | 2.00x | 2 |",
        "or better | 50.0% | 2 |",
        "Lowest speed-up | 0.50x |",
        "arithmetic mean | 1.33x | 3 |",
        "at worst | 2.00x |",
        "published rules | 3.00x |",
        "split by rows | 0.79x |",
    ):
        assert row in text
