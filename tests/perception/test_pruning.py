import numpy as np
import pytest
import torch
from torch import nn

from twinyard.core.errors import InputError
from twinyard.perception import pruning
from twinyard.perception.detection.network import BoxNet
from twinyard.perception.energy import layer_energies, modelled_energy
from twinyard.perception.networks import HeatmapNet, convolution
from twinyard.perception.pruning_goal import PruningGoal
from twinyard.perception.stored_weights import save_weights
from twinyard.perception.training import fit


def box_net():
    return BoxNet((5, 5, 6))


def norms(network):
    return [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]


def silenced(network, image):
    """With every other channel switched off, and batch norms that have seen the image."""
    for norm in norms(network):
        norm.weight.data[::2] = norm.bias.data[::2] = 0
        norm.momentum = 1.0
    network.train()(image)
    return network.eval()


@pytest.fixture
def image():
    torch.manual_seed(0)
    return torch.randn(2, 1, 64, 96)


@pytest.mark.parametrize("build", [box_net, lambda: HeatmapNet((8, 16, 32), 2, 1, 2)])
def test_removing_silent_channels_halves_the_layers_and_keeps_the_output(build, image):
    network = silenced(build(), image)
    widths, expected = [norm.num_features for norm in norms(network)], network(image)
    energy = modelled_energy(network, image)
    pruning.remove_weak_channels(network, (image,))
    assert [2 * len(norm.weight) for norm in norms(network)] == widths
    assert modelled_energy(network, image) < energy / 2
    assert expected.std() > 0.1
    torch.testing.assert_close(network(image), expected, atol=1e-3, rtol=0)


def test_a_channel_stays_while_any_branch_that_adds_to_it_is_alive(image):
    network = silenced(HeatmapNet((8, 16), 2, 1, 2), image)
    network.narrow[0][1].weight.data[:] = 1
    pruning.remove_weak_channels(network, (image,))
    assert network.down[0][0].out_channels == 8


@pytest.mark.parametrize(
    ("alive", "step", "kept"), [(0, 4, 4), (4, 4, 4), (5, 4, 8), (13, 4, 16), (1, 8, 8)]
)
def test_widths_stay_multiples_of_the_step(alive, step, kept, image):
    network = nn.Sequential(convolution(1, 16), nn.Conv2d(16, 3, 1))
    network[0][1].weight.data[alive:] = 0.009
    pruning.remove_weak_channels(network, (image,), step)
    assert network[1].weight.shape == (3, kept, 1, 1)


def test_the_penalties_press_on_scales_that_matter_by_the_energy_of_their_channels(image):
    depthwise, head = convolution(8, 8, groups=8), nn.Conv2d(32, 1, 1)
    network = nn.Sequential(convolution(1, 8), depthwise, convolution(8, 32, stride=2), head)
    pruning.scale_penalty(network, (image,), sparsity=0.5, energy=2.0)().backward()
    a, b, c, d = layer_energies(network, image).values()
    mean = (a + b + 2 * c + d) / 40
    expected = [0, 0.5 + 2 * (a + b + c) / 8 / mean, 0.5 + 2 * (c + d) / 32 / mean]
    for norm, pressure in zip(norms(network), expected, strict=True):
        np.testing.assert_allclose(norm.weight.grad, pressure, rtol=1e-5)


@pytest.mark.parametrize("weight", [0.0, 0.1])
def test_the_saving_is_reached_in_the_same_steps_and_the_network_still_works(weight):
    torch.manual_seed(0)
    rng, taken = np.random.default_rng(0), []
    network = nn.Sequential(convolution(1, 32), nn.Conv2d(32, 1, 1))
    nn.init.uniform_(network[0][1].weight, 0.05, 1)  # Unequal, as after training.

    def sample():
        pixels = rng.normal(size=(6, 6)).astype(np.float32)
        return pixels, np.abs(pixels)[None]

    def train(steps, penalty):
        def loss(output, target):
            return (output - target).square().mean()

        options = {"batch": 8, "rate": 0.02, "penalty": penalty}
        fit(network, sample, loss, steps=steps, on_step=lambda: taken.append(1), **options)

    images = torch.randn(64, 1, 6, 6)
    sizes = pruning.prune(
        network, (images[:1],), train, steps=1000, sparsity=weight, energy=weight, saving=0.6
    )
    assert len(taken) == 1000
    assert 0.6 <= sizes["energy_saved"] < 0.9
    assert (sizes["energy_saved_by_threshold"] > 0.3) == (weight > 0)
    assert (network(images) - images.abs()).square().mean() < 0.02


@pytest.mark.parametrize("neck", [(5, 5, 6), (0, 2, 2)])
def test_pruned_weights_load_with_the_shape_that_they_had(neck, image, tmp_path):
    network = silenced(BoxNet(neck), image)
    pruning.remove_weak_channels(network, (image,))
    save_weights(network, tmp_path / "weights.npz")
    loaded = BoxNet.stored(tmp_path / "weights.npz")
    torch.testing.assert_close(loaded(image), network(image))
    assert modelled_energy(loaded, image) == modelled_energy(network, image)


def test_weights_that_cannot_be_used_are_named(tmp_path):
    path = tmp_path / "weights.npz"
    for write, message in [
        (lambda: None, "No such file"),
        (lambda: path.write_bytes(b""), "not a whole file"),
        (lambda: path.write_bytes(b"PK\x03\x04"), "not a whole file"),
        (lambda: np.savez(path, pickled=np.array([{}])), "not a whole file"),
        (lambda: np.savez(path, twinyard_format=2), "format 2"),
        (lambda: save_weights(convolution(1, 4), path), "another kind of network"),
    ]:
        write()
        with pytest.raises(InputError, match=rf"weights\.npz: .*{message}"):
            BoxNet.stored(path)


@pytest.mark.parametrize("goal", [{"saving": 80}, {"sparsity": -1}, {"energy": float("nan")}])
def test_an_impossible_goal_is_refused(goal):
    with pytest.raises(InputError, match=next(iter(goal))):
        PruningGoal(**goal)
