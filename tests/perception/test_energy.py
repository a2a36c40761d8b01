import pytest
import torch
from torch import nn

from twinyard.perception.energy import layer_energies, modelled_energy


def test_a_small_layer_costs_what_a_hand_calculation_gives():
    # 4 x 4 inputs, 2 x 2 outputs, 18 weights, and 36 inputs under the four windows.
    compute = 3 * 4 * 18
    weights = 200 * 18 + 6 * 18 + 4 * 18
    inputs = 200 * (16 + 2 * 4) + 6 * 36 + 2 * 36
    found = modelled_energy(nn.Conv2d(1, 2, 3), torch.zeros(1, 1, 4, 4))
    assert found == compute + weights + inputs


# From `energy_eval2(crelax=True)` of the model's authors, in
# github.com/hyang1990/model_based_energy_constrained_compression.
@pytest.mark.parametrize(
    ("layer", "shape", "energy"),
    [
        (nn.Conv2d(1, 8, 3, 2, 1), (1, 96, 128), 8_764_910),
        (nn.Conv2d(32, 32, 3, 1, 1, groups=32), (32, 48, 64), 50_223_232),
        (nn.Conv2d(128, 128, 1), (128, 6, 8), 17_801_216),
        (nn.Conv2d(96, 256, 5, 1, 2, groups=2), (96, 27, 27), 5_060_650_368),
        (nn.Conv2d(3, 64, 11, 4, 2), (3, 224, 224), 1_459_992_104),
        (nn.Linear(300, 40), (300,), 2_605_400),
    ],
)
def test_layers_cost_what_the_authors_implementation_gives(layer, shape, energy):
    assert modelled_energy(layer, torch.zeros(1, *shape)) == energy


def test_measuring_changes_nothing_and_a_layer_used_twice_counts_twice():
    layer, norm, image = nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4), torch.ones(1, 4, 8, 8)
    network = nn.Sequential(layer, norm, layer)
    assert layer_energies(network, image) == {layer: 2 * modelled_energy(layer, image)}
    assert network.training
    assert not norm.running_mean.any()
