"""Every public name documents its parameters, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import wsnsim


def section(member, title):
    found = re.search(rf"(?ms)^{title}\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", inspect.getdoc(member))
    return found[1] if found else ""


@pytest.mark.slow
@pytest.mark.parametrize("name", wsnsim.__all__)
def test_the_example_runs(name):
    member = getattr(wsnsim, name)
    assert member.__doc__ and ">>>" in section(member, "Examples")
    names = {"wsnsim": wsnsim, "__name__": "example"}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(member), names, name, None, 0)
    assert doctest.DocTestRunner(verbose=False).run(test).failed == 0


MADE_BY_WSNSIM = {"Message", "Model", "Node", "Plan", "Result", "Scenario", "Survey", "Sweep"}
"""Their constructors are private, so they document attributes and not parameters."""


@pytest.mark.parametrize("name", sorted(set(wsnsim.__all__) - MADE_BY_WSNSIM - {"WsnsimWarning"}))
def test_each_parameter_is_documented(name):
    member = getattr(wsnsim, name)
    heads = re.findall(r"(?m)^([\w*, ]+?)(?: :.*)?$", section(member, "Parameters"))
    documented = [each.strip("*") for head in heads if head[0] != " " for each in head.split(", ")]
    assert sorted(documented) == sorted(inspect.signature(member).parameters)
    returns_nothing = inspect.signature(member).return_annotation in (None, "None")
    assert inspect.isclass(member) or returns_nothing or section(member, "Returns")
