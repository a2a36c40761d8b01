import json

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

from twinyard.core.errors import InputError
from twinyard.perception.dataset import read_boxed_dataset, read_dataset
from twinyard.scenarios.photographs import import_dataset


def labelled(root, names=("a.png", "b.png"), at="images", file="labels.json"):
    """Two photographs, of which the first has a box; and a function that saves their labels."""
    (root / at).mkdir(parents=True)
    for shade, name in enumerate(("a.png", "b.png")):
        cv2.imwrite(str(root / at / name), np.full((40, 60, 3), shade, np.uint8))
    coco = {
        "info": {"year": "", "description": None},
        "images": [
            {"id": index, "file_name": name, "width": 60, "height": 40}
            for index, name in enumerate(names)
        ],
        "categories": [{"id": 0, "name": "Cross", "supercategory": "none"}],
        "annotations": [{"image_id": 0, "category_id": 0, "bbox": [10, 5, 20, 30]}],
    }

    def save():
        (root / file).parent.mkdir(exist_ok=True)
        (root / file).write_text(json.dumps(coco, indent=1), "utf-8-sig", newline="\r\n")
        return root / file

    return coco, save


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"at": "images/default", "file": "annotations/instances_default.json"},
        {"names": ("C:\\Users\\me\\images\\A.PNG", "../../images/b.png")},
    ],
)
def test_the_layouts_of_labelling_tools_give_the_same_data_set(layout, tmp_path):
    _, save = labelled(tmp_path / "given", **layout)
    counts = import_dataset(save(), tmp_path / "out")
    assert counts == {"images": 2, "images_without_labels": 1, "labels": {"Cross": 1}}
    first, second = read_boxed_dataset(tmp_path / "out", "cross")
    assert (first.boxes_px.tolist(), len(second.boxes_px)) == ([[9.5, 4.5, 29.5, 34.5]], 0)
    assert (first.read().max(), second.read().max()) == (0, 1)
    assert COCO(tmp_path / "out" / "annotations.json").anns[1]["bbox"] == [10, 5, 20, 30]


def test_keypoints_come_through_and_a_category_can_be_renamed(tmp_path):
    coco, save = labelled(tmp_path / "given")
    coco["annotations"][0] |= {"image_id": "0", "keypoints": [11, 6, 2, 25, 30, 1]}
    import_dataset(save(), tmp_path / "out", renamed={"Cross": "plug"})
    first, _ = read_dataset(tmp_path / "out", "plug", 2)
    assert (first.points_px.tolist(), first.seen.tolist()) == ([[10.5, 5.5], [24.5, 29.5]], [1, 0])
    with pytest.raises(InputError, match=r"its categories are \['plug'\]"):
        read_boxed_dataset(tmp_path / "out", "cross")


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("images", {"id": 1}, "images.1: the id 1 is repeated"),
        ("images", {"file_name": "c.png"}, "images.0: c.png is not under"),
        ("images", {"file_name": "../outside.png"}, "is not under"),
        ("images", {"width": 40, "height": 60}, "is 60 x 40, but was labelled as 40 x 60"),
        ("annotations", {"image_id": 7}, "annotations.0: its image_id"),
        ("annotations", {"bbox": [1, 2, 3]}, "annotations.0.bbox"),
        ("annotations", {"bbox": [1, 2, 0, 3]}, "empty"),
        ("annotations", {"bbox": [0.1, 0.2, 0.5, 0.5]}, "in pixels"),
        ("annotations", {"bbox": [100, 2, 5, 5]}, "outside a.png"),
    ],
)
def test_a_fault_is_named_and_leaves_nothing_behind(part, change, message, tmp_path):
    coco, save = labelled(tmp_path / "given")
    cv2.imwrite(str(tmp_path / "outside.png"), np.zeros((40, 60, 3), np.uint8))
    coco[part][0] |= change
    with pytest.raises(InputError, match=message):
        import_dataset(save(), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_namesakes_are_told_apart_by_their_folders_or_refused(tmp_path):
    coco, save = labelled(tmp_path / "given", names=("images/a.png", "b.png"))
    (tmp_path / "given" / "older").mkdir()
    cv2.imwrite(str(tmp_path / "given" / "older" / "a.png"), np.ones((9, 9, 3), np.uint8))
    import_dataset(save(), tmp_path / "out")
    coco["images"][0]["file_name"] = "a.png"
    with pytest.raises(InputError, match="could be"):
        import_dataset(save(), tmp_path / "again")
