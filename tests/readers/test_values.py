"""Type inference and value conversion for a single column."""

from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.problems.new_rows import read_feature_values
from ensemble_core.tables.table import Role

SAMPLES = Path(__file__).parent.parent / "samples" / "values"


@pytest.fixture
def read_column(read_verified):
    """Return a function that reads `cells` as the column `name` and returns values and notes."""

    def read_column(cells, separator=",", name="x", **overrides):
        rows = (f'"{cell}"{separator}{row % 2}' for row, cell in enumerate(cells))
        table = read_verified("\n".join([f"{name}{separator}y", *rows]), **overrides)
        values = [None if pd.isna(value) else value for value in table.frame[name].tolist()]
        return values, " ".join(table.notes)

    return read_column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "3.750", "12"], [1.5, 3750, 12]),
        (["1.5", "3,750", "1,234,567.25"], [1.5, 3750, 1234567.25]),
        (["1.234.567", "3.750"], [1234567, 3750]),
        (["1 234,5", "1\xa0000", "2\u202f000,25"], [1234.5, 1000, 2000.25]),
        (["1'234.5", "12"], [1234.5, 12]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["$1,618.50", " $-   ", "$(4,533.75)", "($3.00)", "-$2"], [1618.5, 0, -4533.75, -3, -2]),
        (["12,50 €", "1.000,00 €", "-"], [12.5, 1000, None]),
        (["12.5%", "7 %", "-3%"], [0.125, 0.07, -0.03]),
        (["12 kg", "7.5 kg", "3kg"], [12, 7.5, 3]),
        (["−1.5", "2-", "+3", ".5", "1e3"], [-1.5, -2, 3, 0.5, 1000]),
        (["１２.５", "3", "4"], [12.5, 3, 4]),
        (["1.5", "2.5", "3,5", "4.5"], [1.5, 2.5, 3.5, 4.5]),
        (["1.5", "?", "NA", "n/a", "", " ", "#DIV/0!", "None", "2"], [1.5, *[None] * 7, 2]),
        (["1.5", "inf", "-Infinity", "1e39", "NA"], [1.5, None, None, None, None]),
        (["0.1", "NA", "2.2250738585072011e-308"], [0.1, None, 2.2250738585072011e-308]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_number_formats_are_parsed(read_column, cells, expected):
    assert read_column(cells)[0] == expected


def test_ambiguous_decimal_mark_is_resolved_from_other_columns(read_verified):
    assert read_verified("a;b\n1,5;3.750\n2,5;1.200\n").frame["b"].tolist() == [3750, 1200]
    assert read_verified("a;b\n1.5;3.750\n2.5;1.200\n").frame["b"].tolist() == [3.75, 1.2]
    assert read_verified("a;b\n1.5;3,750\n2.5;1,200\n").frame["b"].tolist() == [3750, 1200]


def test_late_decimal_comma_resolves_other_columns(read_verified):
    table = read_verified("a\tb\n" + "1\t3.750\n" * 500 + "2,5\t1.200\n")
    assert table.frame["b"].tolist()[-2:] == [3750, 1200]


@pytest.mark.parametrize("last", ["0,25;7;1.000;x", "NA;NA;2;NA", "many;1;?;y"])
def test_large_and_small_files_parse_numbers_equally(read_verified, last):
    rows = "0,1;NA;3.750;x\n-2,5e-3;4;12;y\n1234,5678901234567;5;1;x\n"
    small, large = (read_verified(f"a;b;c;d\n{rows * count}{last}\n") for count in (10, 3000))
    pd.testing.assert_frame_equal(
        large.frame.tail(31).reset_index(drop=True), small.frame, check_exact=True
    )
    assert large.recipe.decimal == ","
    assert '"NA"' in " ".join(large.notes)


def test_padded_months_are_numbers(read_verified):
    assert read_verified("Month,y\n01,1\n12,2\n").frame["Month"].tolist() == [1, 12]


def test_ambiguous_number_is_reported_and_resolved_by_decimal_option(read_column):
    values, notes = read_column(["1,234", "2,500"])
    assert values == [1234, 2500]
    assert '"1,234" in "x" are ambiguous' in notes
    assert read_column(["1,234", "2,500"], separator=";")[0] == [1.234, 2.5]
    values, notes = read_column(["1,234", "2,500"], decimal=",")
    assert values == [1.234, 2.5]
    assert "ambiguous" not in notes


@pytest.mark.parametrize("repeat_count", [1, 3000])  # a large file uses the fast path
@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize(("decimal_mark", "other_mark"), [",.", ".,"])
def test_decimal_option_skips_incompatible_columns(
    read_verified, decimal_mark, other_mark, separator, repeat_count
):
    rows = ["1_250 48_137 0_125 1^5 7", "3_000 8_54 -1_234 2^25 8", "12_500 11_575 2_5 1_000^5 9"]
    lines = "\n".join(["price latitude score weight count", *rows * repeat_count])
    content = lines.replace("_", other_mark).replace("^", decimal_mark).replace(" ", separator)
    table = read_verified(content, decimal=decimal_mark)
    assert table.frame[:3].to_dict("list") == {
        "price": [1250, 3000, 12500],
        "latitude": [48.137, 8.54, 11.575],
        "score": [0.125, -1.234, 2.5],
        "weight": [1.5, 2.25, 1000.5],
        "count": [7, 8, 9],
    }
    assert any('"latitude" and "score" cannot have the chosen' in note for note in table.notes)


def test_one_invalid_value_does_not_override_decimal_option(read_column):
    values, _ = read_column([*["1.250"] * 20, "0.5"], decimal=",")
    assert values == [*[1250] * 20, 0.5]


@pytest.mark.parametrize("marker", ["?", "#N/A", "-", ".", ".."])
@pytest.mark.parametrize("label", ["b", "-"])
def test_large_and_small_files_parse_missing_markers_equally(read_verified, marker, label):
    rows = f"1.5,-2,a\n{marker},3,{label}\n-.5,{marker},a\n"
    small, large = (read_verified("x,y,kind\n" + rows * repeat_count) for repeat_count in (1, 9000))
    assert large.frame[:3].equals(small.frame)
    assert large.frame["x"].isna().sum() == 9000
    assert any(f'"{marker}"' in note and "18,000 cells" in note for note in large.notes)


def test_invalid_value_in_numeric_column_is_missing_and_reported(read_column):
    values, notes = read_column([*map(str, range(30)), "twelve"])
    assert values == [*range(30), None]
    assert '"twelve"' in notes


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "98101", "00501"],
        ["0", "1", "2", "3+"] * 5,
        ["1", "2", "None"] * 3,
        ["1st", "2nd", "3rd"],
        ["$5", "€6", "£7"],
        ["5 kg", "600 g", "7 kg"],
        ["1-5", "6-10", "11-20"],
        ["1.2.3", "1.10.2", "2.0.1"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["TRUE", "FALSE", "TRUE"],
        ["<=50K", ">50K", "<=50K"],
        ["<30", "30", ">30"],
        ["<5", "5-10", "11-20", ">20"],
        ["1", "2", "3", ">3"] * 3,
        ["$5", "10%", "$7", "20%"],
        ["5 m", "600 mm", "7 m", "80 mm"],
        ["5 lakh", "7 lakh", "9 lakh", "90000", "45000"],
        ["12A", "12B", "14C"],
        ["CO", "Co", "NO", "No", "Fe"],
        ["CO2", "Hf", "HF", "ozone"],
        ["mW", "MW", "kW"],
        ["NA", "EU", "None"],
        ["AA", "Aa", "aa"],
        ["N", "S", "No", "Yes"],
        ["cm²", "cm2", "wait", "wait...", "v1", "v1."],
        ["#ff0000", "#00ff00", "red"],
        ["=1+1", "<b>x</b>", "{columns}"],
    ],
)
def test_labels_and_codes_are_preserved(read_column, cells):
    assert read_column(cells)[0] == cells


def test_labels_differing_in_case_or_padding_are_merged(read_column):
    cells = ["Yes", "yes ", "Yes", " YES", "No", "?", "Zoe\u0308", "Zoë"]
    values, notes = read_column(cells)
    assert values == ["Yes"] * 4 + ["No", None, "Zoë", "Zoë"]
    assert "yes into Yes" in notes
    assert read_column(["M", "m"], merge_labels=False)[0] == ["M", "m"]


@pytest.mark.parametrize(
    ("canonical", "variant"),
    [("Normal", "Normal."), (">50K", ">50K."), ("Up", "\uff35\uff50"), ("ガス", "ｶﾞｽ")],
)
def test_labels_differing_in_trailing_period_or_width_are_merged(read_column, canonical, variant):
    cells = [canonical, variant, canonical, "other"]
    values, notes = read_column(cells)
    assert values == [canonical, canonical, canonical, "other"]
    assert f"{variant} into {canonical}" in notes
    assert read_column(cells, merge_labels=False)[0] == cells


@pytest.mark.parametrize("code", ["Refused", "refused", "Refused."])
def test_missing_code_matches_all_label_variants(read_column, code):
    cells = ["Refused", "refused", "Refused.", "Refused", "Yes", "No"]
    assert read_column(cells, missing_codes=[code])[0] == [None] * 4 + ["Yes", "No"]
    unmerged = read_column(cells, missing_codes=[code], merge_labels=False)[0]
    assert unmerged == [None if cell == code else cell for cell in cells]


def test_extra_missing_codes_apply_to_numbers_and_labels(read_verified):
    content = "a,b\n-200,NA\n1.5,x\n-200.0,y\n"
    assert "may stand for a missing value" in " ".join(read_verified(content).notes)
    frame = read_verified(content, missing_codes=[-200, "NA"]).frame
    assert frame.isna().to_dict("list") == {"a": [True, False, True], "b": [True, False, False]}


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04", "2024-01-31"],
        ["04/03/2024", "31/01/2024"],
        ["3/4/2024", "1/31/2024"],
        ["4.3.24", "31.1.24"],
        ["4 Mar 2024", "31 January 2024"],
        ["March 4, 2024", "Jan 31, 2024"],
        ["04-Mar-24", "31JAN2024"],
        ["2024/03/04", "31/01/2024"],
        ["2024-03-04T00:00:00Z", "2024-01-31 00:00:00+02:00"],
        ["2024/03/04 12:00:00 AM EST", "2024/01/31 12:00:00 AM GMT+1"],
        ["2024-03-04 00:00 CEST", "2024-01-31 00:00 UTC-03:30"],
        ["3/4/2024 12:00 AM", "1/31/2024 0:00"],
    ],
)
def test_date_formats_are_parsed(read_column, cells):
    assert read_column([*cells, "n/a"])[0] == [
        pd.Timestamp(2024, 3, 4),
        pd.Timestamp(2024, 1, 31),
        None,
    ]


def test_ambiguous_dates_are_reported_and_resolved_by_day_first(read_column):
    values, notes = read_column(["03/04/2024", "05/06/2024"])
    assert (values[0].month, "ambiguous" in notes) == (3, True)
    values, notes = read_column(["03/04/2024", "05/06/2024"], day_first=True)
    assert (values[0].month, "ambiguous" in notes) == (4, False)
    assert [day.month for day in read_column(["01/02/2024", "01/03/2024"])[0]] == [2, 3]


def test_dates_with_conflicting_orders_stay_text(read_column):
    values, notes = read_column(["31/01/2024", "01/31/2024"])
    assert values == ["31/01/2024", "01/31/2024"]
    assert "different orders" in notes


def test_numbers_become_dates_by_name_or_role(read_verified):
    day = pd.Timestamp(2024, 1, 15)
    assert read_verified("Order date,y\n45306,1\n45307,0\n").frame["Order date"][0] == day
    assert read_verified("date,y\n20240115,1\n20240116,0\n").frame["date"][0] == day
    assert read_verified("x,y\n45306,1\n45307,0\n").frame["x"][0] == 45306
    assert read_verified("x,y\n45306,1\n45307,0\n", roles={"x": Role.DATE}).frame["x"][0] == day


def test_times_of_day_become_hours_unless_low_cardinality(read_column):
    times = [f"{hour}:{minute}" for hour in range(24) for minute in (15, 30)]
    assert read_column(times)[0] == [hour + part for hour in range(24) for part in (0.25, 0.5)]
    assert read_column(["18.00.00", "19.00.00"])[0] == ["18.00.00", "19.00.00"]
    assert read_column(["6:30 PM", "7:00 AM"], roles={"x": "number"})[0] == [18.5, 7]


def test_role_determines_conversion_of_mixed_cells(read_column):
    assert read_column(["1", "2", "3+", "3+"], roles={"x": "number"})[0] == [1, 2, None, None]
    assert read_column(["007", "010"], roles={"x": "number"})[0] == [7, 10]
    cells = [*map(str, range(30)), "many"]
    assert read_column(cells, roles={"x": "category"})[0] == cells


def test_notes_are_grouped_over_many_columns(read_verified):
    header = ",".join(f"c{n}" for n in range(300))
    rows = (",".join([cell] * 300) for cell in ("1.5", "NA", "2.5"))
    (note,) = read_verified("\n".join([header, *rows])).notes
    assert "300 cells" in note
    assert "296 more" in note


def test_durations_are_parsed_as_seconds(read_column):
    cells = ["21:20", "33:05.5", "1:02:10", "1 day, 1:55:00", "n/a"]
    assert read_column(cells, roles={"x": "number"})[0] == [1280, 1985.5, 3730, 93300, None]
    assert read_column([f"{minutes}:30" for minutes in range(30)])[0] == [*range(30, 1800, 60)]


def test_initials_are_merged_with_binary_labels(read_column):
    values, notes = read_column(["Yes", "Y", "yes", "Yes", "N", "No", "No", "n/a"])
    assert values == [*["Yes"] * 4, *["No"] * 3, "n/a"]
    assert "Y into Yes" in notes
    assert read_column(["M", "Male", "M", "F"])[0] == ["M", "M", "M", "F"]


def test_race_time_formats_are_parsed(read_column):
    times, seconds = [f"{minutes}:30" for minutes in range(10, 40)], [*range(630, 2400, 60)]
    values, notes = read_column([*times, "DNF"])
    assert values == [*seconds, None] and '"DNF"' in notes
    assert read_column([*times[:14], *(f"{time}:00" for time in times[14:])])[0] == seconds
    assert read_column(["56.5", "1:17.25"], roles={"x": "number"})[0] == [56.5, 77.25]
    assert read_column([*map(str, range(10, 50)), "12:30"])[0] == [*range(10, 50), None]


def test_one_cell_with_second_currency_keeps_column_numeric(read_column):
    assert read_column([*(f"${n}" for n in range(30)), "$6 USD"])[0] == [*range(30), None]


def fit_tree(content, target="y"):
    return ec.fit(ec.make_problem(ec.read_table(content), target), "decision_tree")


def fit_on_cells(cells, name="x"):
    rows = (f"{cell},{index % 2}" for index, cell in enumerate(cells * 4))
    return fit_tree("\n".join([f"{name},y", *rows]).encode())


def read_new_cells(model, cells):
    """Return the value that the model's first feature gets for each of `cells`."""
    rows = pd.DataFrame({model.problem.encoding.source_columns[0]: cells})
    return read_feature_values(model.problem, rows)[:, 0].tolist()


@pytest.mark.parametrize(
    ("training_format", "prediction_format"), [("xlsx", "csv"), ("csv", "xlsx")]
)
def test_percent_cells_are_equal_in_a_workbook_and_a_csv(
    read_verified, training_format, prediction_format
):
    first, second = (
        SAMPLES / f"percent_cells.{suffix}" for suffix in (training_format, prediction_format)
    )
    table = read_verified(first.read_bytes())
    assert table.frame["attendance"][0] == 0.66
    assert table.frame.equals(ec.read_table(second).frame)
    model = fit_tree(first, "result")
    predictions = ec.predict_file(model, second).frame["predicted result"]
    assert predictions.tolist() == model.predict(table).tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["57%", "(5%)", "12,5 %", "1.200,5%"], [0.57, -0.05, 0.125, 12.005]),
        (["66%", "70", "80%"], [0.66, 0.7, 0.8]),
        (["66%", "0.7", "80%"], [0.66, 0.7, 0.8]),
        (["0.5%", "0.7", "1.2%"], [0.005, 0.007, 0.012]),
        (["0.5", "0.25", "80%"], [0.5, 0.25, 0.8]),
        (["1200", "35", "7", "5%"], [1200, 35, 7, None]),
        (["12k", "900", "1.1k"], [12_000, 900, 1100]),
        (["12k", "35k"], [12_000, 35_000]),
        (["50K", "1.2M", "3B", "2 bn", "-4k"], [50_000, 1.2e6, 3e9, 2e9, -4000]),
        (["1.2m", "35k", "1,250"], [1.2e6, 35_000, 1250]),
        (["1,5k", "2,25 M", "900"], [1500, 2.25e6, 900]),
        (["$1.5M", "$900", "($2M)"], [1.5e6, 900, -2e6]),
        (["1.5M", "900000", "2M"], [1.5e6, 900_000, 2e6]),
        ([*map(str, range(300)), "12k"], [*range(300), 12_000]),
        (["300 K", "310 K"], [300, 310]),
        (["100m", "400m", "(5 m)"], [100, 400, -5]),
        (["70 kg", "65", "80 kg", "0", "75 kg"], [70, 65, 80, 0, 75]),
        (["5 kg", "600", "7 kg"], [5, None, 7]),
        ([*(f"{n} m" for n in range(300)), "5 mm"], [*range(300), None]),
    ],
)
def test_scales_are_applied_and_differing_units_are_not_dropped(read_column, cells, expected):
    values, notes = read_column(cells)
    assert values == expected
    assert notes


def test_misread_values_sample_is_parsed_correctly(read_verified):
    table = read_verified((SAMPLES / "misread_values.csv").read_bytes())
    assert table.frame["followers"].tolist()[:4] == [12_000, 35_000, 900, 1500]
    years = table.frame["born"].dt.year.tolist()
    assert years == [1955, 1962, 1970, 1985, 1999, 2004, 1949, 1991, 1966, 1978]
    assert set(table.frame["substance"]) == {"CO", "Co", "NO", "No", "Fe"}
    assert 'years in "born" as 1949 to 2004' in " ".join(table.notes)


def test_new_rows_use_training_notation():
    assert read_new_cells(fit_on_cells(["12k", "900", "1.5M"]), ["2M"]) == [2e6]
    assert read_new_cells(fit_on_cells(["300 K", "310 K", "320 K"]), ["305K"]) == [305]
    with pytest.raises(ec.InputError, match='"kg" in training, but here it is in "g"'):
        read_new_cells(fit_on_cells(["5 kg", "7 kg", "9 kg"]), ["600 g"])


def test_new_rows_without_the_percent_sign_of_training_get_a_note():
    model = fit_on_cells(["66%", "20%", "95%"])
    assert "have no % sign" in " ".join(ec.predict_file(model, b"x\n66\n20\n").notes)
    assert not ec.predict_file(model, b"x\n0.66\n0.2\n").notes


@pytest.mark.parametrize(
    ("name", "offsets"),
    [
        ("x", [-72, -65, -61]),
        ("x", range(-95, 0, 3)),
        ("x", [-3, 0, 4, 15, 25]),
        ("x", [1, 5]),
        ("Date of birth", [-97, -90]),
    ],
)
def test_two_digit_years_resolve_near_current_year(read_column, name, offsets):
    years = [date.today().year + offset for offset in offsets]
    values, _ = read_column([f"25/03/{year % 100:02}" for year in years], name=name)
    assert values == [pd.Timestamp(year, 3, 25) for year in years]


def test_four_digit_years_keep_their_century_beside_two_digit_years(read_column):
    values, _ = read_column(["25/03/55", "25/03/2055", "29-Feb-60"])
    assert [day.year for day in values] == [1955, 2055, 1960]


def test_new_rows_use_training_century():
    this_year = date.today().year
    model = fit_on_cells([f"25/03/{(this_year - age) % 100:02}" for age in (96, 80, 60)])
    cells = [f"25/03/{(this_year - 97) % 100:02}"], [f"25/03/{this_year - 97}"]
    assert read_new_cells(model, cells[0]) == read_new_cells(model, cells[1])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["No", "NO", "No", "Yes", "YES", "Yes"], {"No", "Yes"}),
        (["No", "NO", "No", "Y", "N"], {"No", "Y"}),
        (["No", "NO", "No", "Si", "SI", "Si"], {"No", "Si"}),
        (["No", "NO", "No", "Mild", "Severe"], {"No", "Mild", "Severe"}),
        (["CO", "Co", "CO", "TX", "CA"], {"CO", "TX", "CA"}),
        (["Fe", "fe", "Fe", "Co", "CO"], {"Fe", "Co", "CO"}),
        (["CO", "CO.", "CO", "\uff23\uff2f", "Co"], {"Co", "CO"}),
    ],
)
def test_label_variants_merge_despite_resembling_chemical_formulas(read_column, cells, expected):
    assert set(read_column(cells)[0]) == expected


@pytest.mark.parametrize(
    ("file_name", "limit", "count"),
    [("detection_limit.csv", 0.5, 67), ("detection_limit_few.csv", 0.2, 17)],
)
def test_values_below_a_detection_limit_rank_lowest(read_verified, file_name, limit, count):
    table = read_verified((SAMPLES / file_name).read_bytes())
    lead = table.frame["lead"]
    assert (table.roles["lead"], lead.count(), lead.min()) == (Role.NUMBER, 280, limit / 2)
    assert (lead == lead.min()).sum() == count
    assert f'"<{limit} as {limit / 2}" ({count} cells)' in " ".join(table.notes)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<0.5", "0.7", "12", ">100", "≥ 100"], [0.25, 0.7, 12, 110, 110]),
        (["<0.5", "<=1", "0.2", "150", ">100"], [0.1, 0.1, 0.2, 150, 165]),
        (["<0,5", "0,7", "1.200,5"], [0.25, 0.7, 1200.5]),
        (["<0,5", "0.7", "1.5"], [0.25, 0.7, 1.5]),
        (["<0.5 mg/L", "0.7 mg/L", "3 mg/L"], [0.25, 0.7, 3]),
        (["<1%", "5%", "20%"], [0.005, 0.05, 0.2]),
        (["<-20", "-5", "12"], [-30, -5, 12]),
        (["<0.5", "0", "0.7"], [0.25, 0, 0.7]),
    ],
)
def test_censored_values_rank_beyond_the_measured_ones(read_column, cells, expected):
    assert read_column(cells)[0] == expected
    assert read_column(cells, roles={"x": "category"})[0] == cells


def test_new_rows_use_training_censoring_substitutes():
    model = fit_on_cells(["<0.5", "0.25", "3.5", "12"])
    assert read_new_cells(model, ["<0.5"]) == [0.125]
    assert read_new_cells(model, ["<0.5", "0.0625", ">100", "500"]) == [0.125, 0.0625, 110, 500]


@pytest.mark.parametrize(
    ("first_row", "expected"), [("<0.5,<2", [0.25, 1]), ("12k,1.5M", [12_000, 1.5e6])]
)
@pytest.mark.parametrize("header", ["a,b\n", ""])
def test_first_row_of_limits_or_magnitudes_is_data(read_verified, header, first_row, expected):
    frame = read_verified(f"{header}{first_row}\n900,8000\n250,7000\n640,1000\n").frame
    assert (len(frame), frame.iloc[0].tolist()) == (4, expected)


def test_header_of_ranges_is_not_data(read_verified):
    table = read_verified("region,<18,>=18\nnorth,5,30\nsouth,7,41\neast,6,35\n")
    assert list(table.frame) == ["region", "<18", ">=18"]
