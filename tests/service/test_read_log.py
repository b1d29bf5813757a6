import json
import traceback

import pandas as pd
import pytest

from bandit_agents import advise
from bandit_agents.cli import main
from bandit_agents.service import as_table, is_database, read_log
from bandit_agents.service.schema import AGENT, EVENTS, TABLES, Event
from bandit_gym.tables import read_data

EVENT_ROWS = [
    Event(0, 0.0, "start"),
    Event(1, 60.0, "choice", "007", "Pro", 0.25, context='{"price": 3.5, "zip": "01234"}'),
    Event(2, 61.5, "choice", "7", "Basic", 0.75, context='{"price": 1.0, "zip": "99999"}'),
    Event(3, 70.0, "reward", "007", "Pro", amount=19.0, replaces=0.0),
    Event(4, 900.0, "reward", "007", "Pro", amount=12.0),
]


@pytest.fixture
def written(database, connect):
    with connect(database) as connection:
        TABLES.create_all(connection)
        connection.execute(EVENTS.insert(), [event._asdict() for event in EVENT_ROWS])
        connection.execute(AGENT.insert().values(version=1, settings=json.dumps({"window": 99}), number=0, snapshot=""))
    return database


def test_a_row_for_each_decision_with_its_last_reward(written):
    log = read_log(written)
    assert log.columns.tolist() == [
        "id",
        "time",
        "arm",
        "probability",
        "reward",
        "reward_time",
        "price",
        "zip",
        "window_seconds",
    ]
    assert log.drop(columns=["time", "reward_time"]).to_numpy().tolist() == [
        ["007", "Pro", 0.25, 12.0, 3.5, "01234", 99],
        ["7", "Basic", 0.75, 0.0, 1.0, "99999", 99],
    ]
    assert log.time.tolist() == [pd.Timestamp("1970-01-01 00:01Z"), pd.Timestamp("1970-01-01 00:01:01.5Z")]
    assert log.reward_time.tolist() == [pd.Timestamp("1970-01-01 00:01:10Z"), pd.NaT]


def test_a_change_after_the_window_does_not_undo_a_sale(written):
    log = read_log(written)
    # A later visitor shows that the first two have had their window.
    later = log.iloc[[1]].assign(id="8", time=log.time[1] + pd.Timedelta(days=1))
    assert advise(pd.concat([log, later]).iloc[:, :6], window="99s").table["mean"]["Pro"] == 12


def test_a_context_is_not_taken_for_a_price(written):
    log = read_data(as_table(written), features=["zip"])
    assert (log.prices, log.feature_names, log.window) == (None, ("zip=01234", "zip=99999"), 99)


def test_what_is_no_database(tmp_path):
    for text in "", "a", "arm,reward\n" * 999:
        (tmp_path / "shop.db").write_text(text)
        assert as_table(tmp_path / "shop.db") == tmp_path / "shop.db"
    assert not any(map(is_database, [tmp_path, tmp_path / "absent.db", "C:/logs/shop.csv", pd.DataFrame(), ["a.db"]]))
    with pytest.raises(OSError, match=r"shop\.db: file is not a database"):
        read_log(tmp_path / "shop.db")


def test_reading_makes_no_database(tmp_path):
    with pytest.raises(FileNotFoundError, match="no such file"):
        read_log(tmp_path / "shop.db")
    assert not list(tmp_path.iterdir())


def test_other_tables_and_later_versions_are_refused(written, connect):
    with connect(written) as connection:
        connection.execute(AGENT.update().values(version=2))
        with pytest.raises(ValueError, match="tables of version 2, and this release reads version 1"):
            read_log(written)
        AGENT.drop(connection)
        with pytest.raises(ValueError, match="holds no SharedAgent"):
            read_log(written)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://shop:hunter2@/shop?host={nowhere}",
        "postgres://shop@/shop?host={nowhere}&password=hunter2",
        "postgresql://shop:a@hunter2@/shop?host={nowhere}",
        "postgresql://shop:a@hunter2/b@/shop?host={nowhere}",
        "postgresql://shop:hunter2/shop?host={nowhere}",
        "postgresql:/shop:hunter2@/shop?host={nowhere}",
        "mysql://shop:hunter2@/shop?host={nowhere}",
    ],
)
def test_no_message_shows_a_password(url, tmp_path, capsys):
    pytest.importorskip("psycopg")
    with pytest.raises((ValueError, OSError)) as caught:
        read_log(url.format(nowhere=tmp_path))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value)).replace(str(tmp_path), "")
    for command in ["advise"], ["replay"], ["compare", "--arms"]:
        assert main([*command, url.format(nowhere=tmp_path)]) == 2
    assert "hunter2" not in capsys.readouterr().err.replace(str(tmp_path), "")
