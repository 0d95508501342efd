"""Detection of the header, footer, separator and quoting in delimited text."""

from pathlib import Path

import pandas as pd
import pytest

from ensemble_core.errors import InputError
from ensemble_core.readers import ReadOptions, read_table

HEADER = "city,size,price,sold\n"
ROWS = ["Zürich,3,1.5,yes\n", "Malmö,5,2.25,no\n", "Zürich,4,,no\n", "Orléans,8,4.5,yes\n"]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame(
    {
        "city": ["Zürich", "Malmö", "Zürich", "Orléans"],
        "size": [3, 5, 4, 8],
        "price": [1.5, 2.25, None, 4.5],
        "sold": ["yes", "no", "no", "yes"],
    }
)


def insert_line(line):
    return HEADER + "".join([*ROWS[:2], line, *ROWS[2:]])


LAYOUT_VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",?,").replace(",", "   "),
    "aligned with decimal commas": CLEAN.replace(",,", ",?,").replace(",", "  ").replace(".", ","),
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in [HEADER[:-1], "---,---,---,---", *BODY.split()]
    ),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces around commas": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "declared separator": "sep=^\n" + CLEAN.replace(",", "^"),
    "title": "Sales, by city\n\n" + CLEAN,
    "title with old Mac line ends": ("Sales\n\n" + CLEAN).replace("\n", "\r"),
    "title with an inch mark": 'Screens of 15" and more\n' + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "quoted title on two lines": '"Sales\nby city",,,\n' + CLEAN,
    "details": "Exported,2024-01-05\nRows,4\n\n" + CLEAN,
    "details with no gap": "Rows,4\nBy,Ann\n" + CLEAN,
    "a long preamble": "".join(f"Remark{' so' * (n % 5)}\n" for n in range(300)) + CLEAN,
    "comments above": "# made by a, b, c, d\n# 2024\n" + CLEAN,
    "group names": "Place,Measures,,\n" + CLEAN,
    "units": HEADER + ",m²,EUR,\n" + BODY,
    "dashes for units": HEADER + ",-,-,\n" + BODY,
    "units in brackets": HEADER + "[-],[m],[kg],[-]\n" + BODY,
    "code fence": f"```csv\n{CLEAN}```\n",
    "total": CLEAN + "Total,20,8.25,\n",
    "total without a label": CLEAN + ",20,8.25,\n",
    "total and mean": CLEAN + "\nTotal,20,8.25,\nAverage,5,2.75,\n",
    "source": CLEAN + "Source: the city archive\n",
    "source with commas": CLEAN + "\nSource: Ann, Bob, Cy, Di, Ed and Flo\n",
    "footnotes": CLEAN + "\nFigures are rounded\nAsk the archive for more\n",
    "row count": CLEAN + "(4 rows)\n",
    "end of file mark": CLEAN + "\x1a",
    "empty row": insert_line(",,,\n"),
    "row of spaces": insert_line("   \n"),
    "comment": insert_line("# checked, twice\n"),
    "ruled line": insert_line("----------\n"),
    "repeated header": insert_line(HEADER),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator in the header only": HEADER.replace("\n", ",\n") + BODY,
    "empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "padded names": " city , size,price\xa0,sold \n" + BODY,
}


@pytest.mark.parametrize("content", LAYOUT_VARIANTS.values(), ids=LAYOUT_VARIANTS)
def test_layout_variants_give_same_table(read_verified, content):
    table = read_verified(content)
    pd.testing.assert_frame_equal(table.frame, EXPECTED)
    assert table.digest == read_table(CLEAN.encode()).digest


@pytest.mark.parametrize(
    ("case", "expected_note"),
    [
        ("title", "Sales by city"),
        ("units", "m² EUR"),
        ("total", "Total 20 8.25"),
        ("comment", "# checked"),
        ("repeated header", "from row 4"),
        ("empty row", "empty rows"),
        ("trailing separators", "2 columns"),
    ],
)
def test_skipped_content_is_reported_in_notes(read_verified, case, expected_note):
    assert expected_note in " ".join(read_verified(LAYOUT_VARIANTS[case]).notes)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Temperature(°C)", "Catégorie"]),
        ("cp949", ["행정구역", "총인구수"]),
        ("cp932", ["データの名前", "価格"]),
        ("gb18030", ["城市名称", "人口数量"]),
    ],
)
def test_windows_encodings_are_detected(read_verified, encoding, names):
    table = read_verified(f"{','.join(names)}\n1,2\n3,5\n".encode(encoding))
    assert (list(table.frame), table.recipe.encoding) == (names, encoding)


def test_large_file_preserves_multi_line_cells(read_verified):
    cell = "word\n" * 200 + "end"
    frame = read_verified("n,text\n" + "".join(f'{n},"{cell}"\n' for n in range(5000))).frame
    assert (frame["n"].tolist(), set(frame["text"])) == (list(range(5000)), {cell})


def test_clean_file_has_no_notes(read_verified):
    assert read_verified(CLEAN).notes == ()


@pytest.mark.parametrize(
    ("content", "names", "row_count"),
    [
        (BODY, ["column 1", "column 2", "column 3", "column 4"], 4),
        ("My data\n1,2.5\n3,4.5\n5,1.5\n", ["column 1", "column 2"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["column 1", "column 2"], 2),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column 1", "column 2", "column 3"], 3),
        ("?,a\n1,b\n2,a\n3,b\n", ["column 1", "column 2"], 4),
        ("red,big\nblue,small\nred,small\nblue,big\n", ["column 1", "column 2"], 4),
        ("colour,size\nred,big\nblue,small\n", ["colour", "size"], 2),
        ("Survey\n\ncolour,size\nred,big\nblue,small\nred,big\n", ["colour", "size"], 3),
        ("North\nx,y\n1,2\n3,5\n\nSouth\nx,y\n4,1\n", ["x", "y"], 3),
        ("1.5\t2\n2.5\t\t3\n3.5\t1\n4.5\t2\n", ["column 1", "column 2"], 4),
        ("x,y\n1,2\n", ["x", "y"], 1),
        ("x,y\nabout 3,a\n1,b\n2,a\n4,b\n5,a\n", ["x", "y"], 5),
        ("Station,North\nRows,3\n\nx,y\n1,2\n3,4\n5,7\n", ["x", "y"], 3),
        ("country,2019,2020\nPeru,1.5,2.5\nChad,3.5,4.5\n", ["country", "2019", "2020"], 2),
        ("country,2020\nPeru,1.5\nChad,3.5\n", ["country", "2020"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.3,0.9,0.2\n", ["0", "1", "2"], 2),
        ("0,1\n0.5,0.87\n1,0.54\n", ["column 1", "column 2"], 3),
        ("0,1,y\n0.5,0.1,a\n0.3,0.9,b\n0.2,0.4,a\n", ["0", "1", "y"], 3),
        ("place,1/22/20,1/23/20\nPeru,1,2\nChad,3,4\n", ["place", "1/22/20", "1/23/20"], 2),
        (",a,b\n0,1.5,x\n1,2.5,y\n", ["(unnamed 1)", "a", "b"], 2),
        ('"a" "b"\n"1" 1.5 2\n"2" 2.5 3\n', ["(unnamed 1)", "a", "b"], 2),
        ("a,a,,a (2)\n1,2,3,4\n5,6,7,9\n", ["a", "a (2)'", "(unnamed 3)", "a (2)"], 2),
        ("# x y\n1.5 2.5\n3.5 4.5\n", ["x", "y"], 2),
        ("# x,y\n1.5,2.5\n3.5,4.5\n", ["x", "y"], 2),
        ("# of rooms,y\n1,2.5\n3,4.5\n", ["# of rooms", "y"], 2),
        ("#,name\n1,Ann\n2,Bob\n", ["#", "name"], 2),
        ("% fat,kind\nlow,a\nhigh,b\nlow,b\n", ["% fat", "kind"], 3),
        ('"mass\n(kg)",y\n1,2\n3,4\n', ["mass (kg)", "y"], 2),
        ("title,tags\nUp,a|b\nIt,c|d\nUs,a|d\n", ["title", "tags"], 3),
        ("name;town\nLee, Ann;Bonn\nRay, Bob;Ulm\n", ["name", "town"], 2),
        ("full name,age\nAnn Lee,3\nBob Ray,4\n", ["full name", "age"], 2),
    ],
)
def test_header_is_detected(read_verified, content, names, row_count):
    frame = read_verified(content).frame
    assert (list(frame), len(frame)) == (names, row_count)


@pytest.mark.parametrize(
    "last",
    [
        "Oslo,,,",
        "Max,5,2.5,",
        ",,,yes",
        "#1 Town,2,3.5,no",
        "Average,5,2.5,no",
        "Note: A,5,2.5,no",
        "Total,5,2.5,no",
    ],
)
def test_last_data_row_is_not_footer(read_verified, last):
    assert len(read_verified(CLEAN + BODY * 3 + last + "\n").frame) == 17


def test_quoted_cells_keep_their_separators_and_line_breaks(read_verified):
    table = read_verified('note,n\n"a, ""b""\nc",1\nplain,2\n')
    assert table.frame["note"].tolist() == ['a, "b"\nc', "plain"]


def test_short_row_is_padded_and_reported(read_verified):
    table = read_verified(insert_line("Oslo,2\n"))
    assert table.frame.loc[2].isna().tolist() == [False, False, True, True]
    assert "too few cells (4)" in table.notes[0]


def test_late_type_change_preserves_all_values(read_verified):
    rows = [f"{n % 7},{n % 2 == 0},{n}.5" for n in range(300_000)]
    table = read_verified("\n".join(["a,b,c", *rows, "?,True,0.5,,", "3,maybe,1.5"]))
    assert table.frame["a"].tolist()[-3:] == pytest.approx([0, float("nan"), 3], nan_ok=True)
    assert set(table.frame["b"]) == {"True", "False", "maybe"}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b",,\n,,\n", "empty"),
        (HEADER.encode(), "no rows"),
        (b"age\n1\n2\n", "one column"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "image"),
        (b"name\nAnn Lee\nBob Ray\nCy Doe\n", "one column"),
        (b"% iris\n@relation iris\n@data\n1,2\n", "ARFF"),
        (b"%PDF-1.7\n", "PDF"),
        (b"\x1f\x8b\x08" + bytes(20), "unpack"),
        (bytes(range(256)) * 4, "not a table"),
        (b'[{"a": 1, "b": 2}', "JSON"),
        (b"<!DOCTYPE html><html>a,b", "web page"),
        (b"PK\x03\x04 cut short", "workbook cannot be opened"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "workbook cannot be opened"),
        (b"PAR1\x15 cut short", "Parquet"),
        (insert_line("Bonn, Germany,2,3.5,no\n").encode(), 'Row 4 has more cells.*"no"'),
        (insert_line('"Bonn,2,3.5,no\n').encode(), "quotation mark"),
        (insert_line('"Bonn,2,3.5,no\nUlm,1,2,no\n"Rome,3,1.5,no\n').encode(), "quotation mark"),
        (b"first name  age\nAnn  3\nBob  4\nCy  5\n", "3 words"),
    ],
)
def test_read_error_names_cause(content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_table(content)


def test_overrides_are_applied_and_recorded(read_verified):
    content = "a:b\nx:y\né:1\nü:2\n".encode("mac-roman")
    table = read_verified(content, encoding="mac-roman", separator=":", header_row=2)
    assert table.frame.to_dict("list") == {"x": ["é", "ü"], "y": [1, 2]}
    recipe = table.recipe
    assert (recipe.encoding, recipe.separator, recipe.header_row) == ("mac-roman", ":", 2)
    assert len(read_verified(CLEAN, header_row=0).frame) == 5


@pytest.mark.parametrize(
    "override",
    [
        {"encoding": "utf-32"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"separator": "ab"},
        {"header_row": 99},
        {"header_row": -1},
        {"decimal": ";"},
        {"roles": {"nowhere": "number"}},
        {"roles": {"city": "number"}},
        {"roles": {"city": "date"}},
        {"roles": {"city": "colour"}},
    ],
)
def test_invalid_override_is_rejected(override):
    with pytest.raises(InputError):
        read_table(CLEAN.encode(), **override)


def test_equivalent_read_options_hash_equally():
    from_collections = ReadOptions(missing_codes=[-200], roles={"b": "ID", "a": "number"})
    from_tuples = ReadOptions(missing_codes=("-200",), roles=(("a", "number"), ("b", "ID")))
    assert len({from_collections, from_tuples}) == 1


def test_format_detection_ignores_file_extension(tmp_path):
    path = tmp_path / "sales.xlsx"
    path.write_bytes(CLEAN.encode())
    assert (read_table(path).name, read_table(str(path)).frame.shape) == ("sales.xlsx", (4, 4))
    with pytest.raises(InputError, match="Cannot open"):
        read_table(tmp_path / "absent.csv")


STUDENTS = "".join(f"S{n},{n % 7 + 3},{40 + n * 7 % 59}\n" for n in range(30))
GRADES = "Student,Quiz,Final\n" + STUDENTS


@pytest.mark.parametrize(
    "content",
    [
        GRADES + "Class average,6.5,70.1\n",
        GRADES + "Average,6.5,70.1\nMedian,6,70\nStd. Dev.,2.1,16.5\n",
        GRADES + "Mean,6.5,70.1\nStandard deviation,2.1,16.5\nHighest,9,98\nRange,6,58\n",
        GRADES + "Mittelwert,6.5,70.1\n",
        "Student,Quiz,Final\n    Points Possible,10,100\n" + STUDENTS,
    ],
)
def test_grade_book_summary_rows_are_skipped(read_verified, content):
    pd.testing.assert_frame_equal(read_verified(content).frame, read_verified(GRADES).frame)


SIX_STUDENTS = "name,quiz,final\nAl,3,51\nBo,7,80\nCy,9,74\nDi,4,66\nEd,6,92\nFa,8,58\n"


@pytest.mark.parametrize("decimal_count", [2, 12])
def test_unlabelled_mean_row_is_skipped(read_verified, decimal_count):
    table = read_verified(
        f"{SIX_STUDENTS},{37 / 6:.{decimal_count}f},{421 / 6:.{decimal_count}f}\n"
    )
    pd.testing.assert_frame_equal(table.frame, read_verified(SIX_STUDENTS).frame)
    assert "totals or notes" in table.notes[0]


@pytest.mark.parametrize("last", [",6,70", ",6.17,71.17", "Gi,6.17,70.17"])
def test_data_row_near_mean_is_kept(read_verified, last):
    assert len(read_verified(f"{SIX_STUDENTS}{last}\n").frame) == 7


@pytest.mark.parametrize(
    "content",
    [
        "temp,time\n150,1\n175,1\n150,2\n175,2\n162.5,1.5\n",
        "run,temp,result\nr1,150,under\nr2,175,ok\nr3,150,good\nr4,175,burnt\n,162.5,best\n",
    ],
)
def test_design_centre_point_is_kept(read_verified, content):
    assert len(read_verified(content).frame) == 5


def test_summary_followed_by_data_is_kept_and_reported(read_verified):
    table = read_verified(GRADES + "Average,6.5,70.1\nLatecomer,5,61\n")
    assert len(table.frame) == 32
    assert 'row 32 as data, though it is called "Average"' in table.notes[0]


@pytest.mark.parametrize(
    "header",
    [
        "Name,Before,,After,,Passed\n,Score,Time,Score,Time,\n",
        ",Before,,After,,\nName,Score,Time,Score,Time,Passed\n",
        "Trial\n,Before,Before,After,After,\nName,Score,Time,Score,Time,Passed\n",
    ],
)
def test_group_header_is_joined_to_repeated_names(read_verified, header):
    rows = "".join(
        f"S{n},{n},{n % 5},{n * 2},{n % 7},{'yes' if n % 2 else 'no'}\n" for n in range(9)
    )
    clean = "Name,Before Score,Before Time,After Score,After Time,Passed\n"
    pd.testing.assert_frame_equal(
        read_verified(header + rows).frame, read_verified(clean + rows).frame
    )


def test_repeated_units_are_not_joined_to_names(read_verified):
    assert list(read_verified(",a,b,c\n,kg,kg,m\n" + "x,1,2,3\ny,4,5,6\n" * 3).frame)[1:] == [
        "a",
        "b",
        "c",
    ]


MARKS = "".join(
    f"S{n},{n * 7 % 97},{n * 11 % 97},{n * 13 % 97},{n * 17 % 97},{'pass' if n % 2 else 'fail'}\n"
    for n in range(1, 30)
)


@pytest.mark.parametrize(
    ("second_header", "names"),
    [
        (",Algebra,Geometry,Reading,Writing,", ["Maths Geometry", "English Reading"]),
        (",2023,2024,2023,2024,", ["Maths 2024", "English 2023"]),
    ],
)
def test_group_header_is_joined_to_unique_or_numeric_names(read_verified, second_header, names):
    frame = read_verified(f"Name,Maths,,English,,Result\n{second_header}\n{MARKS}").frame
    assert (len(frame), list(frame)[2:4], list(frame)[-1]) == (29, names, "Result")


@pytest.mark.parametrize(
    "header", ["name,a,b,c,d,result", ",a,b,c,d,result", "name,a,a,c,d,result"]
)
@pytest.mark.parametrize("first", ["Al,away,ill,away,away,fail", "Al,absent,absent,sick,absent,"])
def test_first_row_with_text_in_numeric_columns_is_data(read_verified, header, first):
    frame = read_verified(f"{header}\n{first}\n{MARKS}").frame
    assert (frame.iloc[0, 0], frame.iloc[0, 1:5].isna().all()) == ("Al", True)
    assert list(frame)[-3:] == ["c", "d", "result"]


def test_only_first_unnamed_column_is_id(read_verified):
    roles = read_verified(",a,,c,d,result\n" + MARKS.replace("S", "")).roles
    assert (roles["(unnamed 1)"], roles["(unnamed 3)"]) == ("ID", "number")


@pytest.mark.parametrize(
    ("footer", "kept_count"),
    [
        ("Min,3,40\nMax,9,97\nAverage,6,70\n", 0),
        ("Max,9,97\nMin,3,40\n", 0),
        ("Min,5,60\nMax,6,50\n", 2),
        ("average,4,50\nS31,5,60\nAverage,6,50\n", 3),
    ],
)
def test_min_and_max_rows_are_skipped_only_if_values_match(read_verified, footer, kept_count):
    assert read_verified(GRADES).frame["Final"].agg(["min", "max"]).tolist() == [40, 97]
    assert len(read_verified(GRADES + footer).frame) == 30 + kept_count


def test_header_may_contain_missing_value_word(read_verified):
    content = f"Pupil,Days,,Marks,,\nname,present,absent,quiz,exam,result\n{MARKS}"
    assert list(read_verified(content).frame)[:3] == ["name", "present", "absent"]


def test_survey_export_header_rows_are_joined(read_verified):
    table = read_verified(
        (Path(__file__).parents[1] / "samples/layouts/survey_two_headers.csv").read_bytes()
    )
    assert len(table.frame) == 60
    assert list(table.frame)[2:7] == [
        *(f"Which do you own? Select all. {option}" for option in ("Bike", "Car", "Scooter")),
        *(f"Rank the seasons. {season}" for season in ("Summer", "Winter")),
    ]
    assert table.roles["RespondentID"] == "ID"


def test_single_choice_survey_second_header_row_is_skipped(read_verified):
    rows = "".join(f"{4100 + 7 * n},{'Yes' if n % 2 else 'No'},r{n % 3}\n" for n in range(30))
    frame = read_verified(f"RespondentID,Cycles?,Region\n,Response,Response\n{rows}").frame
    assert (len(frame), list(frame)) == (30, ["RespondentID", "Cycles?", "Region"])


def test_id_column_with_missing_value_stays_id(read_verified):
    rows = "".join(f"{4100 + 7 * n if n != 5 else ''},{n % 3}\n" for n in range(30))
    assert read_verified(f"RespondentID,score\n{rows}").roles["RespondentID"] == "ID"


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(("first", "last"), [(2, 3), (3, 900), (1000, 16_000), (19_990, 20_001)])
def test_stray_quote_pair_error_names_both_lines(separator, first, last):
    rows = [["n", "size", "kind"], *([str(n), f"s{n % 9}", "ab"[n % 2]] for n in range(20_000))]
    rows[first - 1][1], rows[last - 1][1] = '"big', '15"'
    content = "".join(separator.join(row) + "\r\n" for row in rows).encode()
    with pytest.raises(InputError, match=f"on line {first} and line {last} merge"):
        read_table(content)


def test_stray_quote_error_names_line_despite_later_quoted_cell():
    content = HEADER + BODY + '"Bonn,2,3.5,no\n' + BODY * 5000 + '"Ulm",1,2,no\n'
    with pytest.raises(InputError, match=r"quotation mark.* line 6 "):
        read_table(content.encode())


@pytest.mark.parametrize(
    "cell", ["12 Main St\nSpringfield, IL", "Dear Ann,\nthanks,\nBob", "a\nb,c", "line\n" * 40_000]
)
def test_multi_line_cells_with_separators_are_not_merged_rows(read_verified, cell):
    frame = read_verified(f'n,text\n1,plain\n2,"{cell}"\n3,plain\n').frame
    assert frame["text"].tolist() == ["plain", cell.strip(), "plain"]


def test_multi_line_addresses_are_read_in_text_only_table(read_verified):
    frame = read_verified(
        "name,address\n" + 'Ann,"1 Elm St\nUlm, DE"\nBo,"2 Oak St\nPau, FR"\n'
    ).frame
    assert frame["name"].tolist() == ["Ann", "Bo"]


@pytest.mark.parametrize("cell", ["ACGT" * 100_000, "two words " * 40_000 + "end"], ids=len)
def test_long_unquoted_cell_is_read(read_verified, cell):
    assert read_verified(insert_line(f"{cell},2,3.5,no\n")).frame["city"][2] == cell


@pytest.mark.parametrize(
    "text",
    [
        "Lecture notes\n\nTrees split the data. They are simple.\nForests average many trees.\n",
        "Dear Ann, thanks.\nI looked, and it is fine.\nStill, one is odd, I think.\nBest, Bob\n",
        "My essay.\nIt has lines, some with commas, some without.\nIt ends, friend.\nBye.\n",
        "We asked 1,200 people.  Most agreed; some, however, did not.",
    ],
)
def test_prose_is_rejected_without_advice_on_separators(text):
    with pytest.raises(InputError, match="sentences, not a table") as raised:
        read_table(text.encode())
    assert "separator" not in str(raised.value)


@pytest.mark.parametrize("separator", [",", ", ", "\t"])
def test_table_of_sentences_is_not_prose(read_verified, separator):
    rows = [("mood", "review"), ("good", "I liked it a lot."), ("bad", "It broke in a day.")]
    assert read_verified("".join(separator.join(row) + "\n" for row in rows)).frame.shape == (2, 2)
