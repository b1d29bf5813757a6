"""Writes a known table in one of the many ways in which people and programs save it."""

import csv
import gzip
import io
import random
from datetime import UTC, datetime, timedelta, timezone

TIME_FORMS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d %H:%M:%S.%f UTC",
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y/%m/%d %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y %H:%M:%S",
    "%b %d, %Y %I:%M:%S %p",
    "%a, %d %b %Y %H:%M:%S %z",
    "%d/%b/%Y:%H:%M:%S %z",
    "Unix",
    "spreadsheet",
]


class Spelling:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        pick = self.rng.choice
        self.separator = pick(",,;\t|")
        self.mark = "." if self.separator == "," else pick(".,")
        self.thousands = pick(["", "", "," if self.mark == "." else ".", "'", "\N{NO-BREAK SPACE}"])
        self.currency = pick(["{}", "{}", "${}", "{} €", "USD {}"])
        self.in_percent = pick([False, True])
        self.truths = pick([("0", "1"), ("False", "True"), ("FALSE", "TRUE"), ("no", "yes"), ("0.0", "1.0")])
        self.time_form = pick(TIME_FORMS)
        self.zone = timezone(timedelta(hours=pick([-7, 0, 5.5]))) if "%z" in self.time_form else UTC
        self.padded = pick([0, 0, 0.3])

    def number(self, number, decimals=0):
        return f"{number:,.{decimals}f}".translate({ord(","): self.thousands, ord("."): self.mark})

    def money(self, amount):
        return self.currency.format(self.number(amount, 2))

    def share(self, share):
        return self.number(100 * share, 2) + "%" if self.in_percent else self.number(share, 4)

    def truth(self, truth):
        return self.truths[int(truth)].replace(".", self.mark)

    def time(self, seconds):
        if self.time_form == "Unix":
            return str(seconds)
        if self.time_form == "spreadsheet":
            days = (datetime.fromtimestamp(seconds, UTC) - datetime(1899, 12, 30, tzinfo=UTC)) / timedelta(days=1)
            return f"{days:.10f}".replace(".", self.mark)
        return datetime.fromtimestamp(seconds, self.zone).strftime(self.time_form)

    def write(self, folder, columns):
        """`columns` maps some headings that mean the same to their cells."""
        pick, chance = self.rng.choice, self.rng.random
        case = pick([str, str.upper, str.title, lambda title: title.replace(" ", "_")])
        table = [[case(pick(titles)), *cells] for titles, cells in columns.items()]
        if chance() < 0.5:
            table.append(["Region", *(pick(["North", "South, far", 'The "East"']) for _ in table[0][1:])])
        self.rng.shuffle(table)
        rows = [[cell + " " * (chance() < self.padded) for cell in row] for row in zip(*table, strict=True)]
        for _ in range(pick([0, 0, 2])):
            rows.insert(self.rng.randint(1, len(rows)), pick([[], [""] * len(table)]))
        rows = pick([[], [], [["Spring test"], []], [["Exported", "2026-05-01"]]]) + rows
        text = io.StringIO()
        quoting, ending = pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), pick(["\n", "\r\n"])
        csv.writer(text, delimiter=self.separator, quoting=quoting, lineterminator=ending).writerows(rows)
        content = text.getvalue().encode(pick(["utf-8", "utf-8-sig"]))
        path = folder / pick(["table.csv", "table.csv", "table.txt", "table.csv.gz"])
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        return path
