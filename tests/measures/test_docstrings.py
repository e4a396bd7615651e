import doctest
import inspect
import re

import pytest

import clustergauge as cg

NAMES = [measure.name for measure in cg.list_measures()]
each_function = pytest.mark.parametrize("name", [*NAMES, "continuous_mi"])


def help_of(name):
    return inspect.getdoc(getattr(cg, name))


@each_function
def test_a_measures_example_runs_as_it_stands(name):
    test = doctest.DocTestParser().get_doctest(help_of(name), {}, name, None, 0)
    assert any(f"cg.{name}(" in example.source and example.want for example in test.examples)
    assert not doctest.DocTestRunner(verbose=False).run(test).failed


@each_function
def test_help_explains_every_argument_and_no_other(name):
    section = help_of(name).partition("\nArgs:\n")[2].partition("\n\n")[0]
    explained = re.findall(r"^    (\w+): \S", section, re.MULTILINE)
    assert sorted(explained) == sorted(inspect.signature(getattr(cg, name)).parameters)


@each_function
def test_help_gives_an_equation_and_a_source(name):
    _, equation, *text = help_of(name).partition("\nArgs:\n")[0].split("\n\n")
    assert equation.startswith("    ")
    assert re.search(r"[\w.]\s\(\d{4}\)", " ".join(text))


def test_a_description_stops_before_the_arguments_and_examples():
    for measure in cg.list_measures():
        assert help_of(measure.name).startswith(f"{measure.description}\n\nArgs:")
