"""File formats, encodings, separators and compression."""

import bz2
import datetime
import decimal
import gzip
import io
import lzma
import os
import random
import re
import subprocess
import sys
import zipfile
import zoneinfo

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.file_format import FileFormat
from fitstudy.tables.readers import decompression, open_table
from fitstudy.tables.readers.delimited import DelimitedReader
from fitstudy.tables.readers.row_reader import RowReader
from fitstudy.tables.table_files import list_table_files

CLEAN = "x,city,y\n1.5,Bern,10\n,Rome,20\n-0.25,Bern,30\n4,Rome,40.5\n"
EXPECTED = {"x": [1.5, None, -0.25, 4], "city": ["Bern", "Rome"] * 2, "y": [10, 20, 30, 40.5]}
HEADER, *LINES = CLEAN.splitlines()
SPACED = CLEAN.replace("\n,", "\nNA,").replace(",", "   ")

TEXT_VARIANTS = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": SPACED,
    "spaces and decimal commas": SPACED.replace(".", ","),
    "numpy header": f"# {SPACED}",
    "stray spaces": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",Bern,", ', "Bern" ,'),
    "byte-order mark": f"\ufeff{CLEAN}",
    "utf-16": CLEAN.encode("utf-16"),
    "title": f"Sales of the year\n\n{CLEAN}",
    "padded title": f"Sales,,\nExported,2024,\n,,\n{CLEAN}",
    "separator hint": f"sep=,\n{CLEAN}",
    "empty rows": CLEAN.replace("\n-", "\n\n,,\n-") + ",,\n\n",
    "comments": CLEAN.replace("\n-", "\n# checked\n-"),
    "padded comments": CLEAN.replace("\n-", "\n# checked,,\n-"),
    "repeated header": CLEAN.replace("\n-", f"\n{HEADER}\n-"),
    "units": CLEAN.replace(HEADER, f"{HEADER}\nm,,kg"),
    "footer": f"{CLEAN}\nSource: the archive,,\n",
    "totals": f"{CLEAN}Total,,100.5\n",
    "separators at the end": CLEAN.replace("\n", ",\n"),
    "unnamed index": f",{HEADER}\n" + "".join(f"{n},{line}\n" for n, line in enumerate(LINES)),
    "R row names": f"{HEADER}\n" + "".join(f'"{n}",{line}\n' for n, line in enumerate(LINES, 1)),
    "missing marker": CLEAN.replace("\n,", "\n***,"),
}


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_text_variants_give_the_same_table(read, variant):
    result = read(TEXT_VARIANTS[variant])
    assert result.to_dict() == EXPECTED
    assert result.report.counts.read == 4


def pack_zip(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", content)
    return buffer.getvalue()


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": pack_zip,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_file_is_read_unless_truncated(read, suffix):
    content = COMPRESSORS[suffix](CLEAN.encode())
    assert read(content, file=f"t.csv.{suffix}").to_dict() == EXPECTED
    with pytest.raises(StudyError, match=f"t.csv.{suffix} cannot be read"):
        read(content[:-9], file=f"t.csv.{suffix}")


@pytest.mark.parametrize(
    ("encoding", "name", "labels"),
    [
        ("gbk", "城市", ["上海", "北京"]),
        ("cp932", "地域", ["東部", "西部"]),
        ("big5", "地區", ["中部", "北部"]),
        ("cp949", "도시", ["부산", "서울"]),
        ("cp1252", "âge", ["Café", "Crème"]),
        ("cp1252", "año", ["más", "sí"]),
        ("cp1252", "µg", ["Flabébé", "Pokémon"]),
        ("cp1252", "price", ["€", "€€"]),
        ("utf-16", "城市", ["上海", "北京"]),
        ("utf-8", "Größe", ["São Paulo", "Zürich"]),
        ("cp1252", "Größe", ["São Paulo", "Zürich"]),
    ],
)
def test_encoding_is_detected(read, encoding, name, labels):
    text = f"{name},y\n" + "".join(f"{labels[n % 2]},{n}\n" for n in range(20))
    assert read(text.encode(encoding)).to_dict()[name] == labels * 10


def test_encoding_option_overrides_detection(read):
    content = "город,y\nМосква,1\nКиев,2\n".encode("koi8-r")
    assert read(content, data={"encoding": "koi8-r"}).to_dict()["город"] == ["Москва", "Киев"]
    with pytest.raises(StudyError, match=r"not valid utf-8 text. Set data.encoding"):
        read(content, data={"encoding": "utf-8"})


def test_parquet_gives_the_same_result(read, tmp_path):
    columns = {
        **EXPECTED,
        "city": pa.array(EXPECTED["city"]).dictionary_encode(),
        "tags": [[1]] * 4,
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet", row_group_size=3)
    assert read(tmp_path / "t.parquet").to_dict() == EXPECTED


def test_parquet_booleans_dates_and_numbered_classes(read, tmp_path):
    days = [datetime.date(1970, 1, 3), None]
    pq.write_table(pa.table({"b": [True, None], "d": days, "y": [2.0, 10.0]}), tmp_path / "t.pq")
    cells = read(tmp_path / "t.pq", kind="lda", features=["b", "d"]).to_dict()
    assert cells == {"b": ["true", None], "d": [2, None], "y": ["2", "10"]}


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("sales")
    sheet["B3"], sheet["K7"] = "Sales of the year", "a remark at the side"
    for line, row in enumerate([EXPECTED, *zip(*EXPECTED.values(), strict=True)], start=5):
        for column, value in enumerate(row, start=2):
            sheet.cell(line, column, value)
    costs = book.create_sheet("costs")
    for row in ([], [], ["x", "y"], [1, 2], [2, 3], [3, "#DIV/0!"]):
        costs.append(row)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def test_first_sheet_with_a_table_is_read(read, workbook):
    result = read(workbook, features=["x", "city"])
    assert result.to_dict() == EXPECTED
    assert "'sales' was read" in result.report.notes[0]


def test_merged_cell_fills_all_its_rows(read, tmp_path):
    book = openpyxl.Workbook()
    for row in ([], [None, "site", "y"], [None, "a", 1], [None, None, 2], [None, "b", 3]):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx").to_dict()["site"] == ["a", "a", "b"]


def test_sheet_option_selects_sheet_and_errors_name_the_line(read, workbook):
    with pytest.raises(StudyError, match=r"row 3 \(line 6\), column 'y': '#DIV/0!'"):
        read(workbook, data={"sheet": "costs"})
    with pytest.raises(StudyError, match="Did you mean 'costs'"):
        read(workbook, data={"sheet": "cost"})


@pytest.mark.parametrize("file", ["t.xlsx", "t.parquet", "t.csv"])
def test_random_bytes_raise_an_error_with_the_path(read, file):
    with pytest.raises(StudyError, match=file):
        read(random.Random(0).randbytes(500), file=file)


@pytest.mark.parametrize("seed", range(25))
def test_arrow_and_the_row_reader_agree(read, monkeypatch, seed):
    choose = random.Random(seed).choice
    numbers, labels = ["1", " 2.5", "-3e2", "", "NA", '"4"', "+.5"], ["a", '"b,c"', " A", "", "NA"]
    lines = [
        f"{choose(numbers)},{choose(labels)},{row}{choose(['', chr(10)])}" for row in range(30)
    ]
    text = choose(["", "A title\n\n", "\n\n"]) + "\n".join(["x,c,y", *lines])
    with monkeypatch.context() as patch:
        patch.delattr(RowReader, "_read_body")
        arrow_result = read(text).to_dict()
    monkeypatch.setattr(DelimitedReader, "_try_read_with_arrow", lambda *_: None)
    assert read(text).to_dict() == arrow_result


@pytest.mark.parametrize(
    ("file", "names", "first_label"),
    [
        ("sjis.csv", ["地域", "気温", "売上"], "東部"),
        ("big5.csv", ["地區", "溫度", "產量"], "北部"),
    ],
)
def test_japanese_and_traditional_chinese_are_decoded(
    read_raw, fault_inputs, file, names, first_label
):
    columns = read_raw(fault_inputs / file)
    assert list(columns) == names
    assert columns[names[0]][0] == first_label


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "город,y\nМосква,1\nОмск,2\n"),
        ("cp1253", "νομός,y\nΑθήνα,1\nΠάτρα,2\n"),
        *(
            (encoding, "x,y\n" + f"{first},1.25\n{second},2.5\n" * 20)
            for encoding in ("gbk", "big5", "shift_jis", "cp949")
            for first, second in ("男女", "是否", "甲乙")
        ),
    ],
)
def test_undetectable_encoding_raises_instead_of_garbling(read_raw, encoding, text):
    with pytest.raises(StudyError, match=r"data.encoding \(--encoding\)"):
        read_raw(text.encode(encoding))


@pytest.mark.parametrize("label", ["°C", "µg", "m²", "£k", "é", "——", "«oui»", "it’s", "Sí"])
def test_short_western_labels_are_read_as_cp1252(read_raw, label):
    assert read_raw(("x,y\n" + f"{label},1.25\n" * 40).encode("cp1252"))["x"] == [label] * 40


def get_file_format(path):
    with open_table(str(path), DataOptions(path=str(path))) as reader:
        return reader.file_format


def test_new_file_has_the_training_encoding_or_unicode(read_raw, fault_inputs):
    training_format = get_file_format(fault_inputs / "gbk.csv")
    assert training_format == FileFormat("gb18030", ",", ".")
    text = (fault_inputs / "gbk_new.csv").read_text("gbk")
    for encoding in ("gbk", "utf-8", "utf-8-sig", "utf-16"):
        columns = read_raw(text.encode(encoding), training_format=training_format)
        assert columns["sex"][:2] == ["男", "女"]


@pytest.mark.parametrize(
    "encoding", ["koi8-r", "cp1251", "shift_jis", "iso2022_jp", "euc_jis_2004"]
)
def test_stated_training_encoding_is_a_candidate(read_raw, encoding):
    content = "city\nОмск\n".encode(encoding)
    for copy in (content, content.decode(encoding).encode()):
        training_format = FileFormat(DataOptions(path="t", encoding=encoding).encoding, ",")
        assert read_raw(copy, None, training_format, encoding=encoding) == {"city": ["Омск"]}


def test_legacy_encoding_after_unicode_training_raises(read_raw):
    with pytest.raises(StudyError, match="--encoding"):
        read_raw("city\nZürich\n".encode("cp1252"), training_format=FileFormat("utf-8", ","))


@pytest.mark.parametrize(
    ("text", "separator", "expected"),
    [
        ("x\n52,5\n3,25\n", ";", {"x": ["52,5", "3,25"]}),
        ("living area\n52\n", ",", {"living area": ["52"]}),
        ("home city\nNew York\n", ",", {"home city": ["New York"]}),
        ("a|b;c\n1|2;3\n", "|", {"a": ["1"], "b;c": ["2;3"]}),
        ("a:b\n1:2\n", ":", {"a": ["1"], "b": ["2"]}),
        ("a,b\n1,2\n", ";", {"a": ["1"], "b": ["2"]}),
        ("a b\n1 2\n", ",", {"a": ["1"], "b": ["2"]}),
    ],
)
def test_training_separator_settles_ties(read_raw, text, separator, expected):
    assert read_raw(text, training_format=FileFormat("utf-8", separator)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a\tb\n52.000\t3\n", ","), ("a\n52.000\n", ","), ("a,b\n52.000,3.5\n", ".")],
)
def test_training_decimal_applies_unless_the_file_shows_the_other(
    fault_inputs, tmp_path, text, expected
):
    path = tmp_path / "new.txt"
    path.write_text(text)
    training_format = get_file_format(fault_inputs / "german.tsv")
    with open_table(str(path), DataOptions(path=str(path)), training_format) as reader:
        assert reader.number_format == (expected, True)


@pytest.mark.parametrize("mark", [".", ","])
def test_ambiguous_number_with_another_separator_raises(read_raw, mark):
    text, training_format = "a,b\n52.000,3\n", FileFormat("utf-8", "\t", mark)
    with pytest.raises(StudyError, match=r"line 2, column 'a'.*'52.000'.*--decimal"):
        read_raw(text, training_format=training_format)
    assert read_raw(text, ["b"], training_format) == {"b": ["3"]}
    assert read_raw(text, ["a"], training_format, decimal=".") == {"a": ["52.000"]}


def test_binary_parquet_column_is_an_error_only_if_it_is_read(read, fault_inputs):
    result = read(fault_inputs / "bin.parquet")
    assert result.report.features == ("x",)
    assert any("'c'" in note and "binary data" in note for note in result.report.notes)
    with pytest.raises(StudyError, match="'c' cannot be read, because it holds binary data"):
        read(fault_inputs / "bin.parquet", features=["c"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ],
)
def test_parquet_text_is_read_in_every_encoding(read_raw, tmp_path, options):
    table = pa.table({"bytes": ["é".encode(), None], "text": [None, "a"]})
    pq.write_table(table, tmp_path / "t.parquet", **options)
    assert read_raw(tmp_path / "t.parquet") == {"bytes": ["é", None], "text": [None, "a"]}


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array(["a", None], pa.large_string()), ["a", None]),
        (pa.array(["a", None], pa.string_view()), ["a", None]),
        (pa.array([b"a", None], pa.binary_view()), ["a", None]),
        (pa.array([b"ab", None], pa.binary(2)), ["ab", None]),
        (pa.array([7, None]).dictionary_encode(), ["7", None]),
        (pa.array([decimal.Decimal("1.50"), None]), ["1.50", None]),
        (pa.array([0.5, None], pa.float16()), ["0.5", None]),
        (pa.array([datetime.date(2024, 1, 31)], pa.date64()), ["2024-01-31"]),
        (pa.array([None], pa.duration("s")), [None]),
        (pa.nulls(1), [None]),
        (pa.array([], pa.string()), []),
    ],
)
def test_parquet_scalar_types_become_text(read_raw, tmp_path, column, expected):
    pq.write_table(pa.table({"a.b": column}), tmp_path / "t.parquet")
    assert read_raw(tmp_path / "t.parquet") == {"a.b": expected}


def test_parquet_temporal_types_become_iso_text(read_raw, tmp_path):
    summer = datetime.datetime(2024, 7, 1, 8, 30, tzinfo=zoneinfo.ZoneInfo("Europe/Berlin"))
    values = {
        "zoned": summer,
        "utc": summer.astimezone(datetime.UTC),
        "naive": summer.replace(tzinfo=None),
        "date": summer.date(),
        "time": summer.time(),
    }
    columns = {name: [value, None] for name, value in values.items()}
    columns["long"] = [datetime.timedelta(hours=36, minutes=15), None]
    columns["negative"] = pa.array([None, -1500], pa.duration("ms"))
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    texts = read_raw(tmp_path / "t.parquet")
    for name, value in values.items():
        assert type(value).fromisoformat(texts[name][0]) == value
        assert texts[name][1] is None
    assert texts["zoned"][0].endswith("+02:00")
    assert (texts["long"], texts["negative"]) == (["36:15:00", None], [None, "-00:00:01.500000"])


def test_zoned_parquet_timestamps_keep_their_local_time(read_raw, fault_inputs):
    assert (
        read_raw(fault_inputs / "ts_berlin.parquet")["c"][0] == "2024-01-01 00:00:00.000000+01:00"
    )


def test_partition_keys_become_columns(read_raw, tmp_path):
    table = pa.table({"y": [1, 2, 3], "site": ["a/b", None, "a/b"], "code": ["01", "02", "1"]})
    pq.write_to_dataset(table, tmp_path / "t", partition_cols=["site", "code"])
    (tmp_path / "t" / "_SUCCESS").touch()
    (tmp_path / "t" / ".part.crc").touch()
    files = list_table_files(tmp_path / "t")
    assert len(files) == 3
    assert files == sorted(files)
    rows = set(zip(*read_raw(tmp_path / "t", ["y", "site", "code"]).values(), strict=True))
    assert rows == {("1", "a/b", "01"), ("2", None, "02"), ("3", "a/b", "1")}


def test_partitions_may_differ_in_columns_and_numeric_types(read_raw, tmp_path):
    pq.write_table(pa.table({"x": [1], "c": pa.nulls(1)}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"c": ["u"], "x": [2.5], "z": [3]}), tmp_path / "b.parquet")
    assert read_raw(tmp_path) == {"x": ["1", "2.5"], "c": [None, "u"], "z": [None, "3"]}


def test_invalid_parquet_directory_raises(read_raw, tmp_path):
    with pytest.raises(StudyError, match="the directory has no data files"):
        read_raw(tmp_path)
    pq.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"x": ["u"]}), tmp_path / "b.parquet")
    with pytest.raises(StudyError, match="incompatible columns"):
        read_raw(tmp_path)
    (tmp_path / "notes.txt").write_text("This is not a table.")
    with pytest.raises(StudyError, match=r"notes.txt is not a Parquet file"):
        read_raw(tmp_path)


def test_workbook_temporal_cells_become_iso_text(read_raw, write_workbook, fault_inputs):
    assert read_raw(fault_inputs / "time.xlsx")["c"][:3] == ["00:00:00", "01:01:00", "02:02:00"]
    row = [datetime.datetime(2024, 1, 31, 8, 30), datetime.timedelta(hours=36, minutes=15), 1]
    columns = read_raw(write_workbook([["start", "length", "y"], row]))
    assert columns == {"start": ["2024-01-31 08:30:00"], "length": ["36:15:00"], "y": ["1"]}


@pytest.mark.parametrize("texts", [["1.234,5", "2.000,0"], ["1,234.5", "2,000"]])
def test_workbook_numbers_stored_as_text_show_their_decimal_mark(read, write_workbook, texts):
    path = write_workbook([["x", "y"], *zip([0.125, 1.234], texts, strict=True)])
    assert read(path).to_dict() == {"x": [0.125, 1.234], "y": [1234.5, 2000]}


def test_text_column_with_uncached_formula_is_left_out_unless_listed(read, fault_inputs):
    report = read(fault_inputs / "hidden_sheet.xlsx", kind="lda").report
    assert "plan" not in report.features
    assert any("'plan' is left out: its cell D4 is a formula" in note for note in report.notes)
    with pytest.raises(StudyError, match="cell D4 in column 'plan'"):
        read(fault_inputs / "hidden_sheet.xlsx", kind="lda", features=["plan"])


def test_uncached_formula_is_an_error_only_if_its_column_is_read(read, fault_inputs):
    with pytest.raises(StudyError, match="cell B2 in column 'c': the formula has no cached value"):
        read(fault_inputs / "someformula.xlsx")
    assert len(read(fault_inputs / "someformula.xlsx", features=["x"]).table) == 60


def replace_in_sheet(path, pattern, replacement):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet_name = "xl/worksheets/sheet1.xml"
    members[sheet_name], count = re.subn(pattern, replacement, members[sheet_name])
    assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (b'<c r="B3"><f>A3*2</f><v>4</v></c>', "4"),
        (b'<c r="B3" t="str"><f>""</f><v></v></c>', ""),
        (b'<c r="B3"><f t="shared" si="0"/></c>', None),
        (b'<c r="B3"><f>A3*2</f><v>0</v></c>', None),  # XlsxWriter's placeholder
    ],
)
def test_formula_is_read_as_its_cached_value(read_raw, write_workbook, cell, expected):
    path = write_workbook([["x", "y"], [1, 2], [2, "=A3*2"]])
    replace_in_sheet(path, rb'<c r="B3".*?</c>', cell)
    if expected is None:
        with pytest.raises(StudyError, match="cell B3"):
            read_raw(path)
    else:
        assert read_raw(path)["y"] == ["2", expected]


def test_uncached_formula_in_the_header_is_named(read_raw, write_workbook):
    with pytest.raises(StudyError, match="cell B1 in the header"):
        read_raw(write_workbook([["x", '="y"'], [1, 2]]), ["y"])


@pytest.mark.parametrize("reference", ["A1048576", "XFD1", "XFD3", "XFD1048576", "H4"])
@pytest.mark.parametrize("value", [" ", "note"])
def test_stray_cell_does_not_change_the_table(read_raw, write_workbook, reference, value):
    rows = [["site", "y"], ["a", 0], [None, 1], *(["b", index] for index in range(2, 12))]
    columns = read_raw(write_workbook(rows, merged="A2:A3", **{reference: value}))
    assert columns["site"] == ["a"] * 2 + ["b"] * 10
    assert columns["y"] == [str(index) for index in range(12)]
    assert len(columns) == 2 or (reference, value) == ("XFD1", "note")


def test_lines_keep_their_numbers_in_a_sparse_sheet(read, write_workbook):
    cells = {"AA500": "x", "AB500": "y", "XFD900000": " "}
    for line in range(501, 520):
        cells |= {f"AA{line}": line, f"AB{line}": "oops" if line == 510 else line % 7}
    with pytest.raises(StudyError, match=r"row 10 \(line 510\)"):
        read(write_workbook([], **cells))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_expansion_is_limited_by_size_and_ratio(read_raw, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(decompression, "MAX_EXPANDED_BYTES", 10_000)
    monkeypatch.setattr(decompression, "MAX_CACHED_BYTES", 1_000)
    path, generator = tmp_path / f"t.csv.{suffix}", random.Random(0)
    values = [repr(generator.random()) for _ in range(2_000)]
    path.write_bytes(COMPRESSORS[suffix]("".join(f"{v},1\n" for v in ["x", *values]).encode()))
    assert read_raw(path, header=1)["x"] == values
    path.write_bytes(COMPRESSORS[suffix](b"x,y\n" + b"1,2\n" * 500_000))
    with pytest.raises(StudyError, match=r"to about [12].\d MB or more, and the limit is"):
        read_raw(path)


def test_workbook_expansion_is_limited(read_raw, write_workbook, monkeypatch):
    path = write_workbook([["x", "y"], [1, 2]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", " " * 3_000_000)
    monkeypatch.setattr(decompression, "MAX_EXPANDED_BYTES", 1_000_000)
    with pytest.raises(StudyError, match=r"to about 3.0 MB or more, and the limit is 1.0 MB"):
        read_raw(path)


def read_under_memory_cap(path, cap_bytes=3_000_000_000):
    """Return the row count or the error message, and the peak resident size in megabytes."""
    script = f"""
import pathlib, re, resource
resource.setrlimit(resource.RLIMIT_AS, ({cap_bytes}, {cap_bytes}))
from fitstudy.errors import StudyError
from fitstudy.study.data_options import DataOptions
from fitstudy.tables.readers import open_table
try:
    with open_table({str(path)!r}, DataOptions(path="t")) as reader:
        print(len(next(reader.read_columns([0], ()))))
except StudyError as error:
    print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
    limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    process = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | limits, stdout=subprocess.PIPE, check=True
    )
    output, peak_kilobytes = process.stdout.decode().splitlines()
    return output, int(peak_kilobytes) / 1000


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")


@linux_only
def test_gzip_of_three_gigabytes_is_refused_under_a_memory_cap(tmp_path):
    path = tmp_path / "t.csv.gz"
    path.write_bytes(gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * 2_500_000) * 300)
    message, peak_megabytes = read_under_memory_cap(path)
    assert re.search(r"to about [23].\d GB or more, and the limit is 1.0 GB", message)
    assert peak_megabytes < 500


@linux_only
def test_parquet_with_one_repeated_long_text_is_refused_under_a_memory_cap(tmp_path):
    column = pa.DictionaryArray.from_arrays([0] * 50_000, ["a" * 100_000])
    pq.write_table(pa.table({"x": column}), tmp_path / "t.parquet", store_schema=False)
    message, peak_megabytes = read_under_memory_cap(tmp_path / "t.parquet")
    assert "to about 5.0 GB or more, and the limit is 1.0 GB" in message
    assert peak_megabytes < 500


def test_parquet_with_many_constant_rows_is_refused(read_raw, tmp_path, monkeypatch):
    pq.write_table(pa.table({"x": pa.repeat(1.0, 500_000)}), tmp_path / "t.parquet")
    monkeypatch.setattr(decompression, "MAX_EXPANDED_BYTES", 1_000_000)
    with pytest.raises(StudyError, match=r"to about 4.0 MB or more, and the limit is 1.0 MB"):
        read_raw(tmp_path / "t.parquet")


@linux_only
def test_stray_cell_in_the_last_row_needs_little_memory(fault_inputs):
    row_count, peak_megabytes = read_under_memory_cap(fault_inputs / "stray_bottom.xlsx")
    assert row_count == "50"
    assert peak_megabytes < 400


@pytest.mark.parametrize("error", [MemoryError(), pa.ArrowMemoryError("malloc failed")])
def test_memory_error_is_not_reported_as_damage(fault_inputs, error):
    path = str(fault_inputs / "units.csv")
    with (
        pytest.raises(StudyError, match="does not fit in the available memory"),
        open_table(path, DataOptions(path=path)),
    ):
        raise error
