import numpy as np
import pytest

from twinyard.assets.bricks.labels import NUMBER, PLATE, MaskedFrame
from twinyard.perception.bricks import decoding, layout
from twinyard.perception.bricks.samples import Augmentation, Samples
from twinyard.perception.bricks.tracking import _best_shift, thumbnail

NONE = Augmentation(color=0, scale=0, mirror=0, blur=0, rotate=0)


def stack(seed):
    """Three touching red bricks and a blue one, with their borders at any pixel."""
    x, y, dx, dy = np.random.default_rng(seed).integers(10, 20, 4)
    labels = np.zeros((64, 64, 3), np.uint8)
    labels[y : y + dy, x : x + dx] = 1, 1, 0
    labels[y + 2 : y + 5, x + 2 : x + 7, PLATE] = 1
    labels[y : y + dy, x + dx : 64] = 2, 1, 0
    labels[y + dy : 50, x : x + dx] = 3, 1, 0
    labels[y + dy : 64, x + dx : 60] = 4, 3, 0
    return MaskedFrame(np.zeros_like(labels), labels)


def perfect_outputs(frame):
    _, (masks, _, colors, _) = Samples([frame], 0, NONE).draw(64, 64)
    logits = np.ascontiguousarray(np.moveaxis(masks, -1, 0), np.float32) * 16 - 8
    return logits, (colors == np.arange(3)[:, None, None]).astype(np.float32)


def same_partition(first, second):
    pairs = np.unique(np.stack([first.ravel(), second.ravel()]), axis=1)
    return pairs.shape[1] == len(np.unique(first)) == len(np.unique(second))


@pytest.mark.parametrize("seed", range(8))
def test_the_training_targets_decode_to_their_labels(seed):
    frame = stack(seed)
    numbers, plates, table = decoding.decode(*perfect_outputs(frame), 64, 64)
    assert same_partition(numbers, frame.labels[..., NUMBER])
    assert (plates == frame.labels[..., PLATE]).all()
    blue = table[numbers[60, 50] - 1]
    rows, columns = np.nonzero(frame.labels[..., NUMBER] == 4)
    assert blue[decoding.COLOR : decoding.BOX].argmax() == 2
    assert blue[decoding.BOX :].tolist() == [columns.min(), rows.min(), 59, 63]


def test_a_weak_stretch_of_a_joint_does_not_fuse_two_bricks():
    frame = stack(0)
    masks, colors = perfect_outputs(frame)
    below = masks[layout.JOINT_BELOW :, :, 11:13]
    below[below > 0] = -3
    numbers, _, _ = decoding.decode(masks, colors, 64, 64)
    assert same_partition(numbers, frame.labels[..., NUMBER])


@pytest.mark.parametrize("level", [-9, 0, 9])
def test_noise_decodes_within_the_limits(level):
    masks = np.random.default_rng(0).normal(level, 6, (16, 120, 160)).astype(np.float32)
    numbers, _, table = decoding.decode(masks, np.zeros((3, 60, 80), np.float32), 237, 315)
    assert numbers.shape == (237, 315)
    assert np.bincount(numbers.ravel())[1:].tolist() == table[:, decoding.AREA].tolist()


@pytest.mark.parametrize("shift", [(0, 0), (70, 0), (-93, 22), (6, -41)])
def test_the_shift_of_a_view_is_found(shift):
    rng = np.random.default_rng(0)
    scene = np.kron(rng.integers(0, 255, (20, 27, 3)), np.ones((12, 12, 1))).astype(np.uint8)
    before, now = scene[:, :320].copy(), np.roll(scene, shift[::-1], (0, 1))[:, :320].copy()
    found = _best_shift(thumbnail(before), thumbnail(now), np.array([38, 28, 42, 31]), 0, 0)
    assert 4 * np.array(found) == pytest.approx(shift, abs=1.5)
