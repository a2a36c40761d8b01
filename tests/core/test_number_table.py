import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinyard.core.errors import InputError
from twinyard.core.number_table import read_table

CLEAN = "t,x,y\n0.5,1.25,-3\n1.5,2e-3,4\n"


def table(tmp_path, text):
    (path := tmp_path / "log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ", "),
        "# " + CLEAN.replace(",", "  "),
        "Flight 3, 2 May\n,,\n" + CLEAN.replace("\n", ",\n\n") + ",,\n",
        '"t","x","y"\n"0,5","1,25","-3"\n"1,5","0,002","4"',
        CLEAN.replace("y\n", "y\ns,m,m\n"),
        CLEAN.replace("-3", "\N{MINUS SIGN}3"),
        CLEAN.replace(",", ";").replace("1.25", "1,25"),
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text):
    read = table(tmp_path, text)
    assert read.names == ("t", "x", "y")
    assert read.values.tolist() == [[0.5, 1.25, -3], [1.5, 0.002, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "2,3\n", "log.csv:4: has 2 columns"),
        (CLEAN + "2,n/a,1\n", "log.csv:4: column x holds no number, but 'n/a'"),
        (CLEAN + "2,1,\n", "log.csv:4: column y holds no number, but ''"),
        (CLEAN + '2,"1,015",1\n', ":4: 1,015 may be in thousands, .* 0.5 on line 2"),
        ("t;x;y\n0;999,5;0\n1;1.015;0\n", ":3: 1.015 may be in thousands"),
        (CLEAN + "#REF!,1,1\n", "log.csv:4: column t holds no number"),
        (CLEAN + "1,1,1\n", "log.csv:4: the time goes backwards"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("t,x\n", "no rows of numbers"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read = table(tmp_path, text)
        read.columns([1, 2]), read.times_s(0)


@pytest.mark.parametrize(
    ("header", "scale"), [("t", 1), ("t", 1e3), ("t", 1e6), ("t", 1e9), ("time [ms]", 1e3)]
)
def test_times_since_1970_come_in_any_unit(tmp_path, header, scale):
    times = np.array([1.7e9, 1.7e9 + 2])
    text = f"{header},x\n" + "".join(f"{each * scale:.0f},0\n" for each in times)
    assert table(tmp_path, text).times_s(0) == pytest.approx(times, abs=1e-3)


@pytest.mark.parametrize("notes", [("", ""), ("", "a gust"), ("start, 2.5.2024", "")])
def test_a_last_column_of_remarks_keeps_the_header(tmp_path, notes):
    read = table(tmp_path, "t;x;y;note\n0,5;1;2;{}\n1,5;3;4;{}\n".format(*notes))
    assert read.columns([read.index("t"), read.index("y")]).tolist() == [[0.5, 2], [1.5, 4]]


@pytest.mark.parametrize("header", ["time_ms", "Time (ms)", "time ms"])
def test_a_header_gives_the_unit_of_time(tmp_path, header):
    assert table(tmp_path, f"{header},x\n0,1\n250,1\n").times_s(0).tolist() == [0, 0.25]


def test_a_missing_file_is_called_so(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "log.csv")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text('01.,;\t "#e-x\n\r', max_size=40))
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, text):
    try:
        read = table(tmp_path_factory.getbasetemp(), text)
    except InputError as error:
        assert "log.csv" in str(error)
    else:
        assert len(read.values) == len(read.lines) > 0
