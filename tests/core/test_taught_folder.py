import cv2
import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.core.taught import Taught
from twinyard.core.taught_folder import load_taught, save_taught

IMAGE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
TAUGHT = Taught(
    made_on="cell: 3",
    joints_rad={"grasp": np.array([0.1 + 0.2, -1e-9])},
    images={"grasp": IMAGE, "../Odd name": IMAGE[::-1]},
)


def test_a_moved_folder_reads_back_exactly(tmp_path):
    save_taught(TAUGHT, tmp_path / "a")
    back = load_taught((tmp_path / "a").rename(tmp_path / "b"))
    assert back.made_on == "cell: 3"
    assert back.joints_rad["grasp"].tolist() == [0.1 + 0.2, -1e-9]
    assert all(np.array_equal(back.images[name], image) for name, image in TAUGHT.images.items())
    assert np.array_equal(cv2.imread(str(tmp_path / "b" / "grasp.png"))[..., ::-1], IMAGE)
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


def test_nothing_is_overwritten(tmp_path):
    save_taught(TAUGHT, tmp_path)
    with pytest.raises(InputError, match="never overwritten"):
        save_taught(TAUGHT, tmp_path)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [("grasp.png", "", "not a whole image"), ("taught.yaml", "version: 2", "2 is newer")],
)
def test_a_spoilt_folder_is_refused(tmp_path, file, text, message):
    save_taught(TAUGHT, tmp_path)
    (tmp_path / file).write_text(text)
    with pytest.raises(InputError, match=message):
        load_taught(tmp_path)
