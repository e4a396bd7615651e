"""`--options`, and the measures that a threshold adds."""

from typing import Literal

import pytest
from sklearn import metrics

from clustergauge.measures import registry
from clustergauge.measures.decorators import measure
from clustergauge.measures.options import Count

PAIR = "p.csv:species p.csv:kmeans_3"
RANK = "rank p.csv:kmeans_3 --truth p.csv:species"


@pytest.fixture
def echoes(monkeypatch):
    """For each verb a new measure, whose value spells out its options."""
    monkeypatch.setattr(registry, "_FORMS", dict(registry._FORMS))
    for name, model in {"echo": "ari", "point_echo": "silhouette"}.items():

        def formula(summary, depth: Count = 1, loud: bool = False, side: Literal["0", "5"] = "0"):
            return depth + 10 * loud + 100 * int(side)

        formula.__name__ = name
        measure(registry.find_measure(model)._input, bounds=registry.UNBOUNDED)(formula)


@pytest.mark.parametrize("verb", [f"compare {PAIR}", "merge t.parquet"])
def test_options_choose_a_variant(run, all_penguins, verb):
    run(f"compare {PAIR} --save-table t.parquet")
    pair = all_penguins["species"], all_penguins["kmeans_3"]
    line = f"{verb} --measures nmi,v_measure --options average=max,beta=3 --json"
    assert run(line).json["scores"] == pytest.approx(
        {
            "nmi": metrics.normalized_mutual_info_score(*pair, average_method="max"),
            "v_measure": metrics.v_measure_score(*pair, beta=3),
        }
    )


@pytest.mark.parametrize(
    ("verb", "name"),
    [(f"compare {PAIR}", "echo"), (RANK, "echo"), ("assess p.csv:b* p.csv:species", "point_echo")],
)
def test_options_reach_a_new_measure_with_the_types_of_its_signature(run, echoes, verb, name):
    found = run(f"{verb} --measures {name} --options depth=3,loud=true --options side=5 --json")
    assert found.json.get("candidates", [found.json])[0]["scores"] == {name: 513}


@pytest.mark.parametrize("option", ["depth=2.5", "depth=0", "loud=perhaps"])
def test_a_value_of_the_wrong_type_is_refused_before_any_file_is_read(run, echoes, option):
    message = run(f"compare no.csv no.csv --measures echo --options {option}", 2).err
    assert f"--options {option.partition('=')[0]} must be" in message


def test_a_description_shows_how_to_set_each_option(run, echoes):
    assert "--options depth=VALUE" in run("measures echo").out
    assert "--beta" in run("measures v_measure").out
    assert "--metric" in run("measures silhouette").out


@pytest.mark.parametrize("verb", [f"compare {PAIR}", RANK])
def test_a_threshold_adds_its_measure_to_the_defaults(run, echoes, verb):
    def scored(line):
        found = run(f"{line} --json").json
        return list(found.get("candidates", [found])[0]["scores"])

    assert scored(f"{verb} --fail-under echo=2 --options depth=2") == [*scored(verb), "echo"]


@pytest.mark.parametrize("line", ["--help", "compare --help", "measures -h"])
def test_the_help_shows_no_value_for_a_switch(run, line):
    shown = run(line).out
    assert "--help" in shown
    assert "bool" not in shown.lower()
