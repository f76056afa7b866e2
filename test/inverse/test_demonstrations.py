import pytest

from epuck_rl.errors import InputError
from epuck_rl.inverse.demonstrations import read_csv


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "d.csv").write_bytes(text.encode())
        return read_csv(tmp_path / "d.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "demo,t,x,y,target\na,0,0,0,L\na,1,1.5,2,L\nb,0,0,1,R\nb,1,3,3,R\n",
        "Reaches\r\n\r\nTrial;Time (s);X [m];Y [m];Target\r\na;0;0;0;L\r\n;1;1,5;2;\r\n;;;;\r\n"
        "b;5;0;1;R\r\nB;6;3;3;r\r\n",
        "y,x,z,sample,demo,target\n2,1.5,,1,a,L\n1,0,,0,b,R\n0,0,,0,a,L\n3,3,,1,b,R\n",
        "demo\tx\ty\ttarget\na\t0\t0\tL\nb\t0\t1\tR\na\t1.5\t2\tL\nb\t3\t3\tR",
    ],
)
def test_spreadsheet_forms_give_the_same_demonstrations(read, text):
    found = [(d.name, d.points.tolist(), d.times.tolist(), d.target) for d in read(text)]
    assert found == [("a", [[0, 0], [1.5, 2]], [0, 1], "L"), ("b", [[0, 1], [3, 3]], [0, 1], "R")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("demo,x,y\n1,0,0\n1,1,1\n2,0,0\n", "row 4: demo 2 has too few points"),
        ("demo,x,y\n1,0,0\n1,nan,1\n", "row 3: x is 'nan'"),
        ("demo,x,y,z\n1,0,0,0\n1,1,1,1\n2,0,0\n2,1,1\n", "row 4: .* 2D and 3D"),
        ("demo,x,y\n1,2,2\n1,2,2\n", "demo 1 never moves"),
        ("demo,x,y\n1,0,0\n1,1e300,0\n", "point 2 is NaN or out of range"),
        ("demo,x,y,target\n1,0,0,a\n1,1,1,b\n", "row 3: target is 'b'"),
        ("demo,t,x,y\n1,0,0,0\n1,1,1,1\n1,0,0,0\n1,1,2,2\n", "row 4: time starts again"),
        ("x,y\n0,0\n1,1\n", "no column 'demo'"),
    ],
)
def test_faults_name_the_row_or_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
