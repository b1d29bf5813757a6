import random

import numpy as np
import pandas as pd
import pytest

from bandit_gym.tables import Counts, Log, read_arms, read_data, read_rewards

TABLES = [
    "name,probability,value\na,50%,9\nb,8%,19\n",
    "variant,visitors,conversions,price\nA,100,5,9\nB,200,7,19.5\n",
    "group;users;conversion rate\nA;1.000;4,5%\nB;200;7%\n",
    "arm,reward,probability,time,reward_time,age\n0,1,.5,2024-03-01,2024-03-02,30\n1,0,.5,2024-03-02,,x\n",
    "date,plan,price,converted,age\n1/13/24,a,9,yes,1\n1/14/24,b,19,no,2\n",
]
PIECES = [*',;\t|"\n\r %$€-.e0 9', "", "nan", "inf", "1e999", "9" * 400, "true", "Total", "arm", "visitors", "٣", "²"]
CELLS = [None, np.nan, np.inf, pd.NA, pd.NaT, True, -1, 10**400, 1j, "", "x", b"x", [1], pd.Timestamp(0), "5%"]
READERS = [read_data, read_arms, read_rewards, lambda source: read_data(source, features=["age"])]


def is_read(reader, source):
    """Whether the source gives a sound result. Otherwise it must give an error of one line."""
    try:
        data = reader(source)
    except ValueError as error:
        message = str(error)
    else:
        if isinstance(data, Counts):
            assert ((data.conversions >= 0) & (data.conversions <= data.visitors)).all()
        if isinstance(data, Log):
            assert np.isfinite(data.rewards).all()
            assert set(data.arms) == set(range(len(data.names)))
        return True
    assert len(message.splitlines()) == 1
    return False


@pytest.mark.parametrize("table", TABLES)
def test_a_damaged_file_gives_a_result_or_one_line(table, tmp_path):
    rng, outcomes = random.Random(0), set()
    for _ in range(100):
        text = table
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 1, 1, 8]) :]
        (tmp_path / "table.csv").write_bytes(text.encode())
        outcomes |= {is_read(reader, tmp_path / "table.csv") for reader in READERS}
    assert outcomes == {True, False}


@pytest.mark.parametrize("table", TABLES)
def test_a_damaged_frame_gives_a_result_or_one_line(table):
    rng, outcomes = random.Random(0), set()
    header, *rows = (line.split(";" if ";" in table else ",") for line in table.splitlines())
    for _ in range(50):
        cells = [list(row) for row in rows]
        rng.choice(cells)[rng.randrange(len(header))] = rng.choice(CELLS)
        frame = pd.DataFrame(cells, columns=header, dtype=object)
        outcomes |= {is_read(reader, frame) for reader in READERS}
    assert outcomes == {True, False}
