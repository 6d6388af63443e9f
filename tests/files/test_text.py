import numpy as np
import pandas as pd
import pytest

from sbltheory.files import load

TABLE = [[1.5, -2.0], [0.25, 4.0]]


def read(content, name=None, file="table.csv"):
    with open(file, "wb") as stream:
        stream.write(content if isinstance(content, bytes) else content.encode())
    return load(file, name)


@pytest.mark.parametrize(
    "content",
    [
        "1.5,-2\n0.25,4",
        "\ufeff1.5,-2\r\n0.25,4\r\n",
        "1.5,-2\r0.25,4\r",
        "1.5, -2,\n\n,,\n0.25, 4,\n",
        "1.5,\t-2\n0.25,\t4\n",
        "1.5\t−2\t\n0.25\t4\t\n",
        "1,5;-2\n0,25;4\n",
        "sep=;\n1,5;-2\n0,25;4\n",
        "1,5\t-2\n0,25\t4\n",
        '"1,5","-2"\n"0,25","4"\n',
        "   1.5000000e+00  -2.0000000e+00\n   2.5000000e-01   4.0000000e+00\n",
        "# made by a script\n1.5 -2 # first\n% second\n0.25 4\n",
        "Measurements of 2 May,\n,\nleft,right\n1.5,-2\n0.25,4\n",
        "delay (µs),power\n1.5,-2\n0.25,4\n".encode("cp1252"),
        '"","V1","V2"\n"1",1.5,-2\n"2",0.25,4\n',
        '"";"V1";"V2"\n"a";1,5;-2\n"b";0,25;4\n',
        '"V1" "V2"\n"1" 1.5 -2\n"2" 0.25 4\n',
        ",,0,1\na,0,1.5,-2.0\na,1,0.25,4.0\n",
        ",Title\nleft,right\n1.5,-2\n0.25,4\n",
        ",0,1\n0,1.5,-2.0\n1,0.25,4.0\n",
    ],
)
def test_ways_to_save_one_table(content):
    np.testing.assert_array_equal(read(content), TABLE, strict=True)


@pytest.mark.parametrize(
    "content",
    [
        "1+2i,3\n-0.5i,1e-3-4i\n",
        " (1+2j) (3+0j)\n (0-0.5j) (1e-3+-4j)\n",
        "1.0 + 2.0i   3.0 + 0.0i\n0 - 0.5i   1e-3 - 4i\n",
        "1+2i;3\n-0,5i;0,001-4i\n",
    ],
)
def test_complex_text(content):
    np.testing.assert_array_equal(read(content), [[1 + 2j, 3], [-0.5j, 1e-3 - 4j]], strict=True)


@pytest.mark.parametrize(
    "content",
    [
        "delay,power_db\n0,0\n30,-1.5\n",
        "Profile 7\npath,Power (dB),note\nfirst,0,\nsecond,-1.5,weak\n",
        "delay;power_db\nns;dB\n0.5;0\n30;-1,5\n",
        "# delay power_db\n0 0\n30 -1.5\n",
        "power_db\n0\n-1.5\n",
        '"tap, name",power_db\n"a, b",0\n"c",-1.5\n',
    ],
)
def test_named_column(content):
    np.testing.assert_array_equal(read(content, "power_db"), [0, -1.5], strict=True)


def test_vectors_keep_both_axes():
    assert read("1,2,3\n").shape == (1, 3)
    assert read("1\n2\n3\n", file="V.TXT").shape == (3, 1)
    assert read('Title\n""\npower\n1\n2\n').tolist() == [[1], [2]]


def test_non_finite_values_pass_through():
    np.testing.assert_array_equal(read("NaN,-inf\n1,Inf\n"), [[np.nan, -np.inf], [1, np.inf]])


@pytest.mark.parametrize("shape", [(40, 1), (20, 2), (3, 50)])
@pytest.mark.parametrize("unit", [1, 1j])
def test_values_round_trip_exactly(shape, unit):
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-300, 300, shape)
    values = values + unit * rng.normal(size=shape)
    for options in [{}, {"index": False}, {"index": False, "header": False}, {"sep": "\t"}]:
        pd.DataFrame(values).to_csv("pandas.csv", **options)
        np.testing.assert_array_equal(load("pandas.csv"), values, strict=True)
    for delimiter in " ,":
        np.savetxt("numpy.dat", values, delimiter=delimiter)
        np.testing.assert_array_equal(load("numpy.dat"), values, strict=True)


def test_counting_first_row():
    assert read("0,1,2\n1.0,0.5,2.5\n").tolist() == [[1, 0.5, 2.5]]
    assert read("0\n-2.2\n-4\n").tolist() == [[0], [-2.2], [-4]]
    assert read("0.0,1\n1,0\n").tolist() == [[0, 1], [1, 0]]
    assert read("0,1\n5,6\n", "1").tolist() == [6]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("1,2\n3,4\n5\n", None, "line 3 .* has 1 cells"),
        ("1,2\n3,4,5\n6,7\n", None, "line 2 .* has 3 cells"),
        ("1\n2,3\n4,5\n", None, "line 1 .* has 1 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "a", "line 3 .* has 3 cells"),
        ("1,2\n\n3,\n5,6\n", None, "line 3, column 2 is empty"),
        (",2,3\n4,5,6\n", None, "line 1, column 1 is empty"),
        ('""\n1\n2\n', None, "line 1, column 1 is empty"),
        ("oops,2\n3,4\n", None, "line 1, column 1: 'oops'"),
        ("1.O\n2\n3\n", None, "line 1, column 1: '1.O'"),
        ("about 0.5\n2\n3\n", None, "line 1 .*about 0.5"),
        ("x 1 2\n3 4\n5 6\n", None, "line 1 .*x 1 2"),
        ("x,1,\n3,4,5\n5,6,7\n", None, "line 1, column 3 is empty"),
        ("1,2;\n3,4;\n", None, "line 1, column 2: '2;'"),
        ("NA,NA\n3,4\n", None, "line 1, column 1: 'NA'"),
        ("#DIV/0!,2\n3,4\n", None, "line 1, column 1: '#DIV/0!'"),
        ("power\noops\n1\n2\n", "power", "line 2, column 1: 'oops'"),
        ("a,b\n1,2\n3,4;5\n6,7\n", None, "line 3, column 2: '4;5'"),
        ("0,1,2\n3,4,5\n", None, "line 1 .* ambiguous.*pandas"),
        ("0\n-1.0\n-9.0\n", None, "line 1 .* ambiguous.*pandas"),
        ("power\n0,5\n0,25\n", None, "line 2: '0,5' is ambiguous"),
        ("0,5\n0,05\n", None, "line 2: '0,05' is ambiguous"),
        ("1,234\t5\n6\t7\n", None, "line 1: '1,234' is ambiguous"),
        ("1,5;2.400\n3;4\n", None, "line 1: '1,5' has a comma"),
        ("delay,power\n1,2\n", "gain", "no column named 'gain'.*'delay', 'power'"),
        ("a,a\n1,2\n", "a", "several columns"),
        ("1,2\n", "a", "no header"),
        ("a,b\n", None, "no rows"),
        ("\n# nothing\n", None, "no rows"),
        ("1,2\n".encode("utf-16"), None, "not UTF-8"),
        ("# name: a\n# type: sparse matrix\n1 1 5\n", None, "Octave"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", None, "Matrix Market"),
    ],
)
def test_refusals_name_the_cause(content, name, message):
    with pytest.raises(ValueError, match=rf"\Atable.csv: .*{message}.*\Z") as caught:
        read(content, name)
    assert "; " in str(caught.value), "a fix follows the cause"
