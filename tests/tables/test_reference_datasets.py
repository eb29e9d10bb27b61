"""Real files, compared with pandas, which is given the format of each."""

import pandas as pd
import pytest

from fitstudy.errors import StudyError

NG = {"names": ["column1", "column2", "column3"]}
NIST = ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Pontius", "Wampler1", "Wampler5"]
TABLES = [
    ("saved/winequality-red-decimal-comma.csv", "quality", {"sep": ";", "decimal": ","}, []),
    ("saved/Heart.csv", "Age", {"index_col": 0}, []),
    ("saved/titanic-train.csv", "Survived", {}, ["PassengerId", "Name", "Ticket", "Cabin"]),
    ("saved/GLB.Ts+dSST.csv", "J-D", {"skiprows": 1, "na_values": "***"}, []),
    ("esl/prostate.data", "lpsa", {"sep": "\t", "index_col": 0}, []),
    ("esl/SAheart.data", "chd", {}, ["row.names"]),
    ("esl/vowel.train", "y", {}, ["row.names"]),
    ("ng/ex1data1.txt", "column2", {"names": ["column1", "column2"]}, []),
    *((f"ng/{name}.txt", "column3", NG, []) for name in ("ex1data2", "ex2data1", "ex2data2")),
    *((f"nist/{name}.csv", "y", {}, []) for name in NIST),
]


@pytest.mark.parametrize(("file", "target", "pandas_options", "excluded"), TABLES)
def test_every_cell_is_read_without_options(
    read, reference_data, file, target, pandas_options, excluded
):
    frame = pd.read_csv(reference_data / file, **pandas_options)
    frame = frame.drop(columns=excluded).dropna(subset=target)
    expected = frame.astype(object).where(frame.notna(), None).to_dict("list")
    assert read(reference_data / file, target=target).to_dict() == expected


def test_typo_in_the_first_cell_is_reported(read, reference_data):
    with pytest.raises(StudyError, match=r"row 1 \(line 1\), column 'column1': 'I0.051267'"):
        read(reference_data / "saved/ex2data2-typo.txt", target="column3")
