import gzip

import pytest

from fitstudy.errors import StudyError

HEADER = "@relation t\n@attribute x {a, b}\n@attribute y numeric\n@data\n"
ALL_TYPES = """\
% A comment
@RELATION\tall types
@ATTRIBUTE\t'home town' {Köln, 'New York', "O'Hare"} % a comment
@attribute grade {1,2,3}
@attribute note string
@attribute iso date
@attribute day DATE "MM/dd/yyyy"
@attribute y integer
@data
Köln,1,'a, b',1970-01-02T12:00:00,01/02/1970,1.5
% A comment
'New York', 3, ?, ?, 02/01/1970, 2
"O'Hare",?,c,1970-01-01T00:00:00,?,3
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.arff", ALL_TYPES.encode()),
        ("t.ARFF", ALL_TYPES.replace("\n", "\r\n").encode("utf-8-sig")),
        ("t.arff.gz", gzip.compress(ALL_TYPES.encode("cp1252"))),
    ],
    ids=["plain", "windows", "compressed"],
)
def test_every_attribute_type_is_read(read, name, content):
    expected = {
        "home town": ["Köln", "New York", "O'Hare"],
        "grade": ["1", "3", None],
        "note": ["a, b", None, "c"],
        "iso": [1.5, None, 0],
        "day": [1, 31, None],
        "y": [1.5, 2, 3],
    }
    assert read(content, file=name, features=list(expected)[:-1]).to_dict() == expected


def test_sparse_rows_default_to_zero_and_the_first_level(read):
    dataset = read(HEADER + "{1 4}\n{0 b}\n{}\n", file="t.arff")
    assert dataset.to_dict() == {"x": ["a", "b", "a"], "y": [4, 0, 0]}


def test_nominal_target_of_a_regression_is_numeric(read):
    content = HEADER.replace("numeric", "{1, 2}") + "a,1\nb,2\n"
    assert read(content, file="t.arff").to_dict()["y"] == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "a,1\nb\n", "line 6: the number of values"),
        (HEADER + "a,1,2\n", "line 5: the number of values"),
        (HEADER + "c,1\n", "line 5: a value is not among"),
        (HEADER + "a,5%\n", "line 5: a numeric attribute"),
        (HEADER + "'a,1\n", "line 5: this is not valid ARFF"),
        (HEADER.replace("a, b}", ",".join(map(str, range(99)))), "line 2: expected a name"),
        (HEADER.replace("numeric", "relational"), "line 3: expected a name"),
        (HEADER.replace("y num", "x num"), "line 3: the attribute's name is repeated"),
        (HEADER, "no row follows"),
        ("x,y\n1,2\n", "line 2: this is not valid ARFF"),
    ],
)
def test_invalid_file_gives_the_line(read, content, message):
    with pytest.raises(StudyError, match=rf"^t\.arff.*{message}"):
        read(content, file="t.arff")
