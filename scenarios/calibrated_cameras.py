"""Replaces a camera's `calibration_file` by the keys that it stands for."""

from collections.abc import Sequence
from typing import Any

from ..core.errors import InputError
from ..core.field_types import FieldType
from ..core.lens import Lens
from ..core.typed_file import path_of, refusal
from ..core.yaml_file import Node

KEY = "calibration_file"


def with_calibrations(trees: Sequence[Node], kind: FieldType) -> Node:
    """The last of the trees that the layers gave. Keys stated beside the file, or later, win."""
    tree = trees[-1]
    devices = dict(tree.value["devices"].children())
    for name, device in devices.items():
        file = device.children().get(KEY)
        if file and isinstance(file.value, str) and KEY in kind.child("devices").child(name).keys:
            stages = (each.value["devices"].children().get(name, file) for each in reversed(trees))
            old = next(each.children() for each in stages if each.children().get(KEY) is not file)
            beside = {key: each for key, each in device.value.items() if each is not old.get(key)}
            try:
                measured = Node.of(_keys(_lens(file, beside)), file.place).value
            except InputError as error:
                raise refusal(tree, {("devices", name, KEY): str(error)}) from None
            entries = device.value | measured | beside | {KEY: Node(None, file.place)}
            devices[name] = Node(entries, device.place)
            tree = Node(tree.value | {"devices": Node(devices, device.place)}, tree.place)
    return tree


def _lens(file: Node, beside: dict[str, Node]) -> Lens:
    from ..core.lens_file import read_lens, resized

    stated = (beside[key].value if key in beside else 0 for key in ("width_px", "height_px"))
    width, height = (each if type(each) is int and each > 0 else 0 for each in stated)
    lens = read_lens(path_of(file), (width, height))
    scale = width / lens.width or height / lens.height or 1
    return resized(lens, width or round(scale * lens.width), height or round(scale * lens.height))


def _keys(lens: Lens) -> dict[str, Any]:
    names = ("k1", "k2", "k3", "k4") if lens.model == "fisheye" else ("k1", "k2", "p1", "p2", "k3")
    return {
        "width_px": lens.width,
        "height_px": lens.height,
        "model": lens.model,
        "focal_scale": lens.fx / max(lens.width, lens.height),
        "aspect": lens.fy / lens.fx,
        "center_offset_px": [lens.cx - (lens.width - 1) / 2, lens.cy - (lens.height - 1) / 2],
        **dict.fromkeys(("k1", "k2", "k3", "k4", "p1", "p2"), 0.0),
        **dict(zip(names, lens.distortion, strict=False)),
    }
