"""Files as they come from other programs."""

import importlib.util
import zipfile

import pandas as pd
import pytest

from bandit_gym.tables import read_data, sources

COUNTS = pd.DataFrame({"variant": ["2.1", "2.10"], "visitors": [1200, 1000], "conversions": [48, 50]})
EXPECTED = ("2.1", "2.10"), [1200, 1000], [48, 50]


def seen(counts):
    return counts.names, counts.visitors.tolist(), counts.conversions.tolist()


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return read_data(tmp_path / "table.csv", **options)

    return write_and_read


@pytest.mark.parametrize("ending", [".csv.gz", ".csv.bz2", ".csv.xz", ".csv.zip", ".xlsx", ".parquet"])
def test_each_format_is_read_and_refused_when_damaged(ending, tmp_path):
    path = tmp_path / f"counts{ending}"
    {".xlsx": COUNTS.to_excel, ".parquet": COUNTS.to_parquet}.get(ending, COUNTS.to_csv)(path, index=False)
    assert seen(read_data(path)) == EXPECTED
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match=f"counts{ending}: "):
        read_data(path)


def test_a_polars_frame():
    import polars

    assert seen(read_data(polars.DataFrame(COUNTS.to_dict("list")))) == EXPECTED


def test_a_missing_reader_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="pip install openpyxl"):
        read_data("counts.xlsx")


def test_a_workbook_with_a_title_and_several_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "report.xlsx") as book:
        COUNTS.to_excel(book, sheet_name="March", startrow=3, startcol=1, index=False)
        book.sheets["March"]["A1"] = "Test results"
        COUNTS.assign(visitors=[1200, 10]).to_excel(book, sheet_name="April", startrow=3, index=False)
        COUNTS.drop(columns="conversions").assign(**{"CVR (%)": 0.04}).to_excel(book, sheet_name="May", index=False)
    assert seen(read_data(tmp_path / "report.xlsx", sheet="March")) == EXPECTED
    for sheet, message in (None, "--sheet"), ("April", "row 6, column 'conversions'"), ("May", "percentage or a share"):
        with pytest.raises(ValueError, match=message):
            read_data(tmp_path / "report.xlsx", sheet=sheet)


def test_a_workbook_keeps_its_times_truths_and_notes(tmp_path):
    log = pd.DataFrame({"arm": [1, 2.5, 1], "reward": [True, False, False]})
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        log.assign(time=pd.date_range("1970-01-02", periods=3, freq="90min")).to_excel(book, index=False)
        book.sheets["Sheet1"]["F3"] = "A note"
        book.sheets["Sheet1"]["XFD5000"].number_format = "0%"
    read = read_data(tmp_path / "log.xlsx")
    assert (read.names, read.rewards.tolist()) == (("1", "2.5"), [1, 0, 0])
    assert read.times.tolist() == [86_400, 91_800, 97_200]


def test_a_stray_cell_does_not_make_a_workbook_fill_the_memory(tmp_path):
    with pd.ExcelWriter(tmp_path / "report.xlsx") as book:
        COUNTS.to_excel(book, index=False)
        book.sheets["Sheet1"].cell(100_000, 10_000, "stray")
    with pytest.raises(ValueError, match="100,000 rows of 10,000 columns are beyond the limit"):
        read_data(tmp_path / "report.xlsx")


def test_rows_are_counted_before_they_are_read(tmp_path, monkeypatch):
    COUNTS.to_parquet(tmp_path / "counts.parquet")
    COUNTS.to_csv(tmp_path / "counts.csv", lineterminator="\r")
    monkeypatch.setattr("bandit_gym.tables.sheet.MAX_ROWS", 1)
    for reader in "read_parquet", "read_csv":
        monkeypatch.delattr(pd, reader)
    for name in "counts.parquet", "counts.csv":
        with pytest.raises(ValueError, match="2 rows; the limit is 1"):
            read_data(tmp_path / name)


@pytest.mark.parametrize("table", [COUNTS, pd.DataFrame({"arm": list("abb"), "reward": 0})])
def test_counts_and_logs_are_held_to_the_limit_of_arms(table, monkeypatch):
    monkeypatch.setattr("bandit_gym.checks.MAX_ARMS", 1)
    with pytest.raises(ValueError, match="2 arms; the limit is 1"):
        read_data(table)


def test_an_archive_is_held_to_the_limit_of_a_file(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "log.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.csv", "arm,reward\n" + "a,0\n" * 10**6)
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 10**6)
    with pytest.raises(ValueError, match="limit of 1 MB"):
        read_data(tmp_path / "log.zip")


def test_a_file_for_each_arm(tmp_path):
    (tmp_path / "old.csv").write_text("user_id,converted\n1,0\n2,1\n")
    (tmp_path / "new.csv").write_text("Title\nConverted;User ID\nyes;3\nyes;4\nno;5\n")
    files = [tmp_path / "old.csv", tmp_path / "new.csv"]
    for source in files, {"old": pd.read_csv(files[0]), "new": files[1]}:
        log = read_data(source)
        assert log.names == ("new", "old")
        assert (log.arms.tolist(), log.rewards.tolist()) == ([1, 1, 0, 0, 0], [0, 1, 1, 1, 0])
    (tmp_path / "new.csv").write_text("user_id,converted\n3,maybe\n")
    with pytest.raises(ValueError, match="row 2 of new, column 'converted'"):
        read_data(files)
    (tmp_path / "new.csv").write_text("user_id,clicked\n3,1\n")
    with pytest.raises(ValueError, match="give them the same headings"):
        read_data(files)


@pytest.mark.parametrize("copies", [1, 700])
@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("names", [("2.1", "2.10", "2.9"), ("007", "07", "7"), ("1.2", "1.200", "9.90")])
def test_names_that_look_like_numbers_stay_text(read, names, separator, copies):
    log = read(f"arm{separator}reward\n" + "".join(f"{name}{separator}1\n" for name in names) * copies)
    assert sorted(log.names) == sorted(names)


@pytest.mark.parametrize("row", [500, 1500])
def test_no_result_depends_on_where_an_odd_cell_is(read, row):
    def lines(usual, odd):
        return "".join(odd if number == row else usual.format(number, 10**18 + number) for number in range(2, 2000))

    assert read("user_id,arm,reward\n" + lines("{1},a,0\n", ",a,0\n")).visitors is None
    with pytest.raises(ValueError, match=f"row {row}, column 'age': 'NA' is missing"):
        read("arm,reward,age\n" + lines("a,0,{0}\n", "a,0,NA\n"), features=["age"])
    assert read("arm;revenue\n" + lines("a;1.200\n", "a;0,5\n")).rewards[0] == 1200
    with pytest.raises(ValueError, match=f"row {row}, .*put quotes around"):
        read("arm,revenue,owner\n" + lines("a,$5,Al\n", "a,$1,299\n"))


def test_ids_are_text(read):
    assert read("user_id,arm,reward\n007,a,0\n7,a,0\n1.10,a,0\n1.1,a,0\n").visitors is None


def test_ids_that_a_frame_has_rounded_are_refused():
    with pytest.raises(ValueError, match="has lost digits"):
        read_data(pd.DataFrame({"user_id": [10**18 + 1, 10**18 + 2, None], "arm": "a", "reward": 0}))


@pytest.mark.parametrize(
    "totals",
    [
        "Total: Account,Enabled,51000,2900\n",
        "Total: Search,,41000,1900\nTotal: Display,,0,0\nTotal: Account,,51000,2900\n",
        "--,Total: Account,51000,2900\n",
        ",,41000,1900\n",
        "All adverts,,41000,1900\n",
        "Grand Total,,40100,1890\n",
        "red Total,,20000,900\nblue Total,,21000,1000\n",
        "red,Total,20000,900\n",
        "Source: our shop,,,\npaused,Paused,--,--\n",
    ],
)
def test_rows_of_totals_are_left_out(read, totals):
    counts = read("Ad,Status,Impr.,Clicks\nred,Enabled,20000,900\nblue,Enabled,21000,1000\n" + totals)
    assert seen(counts) == (("red", "blue"), [20_000, 21_000], [900, 1000])


def test_a_total_is_told_from_an_arm_by_its_counts(read):
    table = "Ad,Impr.,Clicks\nred,20000,900\nblue,21000,1000\n"
    assert read(table + "Total Care,20500,950\n").names == ("red", "blue", "Total Care")
    with pytest.raises(ValueError, match="'Yhteensä' has just the totals of the other rows"):
        read(table + "Yhteensä,41000,1900\n")
    assert len(read(table + "Yhteensä,41000,1900\n", totals="separate").names) == 3


def test_an_advertisers_own_id_makes_no_log_of_counts(read):
    table = "Account ID,Ad,Impr.,Clicks,Reporting starts,Reporting ends\n" + "".join(
        f"7,{row},2026-03-01,2026-03-31\n" for row in ("2.1,1200,48", "2.10,1000,50")
    )
    with pytest.raises(ValueError, match=r"--time|--visitors"):
        read(table)
    assert seen(read(table, visitors="Impr.")) == EXPECTED


def test_blank_and_shared_conversions(read):
    table = "Ad name,Impressions,Results\nred,900,31.5\nblue,800,\n"
    assert read(table, blanks="zero").conversions.tolist() == [31.5, 0]
    assert read(table, blanks="drop").names == ("red",)


def test_means_of_several_days_are_pooled(read):
    # The rewards are 1 and 3, and then 5, 7 and 9: their mean is 5 and their variance 10.
    means = read(f"variant,n,mean,sd\nA,3,7,2\nA,2,2,{2**0.5}\nB,0,#DIV/0!,\n")
    assert (means.visitors.tolist(), means.means.tolist()) == ([[5], [0]], [[5], [0]])
    assert means.deviations[0] == pytest.approx(10**0.5)
    with pytest.raises(ValueError, match="--deviation"):
        read("variant,n,mean\nA,3,7\n")


@pytest.mark.parametrize("heading", ["action", "event_name"])
@pytest.mark.parametrize("named_again", [True, False])
def test_events_become_visitors(read, heading, named_again):
    rows = f"1,7,a,view\n2,8,b,view\n3,7,{'a' * named_again},click\n4,9,a,view\n5,7,a,click\n6,9,a,view\n"
    with pytest.raises(ValueError, match=r"the events \['click', 'view'\].*--event"):
        read(f"timestamp,id,group,{heading}\n{rows}")
    log = read(f"timestamp,id,group,{heading}\n{rows}", event="Click")
    assert (log.arms.tolist(), log.rewards.tolist(), log.times.tolist()) == ([0, 1, 0], [1, 0, 0], [1, 2, 4])
    assert log.reward_times[0] == 3
