import csv

import pytest

from epuck_rl.errors import InputError
from epuck_rl.tables import read_table, write_table


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_table(tmp_path / "t.csv", ("name", "x"), ("due_time",), {"label": "name"})

    return read


@pytest.mark.parametrize(
    "text",
    [
        "name,x\na,1.5\nb,-1234\n",
        "\ufeffName;X (m)\r\na;1,5\r\nb;-1.234\r\n",
        "sep=;\nname;x\na;1,500\nb;-1234",
        'My table\n\nlabel, other, x\na, ?, "1,5"\n,,\n\nb, ?, \N{MINUS SIGN}1 234\n',
        'x,name,\n# remark, with, commas, in it\n1.5,a,\n---,---\nx,name,\n"-1,234.0",b,\n',
        "name\tx\ra\t15e-1\rb\t-1234\r",
    ],
)
def test_spreadsheet_forms_read_alike(read, text):
    table = read(text)
    assert table.text("name") == ["a", "b"]
    assert table.numbers("x").tolist() == [1.5, -1234]
    assert "due_time" not in table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nname,x\na,1\n\nb,NaN\n", "row 6: x is 'NaN'"),
        ("name,x\na,1\nb\n", "row 3: x is empty"),
        ("name,x\na,1,5\n", "row 2: more cells"),
        ('name,x\na,"1,234"\n', "row 2: .* decimals or thousands"),
        ("name;x\na;1,5\nb;2.5\n", "row 3: x is '2.5'"),
        ("name,y\na,1\n", "no column 'x'"),
        ("name,x,X\na,1,2\n", "more than one column is 'x'"),
        ("name,x\n", "no rows"),
        ("", "no column 'name'"),
    ],
)
def test_faults_name_the_row_or_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers("x")


def test_a_label_that_begins_with_a_hash_is_data(read):
    assert read("name,x,Due Time\n#1,2,3\n").columns == {
        "name": ["#1"],
        "x": ["2"],
        "due_time": ["3"],
    }


def test_written_text_is_no_formula_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ["=a", "b"], [["@SUM(1)", -1.5], [" -2+3", "-4"], ["a,\nb", 0]])
    with (tmp_path / "t.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["'=a", "b"], ["'@SUM(1)", "-1.5"], ["' -2+3", "-4"], ["a,\nb", "0"]]


def test_labels_are_the_same_however_they_were_saved(read):
    table = read("name;x\n7.0;1\n7,00;1\n7.10;1\ne\N{COMBINING ACUTE ACCENT};1\n```\n")
    assert table.labels("name") == ["7", "7", "7.10", "\xe9"]
