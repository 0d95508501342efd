"""Seeded random tables round-trip through random dialects."""

import csv
import datetime
import io
import random
from dataclasses import dataclass

import openpyxl
import pandas as pd
import pytest

from ensemble_core.errors import InputError
from ensemble_core.readers import read_table

NAMES = [
    "poids (µg)",
    "price [€]",
    "dose<5",
    'screen 15"',
    "a.b",
    "long name",
    "x;y",
    "p,q",
    "durée",
    "z",
]
LABELS = ["red", "None", "NA", "Zürich", "a, b", 'say "hi"', "two\nlines", "=1+1", "x;y", "<18"]


@dataclass(frozen=True)
class Dialect:
    decimal: str
    thousands: str
    date_format: str
    missing_marker: str

    def format_value(self, value, kind):
        if value is None:
            return "" if kind == "label" else self.missing_marker
        if kind == "label":
            return value
        if kind == "date":
            return value.strftime(self.date_format)
        if kind == "money":
            digits = f"{abs(value):,.2f}".translate({44: self.thousands, 46: self.decimal})
            return f"(${digits})" if value < 0 else f"${digits}"
        return repr(value).replace(".", self.decimal)


def generate_column(rng, kind, row_count):
    labels = rng.sample(LABELS, 3)
    generate_value = {
        "integer": lambda: rng.randint(-500, 1500),
        "real": lambda: rng.gauss(0, 1) * 10 ** rng.randint(-9, 9),
        "money": lambda: rng.randint(-(10**7), 10**8) / 100,
        "label": lambda: rng.choice(labels),
        "date": lambda: datetime.datetime(
            rng.randint(1990, 2030), rng.randint(1, 12), rng.randint(13, 28)
        ),
    }[kind]
    missing_fraction = rng.choice([0, 0, 0.15])
    values = [
        None if rng.random() < missing_fraction else generate_value() for _ in range(row_count)
    ]
    values[1:4] = labels if kind == "label" else [generate_value() for _ in range(3)]
    return values


def generate_table(rng):
    kinds = [
        "real",
        *rng.choices(["integer", "real", "money", "label", "date"], k=rng.randint(1, 6)),
    ]
    rng.shuffle(kinds)
    row_count = rng.choice([5, 12, 40, 150])
    names = rng.sample(NAMES, len(kinds))
    columns = {
        name: generate_column(rng, kind, row_count) for name, kind in zip(names, kinds, strict=True)
    }
    columns[names[kinds.index("real")]] = [
        rng.gauss(0, 1) for _ in range(row_count)
    ]  # no row is empty
    return columns, kinds


def add_non_data_rows(rng, header, body):
    def sample_optional_rows(*records):
        return list(records) if rng.random() < 0.3 else []

    middle = rng.randrange(2, len(body))
    return [
        *sample_optional_rows(["Results of the 2024 survey"], []),
        header,
        *body[:middle],
        *sample_optional_rows(rng.choice([[], [""] * len(header), header])),
        *body[middle:],
        *sample_optional_rows([], ["Source: our own records"]),
    ]


def serialize_table(rng, columns, kinds):
    decimal, thousands = rng.choice([(".", ","), (".", ""), (",", "."), (",", "\xa0")])
    date_format = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %b %Y"])
    dialect = Dialect(decimal, thousands, date_format, rng.choice(["", "?", "NA", "n/a"]))
    body = [
        list(map(dialect.format_value, row, kinds, strict=True))
        for row in zip(*columns.values(), strict=True)
    ]
    trailing = [""] * rng.choice([0, 0, 1, 2])
    file = io.StringIO()
    csv.writer(
        file,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
        quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        if "two\nlines" not in str(body).replace("\\n", "\n")
        else csv.QUOTE_ALL,
    ).writerows(row and row + trailing for row in add_non_data_rows(rng, list(columns), body))
    return file.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]))


@pytest.mark.parametrize("seed", range(150))
def test_text_file_round_trips(read_verified, seed):
    rng = random.Random(seed)
    columns, kinds = generate_table(rng)
    frame = read_verified(serialize_table(rng, columns, kinds)).frame
    pd.testing.assert_frame_equal(frame, pd.DataFrame(columns), check_exact=True)


@pytest.mark.parametrize("seed", range(15))
def test_workbook_and_parquet_file_round_trip(read_verified, seed):
    rng = random.Random(seed)
    columns, _ = generate_table(rng)
    expected = pd.DataFrame(columns)
    book = openpyxl.Workbook()
    for row in add_non_data_rows(rng, list(columns), list(zip(*columns.values(), strict=True))):
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(file := io.BytesIO())
    pd.testing.assert_frame_equal(
        read_verified(file.getvalue()).frame, expected, rtol=1e-15, atol=0
    )
    pd.testing.assert_frame_equal(
        read_verified(expected.to_parquet()).frame, expected, check_exact=True
    )


@pytest.mark.parametrize("seed", range(150))
def test_damaged_text_file_raises_only_input_error(read_verified, seed):
    rng = random.Random(seed)
    content = bytearray(serialize_table(rng, *generate_table(rng))[: rng.choice([30, 200, 2000])])
    for _ in range(rng.randint(1, 6)):
        content.insert(rng.randrange(len(content)), rng.choice(b'",;\n\r\t #-0.e('))
    try:
        read_table(bytes(content))
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert read_verified(bytes(content)).frame.columns.is_unique


@pytest.mark.parametrize("seed", range(20))
def test_exported_code_matches_reader_for_random_affixes(read_verified, seed):
    rng = random.Random(seed)
    parts = (
        ["<", ">", "<= ", "≥", "$", "-", "−", "(", "<$", "<-", "%"],
        ["5", "0.5", "1,5", "1,250", "12.", ".5", "1e3", "１２", "999", "inf"],
        ["%", " %", "k", "K", " M", "m", "bn", " kg", "k €", "-", ")", "%)", "k-"],
    )

    def generate_cells():
        prefixes, suffixes = (["", *rng.sample(parts[index], 2)] for index in (0, 2))
        weights = rng.sample([1, 3, 40], 3)
        return [
            rng.choices(prefixes, [40, 3, 1])[0]
            + rng.choice(parts[1])
            + rng.choices(suffixes, weights)[0]
            for _ in range(30)
        ]

    frame = pd.DataFrame({name: generate_cells() for name in "abcdef"})
    assert read_verified(frame.to_csv(index=False), header_row=1).frame.shape == frame.shape
