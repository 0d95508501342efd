"""The Data page, and the path from an uploaded file to a view."""

import gc
import io
import weakref
from pathlib import Path

import openpyxl
import plotly.graph_objects as go
import pytest

from ensemble_core.execution.cache import CACHE
from ensemble_core.formatting import text as text_formatting
from ensemble_core.readers import ReadOptions
from pages.state.stored_file import store_file
from pages.state.uploads import Upload
from tests.support.job_helpers import wait_until

SAMPLES_DIRECTORY = Path(__file__).parent.parent / "samples"
SECTIONS = ("overview", "columns", "reading", "one_hot")


def make_csv(header, format_row, row_count=40):
    return "\n".join([header, *map(format_row, range(row_count))]).encode()


def make_workbook(**sheets):
    workbook, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def make_survey_csv(offset=0):
    def format_row(index):
        income = "refused" if index % 4 == 0 else 20.5 + index % 9
        ozone = -7 if index % 8 == 0 else index / 7 + offset
        return f"{index % 5},{ozone},{income},{'yes' if index % 3 else 'no'}"

    return make_csv("district,ozone,income,bought", format_row)


@pytest.fixture
def open_data_page(open_page):
    return lambda **settings: open_page("data", n_estimators=3, **settings)


def assert_sections_render(dashboard):
    for section in SECTIONS:
        dashboard.put(data_section=section)
        assert bool(dashboard.figures) == (section != "reading")
        assert all(go.Figure(figure).data for figure in dashboard.figures)
        assert all(len(chart.to_frame()) for chart in dashboard.charts.values())
        assert not dashboard.alerts


@pytest.mark.parametrize("data", ["iris", "penguins", "digits", "concrete", "animals", "cosine"])
def test_sections_render_for_bundled_datasets(open_data_page, data):
    assert_sections_render(open_data_page(data=data))


@pytest.mark.parametrize(
    "path", sorted(SAMPLES_DIRECTORY.glob("*.csv")), ids=lambda path: path.stem
)
def test_sections_render_for_sample_files(open_data_page, path):
    dashboard = open_data_page().upload(path.name, path.read_bytes())
    assert dashboard.view.source.table.name == path.name
    assert_sections_render(dashboard)


def test_sections_render_with_empty_date_and_excluded_columns(open_data_page):
    content = make_csv(
        "id,blank,same,day,x,y",
        lambda index: f"P{index},,1,2024-03-{index % 28 + 1:02},{index},{index % 2}",
    )
    dashboard = open_data_page().upload("t.csv", content)
    assert all(f"({reason}): " in dashboard.text for reason in ("ID", "empty", "constant"))
    assert_sections_render(dashboard)


def test_wide_table_is_paginated(open_data_page):
    header = ",".join(f"gene{index}" for index in range(300))
    content = make_csv(
        header,
        lambda index: ",".join(str(index * multiplier % 17 / 4) for multiplier in range(1, 301)),
        12,
    )
    dashboard = open_data_page().upload("t.csv", content.replace(b"\n0.25,", b"\n,", 1))
    dashboard.put(data_section="columns").click("Next")
    (chart,) = dashboard.charts.values()
    assert list(chart.to_frame()["Column"].unique()) == [f"gene{index}" for index in range(12, 24)]
    assert "Page 2 of 25" in dashboard.text


def test_controls_set_split_and_task(open_data_page):
    dashboard = open_data_page(data="heart")
    assert "fedesoriano" in dashboard.text
    dashboard.set("train_size", 0.5).set("split_seed", 7).set("stratify", True).set("sealed", True)
    assert "Training 367 Validation 367 Test 184" in dashboard.text
    problem = dashboard.set("task", "regression").visit("boundary").view.problem
    assert (problem.task, problem.plan.seed, problem.plan.stratify) == ("regression", 7, True)


def test_abbreviation_cache_is_cleared_when_upload_is_deleted():
    content = make_csv(f"{'a long name ' * 4},y", lambda index: f"{index},{index % 2}", 20)
    upload = Upload("t.csv", store_file(content))
    text_formatting.abbreviate_uniquely(upload.read(ReadOptions()).frame.columns)
    assert text_formatting._abbreviate_uniquely_cached.cache_info().currsize
    del upload
    wait_until(lambda: not text_formatting._abbreviate_uniquely_cached.cache_info().currsize)


def test_leave_out_button_excludes_leaking_feature(open_data_page):
    dashboard = open_data_page(data="diabetes", target="sex", features="1,3")
    assert dashboard.view.full_problem.encoding.names == ("age", "bmi")
    dashboard.upload(
        "t.csv",
        make_csv("x,copy,y", lambda index: f"{index / 3},{index % 2},{'ab'[index % 2]}", 100),
    )
    assert "Possible leak. copy determines y" in dashboard.text
    assert dashboard.click("Leave out").view.full_problem.encoding.names == ("x",)
    assert "Possible leak" not in dashboard.text


def test_suspected_missing_code_can_be_read_as_missing(open_data_page):
    def format_row(index):
        amount = -200 if index % 10 == 0 else index % 7
        profit = -200 if index % 20 == 0 else index * index % 31 / 2
        return f"{index / 3},{amount},{profit}"

    dashboard = open_data_page().upload("t.csv", make_csv("x,amount,profit", format_row, 100))
    assert (
        "-200 lies far below the other values of profit and amount, in 15 cells" in dashboard.text
    )
    problem = dashboard.click("Read -200 as missing").view.full_problem
    assert (problem.target, len(problem.y), problem.y.min()) == ("profit", 95, 0)
    assert "Possible missing code" not in dashboard.text


def test_detected_missing_code_can_be_kept_and_restored(open_data_page, open_page):
    content = (SAMPLES_DIRECTORY / "values" / "missing_code_in_target.csv").read_bytes()
    dashboard = open_data_page().upload("t.csv", content)
    assert "Left out 12 rows with no value for target" in dashboard.text
    problem = dashboard.put(data_section="reading").click("Keep -200 as a number").view.full_problem
    assert (len(problem.y), problem.y.min()) == (200, -200)
    assert dashboard.settings["kept_codes"] == "-200"
    assert "may stand for a missing value" not in dashboard.text
    linked = open_page("data", **dashboard.settings).upload("t.csv", content)
    assert linked.view.full_problem.key == problem.key
    assert len(dashboard.click("Read -200 as a missing code").view.full_problem.y) == 188
    assert "kept_codes" not in dashboard.settings


def test_column_types_and_features_apply_to_bundled_dataset(open_data_page):
    dashboard = open_data_page(data="penguins", data_section="columns", data_column=8)
    assert (
        dashboard.set("roles", "category").view.full_problem.encoding.features[-1].levels[0]
        == "2007"
    )
    assert dashboard.set("features", ["2", "3"]).view.full_problem.encoding.names == (
        "bill_length_mm",
        "island",
    )
    assert "No column is left" in dashboard.set("left_out", ["2", "3"]).alerts
    assert len(dashboard.view.full_problem.encoding.names) == 2


def test_upload_summary_is_shown_until_page_changes(open_page):
    dashboard = open_page(n_estimators=3).upload("t.csv", make_survey_csv())
    summary = "Read 40 rows and 4 columns. Predicting bought (2 classes) from 3 columns."
    assert summary in dashboard.text
    assert summary in dashboard.put(max_depth=2).text
    assert summary not in dashboard.visit("votes").text
    assert summary not in dashboard.visit("boundary").text
    assert summary in dashboard.visit("votes").upload("u.csv", make_survey_csv() + b"\n").text


def test_subsample_notice_is_shown_until_all_rows_are_used(open_page, monkeypatch):
    monkeypatch.setenv("ENSEMBLE_SAMPLE_ROWS", "30")
    dashboard = open_page("votes", n_estimators=3).upload("t.csv", make_survey_csv())
    assert "Exploring a sample of 30 of the 40 rows" in dashboard.text
    assert len(dashboard.click("Use all rows").view.full_problem.rows) == 40
    assert "sample" not in dashboard.text


@pytest.mark.parametrize(
    ("content", "expected_message", "has_controls"),
    [
        (b"", "The file is empty", False),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "an image", False),
        (make_workbook(S=[["a", "b"], [1, 2]])[:300], "workbook cannot be opened", False),
        (make_csv("a", str), "Only one column", True),
        (
            make_csv("a,b,label", lambda index: f"{index / 3},{index % 7},yes"),
            "label has only one class",
            True,
        ),
        (
            make_csv("a,b,ok", lambda index: f"{index / 3},{index % 7},1"),
            "ok has only one class",
            True,
        ),
        (
            make_csv("kind,a,price", lambda index: f"cat,{index / 3},{index * 3}"),
            "kind has only one class",
            True,
        ),
        (
            make_csv("a,c,z", lambda index: f"{index / 3},{'pq'[index % 2]},yes"),
            "z has only one class",
            True,
        ),
        (make_csv("name,y", lambda index: f"P{index},{index % 2}"), "No column is left", True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_upload_leaves_settings_and_problem_unchanged(
    open_data_page, content, expected_message, has_controls
):
    dashboard = (
        open_data_page()
        .upload("good.csv", make_survey_csv())
        .set("split_seed", 5)
        .set("target", "2")
    )
    expected_settings, problem = dict(dashboard.settings), dashboard.view.full_problem
    dashboard.upload("bad.csv", content)
    assert "bad.csv was not loaded" in dashboard.alerts
    assert expected_message in dashboard.alerts
    assert (dashboard.settings, dashboard.view.full_problem) == (expected_settings, problem)
    assert (
        "Header row" in [selectbox.label for selectbox in dashboard.app.selectbox]
    ) == has_controls
    assert not dashboard.click("Dismiss").alerts


def test_rejected_upload_loads_with_separator_override_and_keeps_it(open_data_page):
    dashboard = open_data_page(data="wine").upload(
        "t.txt", make_csv("a:b", lambda index: f"{index / 4}:{'xy'[index % 2]}")
    )
    assert dashboard.set("retry_separator", "tab").view.source.dataset.name == "wine"
    assert dashboard.set("retry_separator", "colon").view.full_problem.classes == ("x", "y")
    assert dashboard.settings["read_separator"] == "colon"
    assert "retry_separator" not in dashboard.settings
    assert dashboard.set("data", "iris").set("data", "upload").view.full_problem.classes == (
        "x",
        "y",
    )


def test_single_class_upload_loads_with_another_target(open_data_page):
    dashboard = open_data_page().upload(
        "t.csv", make_csv("a,b,label", lambda index: f"{index % 7},{index / 3},yes")
    )
    assert dashboard.set("retry_target", "2").view.full_problem.target == "b"


def test_sheets_are_selected_by_number(open_data_page):
    marks = [["hours", "mark"], *([index, index % 3] for index in range(20))]
    sizes = [["width", "fits"], *([index, "ny"[index % 2]] for index in range(20))]
    dashboard = open_data_page().upload("t.xlsx", make_workbook(Marks=marks, Sizes=sizes))
    dashboard.put(data_section="reading").set("read_sheet", "2")
    assert dashboard.view.full_problem.target == "fits"
    staff = [["name", "age"], *([f"P{index}", 20 + index] for index in range(20))]
    assert (
        "was not loaded"
        in dashboard.upload("u.xlsx", make_workbook(Staff=staff, Marks=marks)).alerts
    )
    assert dashboard.set("retry_sheet", "2").view.full_problem.target == "mark"


@pytest.mark.parametrize(
    ("setting", "value", "cell_index", "expected"),
    [
        ("read_encoding", "cp1253", (0, 0), "Κξς"),
        ("read_decimal", "comma", (0, 1), 1250),
        ("read_dates", "day_first", (0, 2), "2024-02-01"),
        ("read_case", "kept_apart", (0, 3), "YES"),
        ("read_header", "2", (0, 1), 2.25),
    ],
)
def test_read_option_override_changes_parsed_cell(
    open_data_page, setting, value, cell_index, expected
):
    def format_row(index):
        pet = "Кот" if index % 2 == 0 else "b"
        return f"{pet},{index + 1}.250,{index % 9 + 1}/2/2024,{'yn'[index % 2]}es"

    text = make_csv("pet,mass,day,y", format_row).decode().replace("yes", "YES", 1)
    dashboard = open_data_page().upload("t.csv", text.encode("cp1251")).put(data_section="reading")
    assert not str(dashboard.view.source.table.frame.iat[cell_index]).startswith(str(expected))
    assert str(dashboard.set(setting, value).view.source.table.frame.iat[cell_index]).startswith(
        str(expected)
    )


def test_failing_read_option_override_is_reverted(open_data_page):
    dashboard = (
        open_data_page()
        .upload("t.csv", make_survey_csv())
        .set("target", "2")
        .put(data_section="reading")
    )
    expected_settings = dict(dashboard.settings)
    assert "Only one column" in dashboard.set("read_separator", "pipe").alerts
    assert dashboard.settings == expected_settings


def test_link_omits_file_contents_and_restores_view_for_same_file(open_data_page, open_page):
    author = open_data_page().upload("private.csv", make_survey_csv()).put(data_section="reading")
    frame = author.set("missing_codes", ["-7", "Refused"]).view.source.table.frame
    assert list(frame.isna().sum()) == [0, 5, 10, 0]
    assert frame["income"].dtype == float
    author.put(data_section="columns").set("roles", "category").set("left_out", ["2"])
    link_params = dict(author.settings)
    private_strings = ("private", "district", "ozone", "income", "bought", "refused")
    assert not any(private_string in str(link_params).lower() for private_string in private_strings)

    reader = open_page("data", **link_params)
    assert "Upload it" in reader.alerts
    assert reader.upload("empty.csv", b"").settings == link_params
    assert reader.upload("renamed.csv", make_survey_csv()).settings == link_params
    assert reader.view.full_problem.key == author.view.full_problem.key

    mismatched = open_page("data", **link_params).upload("other.csv", make_survey_csv(offset=1))
    assert "starts afresh" in mismatched.alerts
    assert set(mismatched.settings) == {"data", "file", "n_estimators"}


@pytest.mark.parametrize(
    "link_params",
    [
        {"roles": "99:number"},
        {"roles": "1:big"},
        {"missing_codes": "0:0"},
        {"left_out": "-1"},
        {"kept_codes": "x"},
    ],
    ids=str,
)
def test_invalid_data_parameter_in_link_produces_notice(open_data_page, link_params):
    assert "does not fit here" in open_data_page(**link_params).alerts


def test_upload_is_evicted_from_cache_when_last_session_releases_it(open_page):
    def get_cache_namespaces():
        gc.collect()
        return {key[0] for key in CACHE._list_keys()}

    def replace_upload(dashboard):
        dashboard.upload("next.csv", make_survey_csv(offset=3)).run()

    first, second = (
        open_page(n_estimators=3).upload("t.csv", make_survey_csv(offset=2)) for _ in range(2)
    )
    shared_digest = first.view.source.table.digest
    table_references = [weakref.ref(first.put(train_on="axes").view.source.table)]
    table_references.append(weakref.ref(first.put(missing_codes=-7).view.source.table))
    derived_digest, fit = first.view.source.table.digest, second.view.fit_model().fit
    assert {shared_digest, derived_digest} <= get_cache_namespaces()
    replace_upload(first)
    assert derived_digest not in get_cache_namespaces()
    gc.collect()
    assert [reference() for reference in table_references] == [None, None]
    assert second.run().view.fit_model().fit is fit
    replace_upload(second)
    assert shared_digest not in get_cache_namespaces()


def test_markup_in_column_names_and_values_is_escaped(open_data_page):
    name, label = "<b>**x**</b> %{y}", '<a href="http://a.test">:smile:</a>'
    quoted = '"' + label.replace('"', '""') + '"'
    content = make_csv(
        f"{name},y", lambda index: f"{quoted if index % 2 else 'p'},{quoted if index % 3 else 'q'}"
    )
    dashboard = open_data_page().upload("t.csv", content)
    assert name in dashboard.text
    assert label in dashboard.text
    for section in SECTIONS:
        dashboard.put(data_section=section)
        markup = str(
            [dashboard.figures, *(element.proto.body for element in dashboard.app.main.get("html"))]
        )
        assert not any(unescaped in markup for unescaped in ("<a ", "<b>*", "** %{y}"))


def test_rare_class_fraction_is_not_rounded_to_zero(open_page):
    rows = [f"{index},{'ab'[index % 2] if index > 1 else 'rare'}" for index in range(4800)]
    dashboard = open_page("data", n_estimators=3)
    dashboard.upload("rare.csv", "\n".join(["size,kind", *rows]).encode())
    assert "the rarest is rare (0.0" in dashboard.text and "(0.0%)" not in dashboard.text


WATER_QUALITY_CSV = "well,nitrate,ph,iron,safe\n" + "".join(
    f"{'NS'[index % 2]},{index / 7 if index % 3 else 'trace'},"
    f"{6 + index % 5 / 4},{index % 11},{'yn'[index > 30]}\n"
    for index in range(60)
)


def test_text_column_converts_to_number_as_its_note_advises(open_page):
    dashboard = open_page("data").upload("lab.csv", WATER_QUALITY_CSV.encode())
    assert "set the column type to number" in " ".join(dashboard.view.full_problem.table.notes)
    dashboard.put(data_section="columns", data_column=2).set("roles", "number")
    assert dashboard.view.full_problem.table.frame["nitrate"].count() == 40
    dashboard.put(data_column=1).set("roles", "number")
    assert '"well" does not hold numbers' in dashboard.alerts
    assert dashboard.settings["roles"] == "2:number"


@pytest.mark.parametrize(
    ("setting", "value"), [("left_out", ["3"]), ("target", "3"), ("train_on", "axes")]
)
def test_feature_index_parameters_are_dropped_when_features_change(open_page, setting, value):
    dashboard = open_page("data").upload("lab.csv", WATER_QUALITY_CSV.encode())
    dashboard.put(data_section="columns", explain_feature=1, split_feature=1).set(setting, value)
    assert not {"explain_feature", "split_feature"} & set(dashboard.settings)
