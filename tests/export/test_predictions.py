"""Rows of a second file get the same predictions as equal rows of the training file."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    row_count = 200
    frame = pd.DataFrame(
        {
            "rooms": rng.choice(["1", "2", "3+", "None"], row_count),
            "zone": rng.choice(["007", "012", "120"], row_count),
            "heated": rng.choice(["Yes", "No", "NA", "skipped"], row_count),
            "area": rng.choice([1250.5, 2.25, 870.75, -999], row_count),
            "sold": pd.Timestamp(2023, 1, 1)
            + pd.to_timedelta(rng.integers(0, 700, row_count), "D"),
            "verdict": rng.choice(["=good", "bad"], row_count),
        }
    )
    content = frame.to_csv(sep=";", decimal=",", index=False, date_format="%d/%m/%Y").encode()
    table = ec.read_table(content, missing_codes=["-999", "skipped"])
    return ec.fit(ec.make_problem(table, "verdict"), "random_forest", n_estimators=10)


CLEAN_ROWS = pd.DataFrame(
    {
        "rooms": ["2", "1"],
        "zone": ["120", "007"],
        "heated": ["Yes", None],
        "area": [1250.0, np.nan],
        "sold": pd.to_datetime(["2024-04-03", "2023-02-01"]),
    }
)


def build_workbook():
    file = io.BytesIO()
    CLEAN_ROWS.assign(rooms=[2, 1], zone=[120, 7]).to_excel(file, index=False)
    return file.getvalue()


@pytest.mark.parametrize(
    "source",
    [
        b"rooms;zone;heated;area;sold\n2;120;Yes;1250,0;03/04/2024\n1;007;;;01/02/2023\n",
        b"sold,AREA ,heated,zone,rooms\n03/04/2024,1.250, YES,120,2.0\n"
        b"01/02/2023,-999,skipped,7,1\n",
        b"id,rooms,zone,heated,area,sold\na,2,120,yes,1250.0,2024-04-03\nb,1,7,?,n/a,2023-02-01\n",
        "rooms,zone,heated,area,sold\n\uff12,120,Yes.,1250.0,2024-04-03\n1,7,,,2023-02-01".encode(),
        build_workbook(),
        CLEAN_ROWS.to_parquet(),
        CLEAN_ROWS,
    ],
    ids=[
        "same locale",
        "ambiguous locale",
        "different locale",
        "manual entry",
        "excel",
        "parquet",
        "frame",
    ],
)
def test_new_rows_are_parsed_with_training_conventions(model, source):
    predictions = ec.predict_file(model, source)
    frame, read_values = predictions.frame, model.problem.encoding.read_values
    assert np.array_equal(
        read_values(predictions.features), read_values(CLEAN_ROWS), equal_nan=True
    )
    assert frame["predicted verdict"].tolist() == model.predict(CLEAN_ROWS).tolist()
    assert np.array_equal(frame.iloc[:, -2:], model.predict_proba(CLEAN_ROWS))


def test_second_file_uses_each_columns_training_decimal_mark():
    header = "price;latitude;longitude;sold\n"
    rows = (f"{n}.250;48.{n};11.{n};{'yes' if n > 20 else 'no'}\n" for n in range(1, 41))
    table = ec.read_table((header + "".join(rows)).encode(), decimal=",")
    model = ec.fit(ec.make_problem(table, "sold"), "decision_tree")
    predictions = ec.predict_file(model, f"{header}3.250;48.5;11.5;\n".encode())
    assert predictions.features.iloc[0].tolist() == [3250, 48.5, 11.5]


def test_row_with_missing_values_and_unseen_category_is_predicted_with_note(model):
    predictions = ec.predict_file(model, b"key,rooms,zone,heated,area,sold\n0042,None,999,NA,,\n")
    assert predictions.frame.iloc[0, :4].tolist() == ["0042", "None", "999", "NA"]
    assert len(predictions.notes) == 1
    assert "zone has a value that no training row has (999)" in predictions.notes[0]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"rooms,zone,heated,sold\n1,007,No,2024-01-01\n", "lacks a column .*: area"),
        (CLEAN_ROWS.assign(area=["big", "small"]), "area held numbers .* big and small"),
        (CLEAN_ROWS.assign(sold=[1, 2]), "sold held dates"),
        (b"", "empty"),
        (CLEAN_ROWS.iloc[0], "a path, a file's bytes or a DataFrame"),
    ],
)
def test_incompatible_file_raises_input_error(model, content, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        ec.predict_file(model, content)


@pytest.mark.parametrize("name", ["heart", "penguins", "concrete"])
def test_predict_file_preserves_rows_and_order(name):
    table = ec.load_dataset(name)
    model = ec.fit(ec.make_problem(table), "xgboost", n_estimators=5)
    frame = ec.predict_file(model, table.frame[::-1].to_csv(index=False).encode()).frame
    assert list(frame[f"predicted {model.problem.target}"]) == list(model.predict(table)[::-1])


@pytest.mark.parametrize("index_name", [None, "patient"])
def test_predictions_align_with_index_of_shuffled_frame(index_name):
    model = ec.fit(ec.make_problem(ec.load_dataset("heart")), "decision_tree")
    rows = model.problem.validation.rename_axis(index_name)
    joined = rows.assign(prediction=ec.predict_file(model, rows).frame["predicted HeartDisease"])
    assert joined["prediction"].tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize("code", ["-120", -120, [-120]])
def test_scalar_missing_code_is_not_split_into_digits(model, code):
    predictions = ec.predict_file(model, CLEAN_ROWS.assign(area=[2, -120]), missing_codes=code)
    assert np.array_equal(predictions.features["area"].astype(float), [2, np.nan], equal_nan=True)


def test_empty_unnamed_columns_cause_no_note_and_do_not_replace_features():
    header = "size,,,kind,,\n"
    content = header + "".join(f"{n % 3},,{n % 7}.5,{'ab'[n % 7 > 3]},,\n" for n in range(60))
    table = ec.read_table(content.encode())
    model = ec.fit(ec.make_problem(table, "kind"), "decision_tree")
    predictions = ec.predict_file(model, content.encode())
    assert list(predictions.frame["predicted kind"]) == list(table.frame["kind"])
    assert predictions.notes == ('Blank or repeated column names became "(unnamed 2)".',)
    missing_frame = ec.predict_file(model, f"{header}1,,,a,,\n2,,,b,,\n".encode()).frame
    assert missing_frame["(unnamed 2)"].isna().all()


def test_single_feature_model_accepts_single_column_file():
    model = ec.fit(ec.make_problem(ec.load_dataset("cosine"), "y"), "decision_tree")
    frame = ec.predict_file(model, b"x\n0.5\n0.1\n0.9\n").frame
    assert list(frame["predicted y"]) == list(model.predict(pd.DataFrame({"x": [0.5, 0.1, 0.9]})))


def test_headerless_files_match_columns_by_position_unless_ambiguous():
    frame = ec.load_dataset("iris").frame
    table = ec.read_table(frame.to_csv(index=False, header=False).encode())
    model = ec.fit(ec.make_problem(table, "column 5"), "decision_tree")
    for rows, header in ((frame, False), (frame.iloc[:, :4], False), (table.frame, True)):
        predictions = ec.predict_file(model, rows.to_csv(index=False, header=header).encode())
        assert list(predictions.frame["predicted column 5"]) == list(model.predict(table))
    with pytest.raises(ec.InputError, match=r"lacks a column .*: column 2"):
        model.predict(table.frame.drop(columns="column 2"))
    model = ec.fit(ec.make_problem(table, "column 1", features=["column 2"]), "decision_tree")
    with pytest.raises(ec.InputError, match="same columns in the same order"):
        ec.predict_file(model, frame.iloc[:, 1:].to_csv(index=False, header=False).encode())


def test_export_csv_escapes_formulas_but_not_numbers():
    formulas, literals = (
        ["=1+1", "+A1", "-2+A1", "@SUM(A1)", " =1", "\tx"],
        ["-1.5", "+", "a=b", "-3"],
    )
    frame = pd.DataFrame(
        {"=name": formulas + literals, "n": -1, "mixed": [1, "=2"] * 5}, index=[0] * 10
    )
    header, *rows = csv.reader(io.StringIO(ec.export_csv(frame).decode("utf-8-sig")))
    assert header == ["'=name", "n", "mixed"]
    assert [row[0] for row in rows] == [f"'{cell}" for cell in formulas] + literals
    assert rows[1][1:] == ["-1", "'=2"]


@pytest.mark.parametrize(
    "training_options", [{}, {"sep": ";", "decimal": ","}], ids=["points", "commas"]
)
@pytest.mark.parametrize("prediction_options", [{}, {"sep": ";", "decimal": ","}, {"na_rep": "NA"}])
def test_large_second_file_is_parsed_like_small_file(training_options, prediction_options):
    rng = np.random.default_rng(0)
    row_count = 9000
    frame = pd.DataFrame(
        {
            "key": [f"{row:06}" for row in range(row_count)],
            "paid": rng.choice(["1.50", "2.00"], row_count),
            "size": rng.choice([1.125, 2.5, np.nan], row_count),
            "count": rng.integers(0, 9, row_count),
            "kind": rng.choice(["a", "b"], row_count),
        }
    )
    table = ec.read_table(
        frame.drop(columns="paid").to_csv(index=False, **training_options).encode()
    )
    model = ec.fit(ec.make_problem(table, "kind"), "decision_tree")
    predictions = ec.predict_file(model, frame.to_csv(index=False, **prediction_options).encode())
    pd.testing.assert_frame_equal(predictions.features, frame[["size", "count"]])
    pd.testing.assert_frame_equal(predictions.frame[["key", "paid"]], frame[["key", "paid"]])


def test_unlabelled_row_equal_to_column_sum_is_predicted():
    model = ec.fit(ec.make_problem(ec.load_dataset("cosine"), "y"), "decision_tree")
    predictions = ec.predict_file(model, b"x,y\n10,\n20,\n30,\n40,\n100,\n")
    assert predictions.features["x"].tolist() == [10, 20, 30, 40, 100]


def test_second_file_uses_training_duration_format_and_boolean_labels():
    rows = "".join(f"{20 + n}:30,{'Yes' if n % 2 else 'No'},{n}\n" for n in range(40))
    table = ec.read_table(f"time,trained,y\n{rows}".encode())
    model = ec.fit(ec.make_problem(table, "y"), "decision_tree")
    predictions = ec.predict_file(model, b"time,trained\n21:20,y\n22:00,N\n")
    assert predictions.features.to_numpy().tolist() == [[1280, "Yes"], [1320, "No"]]


def test_second_file_accepts_hours_above_24_in_time_column():
    rows = "".join(f"{18 + n // 10}:{n % 10}5,{n}\n" for n in range(60) if n % 10 < 6)
    model = ec.fit(ec.make_problem(ec.read_table(f"time,y\n{rows}".encode()), "y"), "decision_tree")
    predictions = ec.predict_file(model, b"time,z\n18:30,a\n25:45,b\n26:15:00,c\n")
    assert predictions.features["time"].tolist() == [18.5, 25.75, 26.25]
    assert predictions.frame.iloc[1, 2] == model.problem.train["y"].max()
