"""CSV and JSON as people save them read like clean files, or fail with file, line and cause."""

import bz2
import gzip
from decimal import Decimal

import pytest

from harness.files import parquet

CLEAN = "id,name,price,day\n1,Zoë,1.5,2026-01-31\n2,Bo,20.25,2026-02-01\n"
ROWS = [
    {"id": 1, "name": "Zoë", "price": Decimal("1.5"), "day": "2026-01-31"},
    {"id": 2, "name": "Bo", "price": Decimal("20.25"), "day": "2026-02-01"},
]
JSON = (
    '{"id":1,"name":"Zoë","price":1.5,"day":"2026-01-31"}\n'
    '{"id":2,"name":"Bo","price":20.25,"day":"2026-02-01"}\n'
)


def dates(first, second):
    return CLEAN.replace("2026-01-31", first).replace("2026-02-01", second)


SAVED = {
    "clean.csv": CLEAN,
    "mark.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no_last_newline.csv": CLEAN.rstrip(),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "decimal_commas.csv": CLEAN.replace(",", ";").replace(".", ","),
    "tabs.csv": CLEAN.replace(",", "\t"),
    "excel_hint.csv": "sep=|\n" + CLEAN.replace(",", "|"),
    "spaces.csv": CLEAN.replace(",", " , "),
    "all_quoted.csv": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "trailing_delimiters.csv": CLEAN.replace("\n", ",,\n"),
    "blank_rows.csv": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title.csv": "Sales, by day\n\n" + CLEAN,
    "padded_title.csv": "Sales,,,\n,,,\n" + CLEAN,
    "day_first.csv": dates("31/01/2026", "01/02/2026"),
    "month_first.csv": dates("1/31/2026", "2/1/2026"),
    "dots.csv": dates("31.01.2026", "01.02.2026"),
    "month_names.csv": dates("31-Jan-2026", '"February 1, 2026"'),
    "quoted.tsv": "".join('"' + line.replace(",", '"\t"') + '"\n' for line in CLEAN.split()),
    "two_members.csv.gz": gzip.compress(CLEAN[:25].encode()) + gzip.compress(CLEAN[25:].encode()),
    "two_streams.csv.bz2": bz2.compress(CLEAN[:25].encode()) + bz2.compress(CLEAN[25:].encode()),
    "commas.tsv": CLEAN,
    "misnamed.csv": gzip.compress(CLEAN.encode()),
    "no_extension": CLEAN,
    "mark.jsonl": JSON.encode("utf-8-sig"),
    "utf16.jsonl": JSON.replace("\n", "\r\n\r\n").encode("utf-16"),
    "array.json": "[" + JSON.replace("}\n{", "},{").replace(",", ",\n  ") + "]",
    "escapes.json": JSON.replace("ë", "\\u00eb"),
}


@pytest.fixture
def save(tmp_path):
    def save_one(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save_one


@pytest.mark.parametrize("name", SAVED)
def test_reads_like_a_clean_file(tarn, save, name):
    source = f"file('{save(name, SAVED[name])}')"
    assert tarn.sql(f"FROM {source}") == ROWS
    assert tarn.value(f"SELECT DISTINCT typeof(day) FROM {source}") == "DATE"


def test_what_is_skipped_is_said(tarn, save):
    path = save("a.csv", "Sales,,,\n" + CLEAN + ",,,\n")
    said = tarn.run("sql", "-c", f"FROM file('{path}')").stderr
    assert "a title above its header, which is skipped: 'Sales'" in said
    assert "rows of delimiters alone" in said
    assert len(tarn.sql(f"FROM file('{path}') SETTINGS input_format_skip_blank_rows = 0")) == 3


@pytest.mark.parametrize(
    ("content", "cause", "setting"),
    [
        (
            CLEAN.encode("cp1252"),
            "line 2: it is not text in UTF-8",
            "input_format_encoding = 'windows-1252'",
        ),
        (
            CLEAN.encode("utf-16-le"),
            "line 1: it is not text in UTF-8",
            "input_format_encoding = 'UTF-16LE'",
        ),
        (
            CLEAN.replace(",", ";").replace("1.5", "1,500").replace("20.25", "20,250"),
            "line 2: in the column price, the sign in '1,500' could mark thousands or a fraction",
            "input_format_decimal_separator = ','",
        ),
    ],
    ids=["windows", "utf16", "comma"],
)
def test_an_ambiguous_file_needs_a_setting(tarn, save, content, cause, setting):
    path = save("a.csv", content)
    assert f"{path}, {cause}" in tarn.refusal(f"FROM file('{path}')")
    assert tarn.sql(f"FROM file('{path}') SETTINGS {setting}") == ROWS


def test_a_date_that_could_be_either_way_is_not_guessed(tarn, save):
    path = save("a.csv", "id,day\n1,03/03/2026\n2,01/02/2026\n")
    assert "line 3: in the column day, '01/02/2026' could have" in tarn.refusal(
        f"FROM file('{path}')"
    )
    assert tarn.value(f"SELECT sum(id) FROM file('{path}')") == 3
    query = f"SELECT min(day) FROM file('{path}') SETTINGS date_time_input_format = "
    assert tarn.value(query + "'best_effort'") == "2026-02-01"
    assert tarn.value(query + "'best_effort_us'") == "2026-01-02"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", CLEAN + "3,x\n", "line 4: it has 2 values, but the header has 4"),
        ("a.csv", CLEAN + "3,x,1,2026-01-01,y\n", "line 4: it has 5 values"),
        (
            "a.csv",
            CLEAN + '3,"x\ny",1,\n4,"open,1,\n',
            "line 6: a quote is opened and never closed",
        ),
        ("a.csv", CLEAN + '3,"x"y,1,\n', "follows a closing quote"),
        ("a.jsonl", JSON + '{"id":3,', "line 3: the row ends where a name"),
        ("a.jsonl", JSON + '{"id":3,"id":4}', "line 3: it has the key 'id' twice"),
        ("a.jsonl", JSON + "[1]", "line 3: expected a JSON object"),
        ("a.jsonl", '{"a":' + "[" * 1000, "nested over 100 deep"),
        ("a.json", "[" + JSON, "never closed"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "it is cut short"),
        ("a.csv.zst", CLEAN, "cannot be decompressed"),
        ("a.parquet", CLEAN, "Parquet"),
    ],
    ids=lambda _: "",
)
def test_a_damaged_file_is_named(tarn, save, name, content, cause):
    path = save(name, content)
    said = tarn.refusal(f"FROM file('{path}')")
    assert str(path) in said
    assert cause in said


def test_values_that_a_number_would_change_stay_text(tarn, save):
    path = save("a.csv", f'n,zip,phone,quoted,long,list\n1,00501,+4912,"12",{10**40},"1,2"\n')
    assert tarn.tuples(f"FROM file('{path}')") == [(1, "00501", "+4912", "12", str(10**40), "1,2")]
    path = save("b.jsonl", f'{{"a":{2**64 - 1},"b":NaN,"c":"7"}}\n{{"a":-1,"b":1,"c":8}}\n')
    assert tarn.tuples(f"SELECT a, b::TEXT, c FROM file('{path}')") == [
        (2**64 - 1, "nan", "7"),
        (-1, "1.0", "8"),
    ]


MANY = 30_000  # More rows than are sampled.


@pytest.mark.parametrize("odd", ["n/a", "007", "2026-01-01"])
def test_an_odd_value_after_the_sample_is_an_error(tarn, save, odd):
    path = save("a.csv", "n,s\n" + "1,x\n" * MANY + f"{odd},y\n")
    said = tarn.refusal(f"SELECT sum(n) FROM file('{path}')")
    assert f"{path}, line {MANY + 2}: in the column n, '{odd}' is no value of the type long" in said
    assert (
        tarn.value(f"SELECT max(n) FROM file('{path}', CSV, 'n String, s String') WHERE s = 'y'")
        == odd
    )


def test_a_wider_value_or_a_new_key_after_the_sample_widens_the_columns(tarn, save):
    path = save("a.jsonl", '{"n":1,"u":{"a":1}}\n' * MANY + '{"n":2.5,"u":{"b":2},"late":true}\n')
    assert tarn.value(f"SELECT sum(n) FROM file('{path}')") == MANY + Decimal("2.5")
    tarn.sql(f"CREATE TABLE t AS SELECT * FROM file('{path}')")
    assert tarn.tuples("FROM t WHERE n > 1") == [(Decimal("2.5"), {"a": None, "b": 2}, True)]


def test_rows_that_have_been_given_out_cannot_be_widened(tarn, save):
    path = save("a.jsonl", '{"n":1}\n' * 2_000_000 + '{"n":1,"late":true}\n')
    said = tarn.run("sql", "--format", "csv", "-c", f"FROM file('{path}')", status=1).stderr
    assert "line 2000001: it has the column 'late', which the sample lacks" in said


def test_a_column_with_no_value_in_the_sample_gets_the_type_of_its_later_ones(tarn, save):
    path = save("a.csv", "n,v\n" + "1,\n" * MANY + "2,5\n3,10\n")
    assert tarn.value(f"SELECT max(v) FROM file('{path}')") == 10
    path = save("a.jsonl", '{"s":{"a":null},"l":[]}\n' * MANY + '{"s":{"a":5},"l":[1]}\n')
    assert tarn.tuples(f"SELECT max(s.a), max(l) FROM file('{path}')") == [(5, [1])]


def test_headers_are_not_taken_for_rows_nor_rows_for_headers(tarn, save):
    for n in range(6):
        path = save(f"a/{n}.csv", "id,n\n" + "1,2\n" * (n > 3))
    assert tarn.value(f"SELECT count() FROM file('{path.parent}/*')") == 2
    path = save("a/words.csv", "product,colour\nPen,red\n")
    assert "may be a header or a row" in tarn.refusal(f"SELECT id FROM file('{path.parent}/*')")
    path = save("b.csv", "name,score\nAnn,n/a,\nBo,5,\nCy,6,\n")
    assert tarn.value(f"SELECT min(name) FROM file('{path}', CSVWithNames)") == "Ann"
    path = save("c.csv", "Report\nname;city\nAnn;Paris\n")
    assert tarn.sql(f"FROM file('{path}', CSVWithNames)") == [{"name": "Ann", "city": "Paris"}]
    path = save("d.tsv", 'n\ts\n1\t"two\nlines"\n2\tx\n')
    assert tarn.tuples(f"FROM file('{path}')") == [(1, "two\nlines"), (2, "x")]


def test_a_point_among_semicolons_may_mark_thousands(tarn, save):
    path = save("a.csv", "id;amount\n" + "1;1.234\n" * 150 + "2;2,5\n")
    query = f"SELECT sum(amount) FROM file('{path}')"
    assert "line 2: in the column amount, the sign in '1.234'" in tarn.refusal(query)
    assert tarn.value(f"{query} SETTINGS input_format_decimal_separator = ','") == 185102.5


def test_the_order_of_day_and_month_holds_for_every_block(tarn, save):
    path = save("a.csv", "day\n31/01/2026\n" + "01/02/2026\n" * 900_000)
    assert tarn.value(f"SELECT max(day) FROM file('{path}')") == "2026-02-01"


def test_folders_give_columns_in_any_case_but_only_once(tarn, save):
    path = save("year=2026/a.parquet", parquet({"x": [1]}))
    assert tarn.tuples(f"FROM file('{path}', Parquet, 'x Int64, Year Int64')") == [(1, 2026)]
    path = save("year=2026/year=2027/a.parquet", parquet({"x": [1]}))
    assert "give year two values" in tarn.refusal(f"FROM file('{path}')")
    assert tarn.value(f"SELECT v FROM file('{save('v=1.10/a.csv', '1')}')") == "1.10"


def test_a_structure_changes_no_value_of_a_typed_file(tarn, save):
    path = save("a.parquet", parquet({"huge": [1e300], "fine": [1.005], "n": [100]}))
    for structure in ("huge Float32", "fine Decimal(5, 2)", "n Bool", "fine Int32"):
        assert "cannot read column" in tarn.refusal(f"FROM file('{path}', Parquet, '{structure}')")
    assert tarn.value(f"FROM file('{path}', Parquet, 'fine Decimal(5, 3)')") == Decimal("1.005")


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_files_are_united_by_name(tarn, save, extension):
    def spelled(row):
        if extension == "parquet":
            return parquet({key: [value] for key, value in row.items()})
        if extension == "csv":
            return ",".join(row) + "\n" + ",".join(map(str, row.values()))
        return str(row).replace("'", '"')

    for n in range(20):
        path = save(f"d/{n:02}.{extension}", spelled({"id": n, "v": 1}))
    save(f"d/99.{extension}", spelled({"extra": 7, "V": 0.5, "id": 99}))
    source = f"file('{path.parent}/*')"
    assert tarn.sql(f"FROM {source} ORDER BY id DESC LIMIT 1") == [
        {"id": 99, "v": Decimal("0.5"), "extra": 7}
    ]
    assert tarn.value(f"SELECT sum(extra) FROM {source}") == 7
    assert tarn.value(f"SELECT sum(v) FROM {source}") == Decimal("20.5")
    for query in (
        f"SELECT DISTINCT ON (id) * FROM {source}",
        f"WITH c AS (SELECT 1) FROM {source}",
    ):
        assert "extra" in tarn.sql(query)[0]
    said = tarn.run("sql", "-c", f"SELECT sum(id) FROM {source}").stderr
    assert "has the column 'extra', which the sample lacks" in said
    assert 'column "absent" not found' in tarn.refusal(f"SELECT absent FROM {source}")


def test_typed_files_that_disagree_are_named(tarn, save):
    save("d/1.parquet", parquet({"id": [1], "v": [1]}))
    path = save("d/2.parquet", parquet({"id": [2], "v": ["x"]}))
    source = f"file('{path.parent}/*'"
    assert f"{path}: its column v is string, but long" in tarn.refusal(f"FROM {source})")
    assert tarn.value(f"SELECT sum(id) FROM {source})") == 3
    assert tarn.tuples(f"FROM {source}, Parquet, 'v String')") == [("1",), ("x",)]


def test_a_structure_has_defaults_and_required_columns(tarn, save):
    path = save("a.csv", "n,s\n1,\n,x\n")
    assert tarn.tuples(f"FROM file('{path}', CSV, 'n Int32 DEFAULT -1, s String')") == [
        (1, None),
        (-1, "x"),
    ]
    assert "line 3: in the column n, it has no value" in tarn.refusal(
        f"FROM file('{path}', CSV, 'n Int32 NOT NULL, s String')"
    )
    assert "other than UTC" in tarn.refusal(
        f"FROM file('{path}', CSV, 'n DateTime(''Asia/Seoul'')')"
    )


def test_a_large_file_keeps_its_order_across_blocks(tarn, save):
    count = 400_000
    path = save("a.csv", "n,s\n" + "".join(f'{n},"line\n""{n}"" of 5"\n' for n in range(count)))
    query = f"""SELECT count(*)
                FROM (SELECT *, row_number() OVER () - 1 AS place FROM file('{path}'))
                WHERE n = place AND s = 'line' || chr(10) || '"' || n || '" of 5'"""
    assert tarn.value(query) == count
