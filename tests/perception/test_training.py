import numpy as np
import pytest
import torch
from torch import nn

from twinyard.perception.muon import orthogonalised
from twinyard.perception.networks import convolution
from twinyard.perception.onnx_model import OnnxModel
from twinyard.perception.training import export, fit


class TwoWays(nn.Module):
    def __init__(self):
        super().__init__()
        self.planes = nn.Sequential(convolution(3, 16), convolution(16, 16), nn.Conv2d(16, 1, 1))
        self.numbers = nn.Linear(2, 1)

    def forward(self, colour, depth, vector):
        return self.planes(torch.cat([colour, depth], dim=1)), self.numbers(vector)


def example(rng):
    colour, depth, vector = (rng.standard_normal(n, np.float32) for n in ((2, 6, 8), (6, 8), 2))
    return (colour, depth, vector), (abs(colour[:1] - depth), vector[:1] - vector[1:])


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_an_update_keeps_its_singular_vectors_and_gets_values_near_one(shape):
    torch.manual_seed(0)
    matrices = 1e-3 * torch.randn(3, *shape)
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)
    core = u.mT @ orthogonalised(matrices) @ vh.mT
    values = core.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(core, values.diag_embed(), atol=1e-3, rtol=0)
    assert 0.65 < values.min() <= values.max() < 1.25


@pytest.mark.parametrize("quick", [False, True])
def test_several_inputs_and_outputs_are_learned(quick):
    torch.manual_seed(0)
    network, rng, losses = TwoWays(), np.random.default_rng(0), []

    def loss_of(outputs, targets):
        losses.append([(a - b).square().mean() for a, b in zip(outputs, targets, strict=True)])
        return sum(losses[-1])

    options = {"steps": 200, "batch": 8, "rate": 0.03, "muon": quick, "bfloat16": quick}
    fit(network, lambda: example(rng), loss_of, on_step=lambda: None, **options)
    assert max(losses[-1]) < 0.1 < min(losses[0])


@pytest.mark.slow
def test_an_export_gives_each_output_by_name_for_any_batch_and_size(tmp_path):
    network, names = TwoWays(), ("colour", "depth", "vector")
    inputs, _ = example(np.random.default_rng(0))
    export(
        network, inputs, tmp_path / "a.onnx", {}, any_size=True, inputs=names, outputs=["p", "n"]
    )
    given = torch.randn(5, 2, 9, 4), torch.randn(5, 1, 9, 4), torch.randn(5, 2)
    got = OnnxModel(tmp_path / "a.onnx").run(
        {k: v.numpy() for k, v in zip(names, given, strict=True)}
    )
    for name, wanted in zip("pn", network(*given), strict=True):
        np.testing.assert_allclose(got[name], wanted.detach(), atol=1e-5)
