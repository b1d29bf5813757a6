"""Whatever is typed after --agent, --problem, --stop or --vary gives a result or a one-line error."""

import random

import pytest

from bandit_agents.cli import jobs, main, specs

VALUES = [
    *("0", "1", "-1", "2", "0.5", "1e-320", "1e400", "-1e400", "nan", "inf", "1/0", "1/4", "9" * 30, "9" * 5000, "1j"),
    *(
        "true",
        "none",
        "x",
        "'a'",
        "''",
        "b'a'",
        "...",
        "()",
        "{}",
        "{1:2}",
        "{1}",
        "[]",
        "[[]]",
        "[0.5,0.5]",
        "[1,2,3]",
    ),
    *(
        "[[0,1],[1,0]]",
        "[[1],[1,2]]",
        "[none,1]",
        "['a','a']",
        "[1,[2]]",
        "(0.1,0.2)",
        "2**9999",
        "[" * 300,
        "-" * 9000 + "1",
    ),
]
NOISE = [*":=,()[]'\"\\ \n\0-*.%é价", "**", "lambda", "__class__"]


def spec(generator, kinds):
    name = generator.choice(sorted(kinds))
    names = [*specs.parameters_of(kinds[name]), "self", "x"]
    chosen = generator.sample(names, min(generator.randint(0, 2), len(names)))
    text = f"{name}:" + ",".join(f"{each}={generator.choice(VALUES)}" for each in chosen)
    if generator.random() < 0.25:
        place = generator.randrange(len(text))
        text = text[:place] + generator.choice(NOISE) + text[place + generator.randint(0, 1) :]
    return text


def sweep(generator, kinds):
    name = generator.choice(["steps", "delay", "batch-size", "epsilon", "values", "names", "problem.values"])
    return f"{name}={','.join(generator.sample(VALUES, 2))}"


@pytest.mark.parametrize(
    ("option", "make", "kinds"),
    [
        ("--agent", spec, specs.POLICY_NAMES),
        ("--problem", spec, specs.PROBLEM_NAMES),
        ("--stop", spec, specs.STOP_NAMES),
        ("--vary", sweep, None),
    ],
)
def test_any_text_is_read_or_refused(capsys, monkeypatch, option, make, kinds):
    class Planned(Exception):
        """All was read and checked. Playing it would only take time."""

    def compare(*arguments):
        raise Planned

    monkeypatch.setattr(jobs, "compare", compare)
    generator, read = random.Random(0), 0
    for _ in range(300):
        text = make(generator, kinds)
        try:
            status = main([f"{option}={text}"])
        except Planned:
            read += 1
        else:
            error = capsys.readouterr().err
            assert (status, error.count("\n"), error[:7], len(error) < 1000) == (2, 1, "error: ", True), text
    assert 0 < read < 300
