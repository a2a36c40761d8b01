import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.perception.pose_table import read_poses

QUATERNION = [0.1, 0.5, 0.7, 0.5]
W_FIRST = "10.25,1,2,3,0.5,0.1,0.5,0.7"


def read(tmp_path, header, row, **options):
    (path := tmp_path / "poses.csv").write_text(f"{header}\n{row}\n")
    return read_poses(path, **options)


@pytest.mark.parametrize("fixed_order", [False, True])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("t,x,y,z,qw,qx,qy,qz", W_FIRST),
        ("t,x,y,z,qw,qx,qy,qz,note", W_FIRST + ","),
        ("# Columns: t x y z qw qx qy qz", W_FIRST),
        ("# time [s] x [m] y [m] z [m] qw qx qy qz", W_FIRST.replace(",", " ")),
        ("t,x (cm),y_mm,z [metres],qx,qy,qz,qw", "10.25,100,2000,3,0.1,0.5,0.7,0.5"),
        ("stamp.sec,stamp.nanosec,x,y,z,qx,qy,qz,qw", "10,250000000,1,2,3,0.1,0.5,0.7,0.5"),
        ("# the hand as it was logged on Monday", "10.25,1,2,3,0.1,0.5,0.7,0.5"),
    ],
)
def test_what_a_header_says_is_never_ignored(tmp_path, header, row, fixed_order):
    found = read(tmp_path, header, row, fixed_order=fixed_order)
    assert np.column_stack(found)[0] == pytest.approx([10.25, 1, 2, 3, *QUATERNION])


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("t,x (in),y,z,qw,qx,qy,qz", r"column x \(in\) should be in m, cm, mm"),
        ("t,east,north,up,qw,qx,qy,qz", "its header names no x, y, z"),
    ],
)
def test_a_header_that_cannot_be_followed_is_refused(tmp_path, header, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, header, W_FIRST, fixed_order=True)


def test_other_names_are_taken_only_where_the_format_fixes_the_order(tmp_path):
    header, row = "t,east,north,up,qx,qy,qz,qw", "0,1,2,3,0.1,0.5,0.7,0.5"
    assert read(tmp_path, header, row, fixed_order=True)[1].tolist() == [[1, 2, 3]]
    with pytest.raises(InputError, match="names no x, y, z"):
        read(tmp_path, header, row)
