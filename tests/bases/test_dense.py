import pytest
import torch
import torch.nn.functional as F

from garbench_builtin.networks import Dense


@pytest.mark.parametrize("rows", [(0,), (3,), (256,), (257,), (32, 17)])
def test_it_gives_a_linear_layers_values_and_gradients(rows):
    layer, inputs = Dense(5, 7), torch.randn(*rows, 5, requires_grad=True)
    found, wanted = (
        (outputs, *torch.autograd.grad(outputs.sin().sum(), [inputs, *layer.parameters()]))
        for outputs in (layer(inputs), F.linear(inputs, layer.weight, layer.bias))
    )
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)
