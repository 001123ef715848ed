"""The graded functions of two_layer_net.ipynb, in the order in which they lean on each other."""

from autograder.authoring import Task

from . import layers, momentum, network

TASKS = [
    Task("affine_forward", [layers.affine_out]),
    Task("affine_backward", [layers.affine_dx, layers.affine_dw, layers.affine_db]),
    Task("relu_forward", [layers.relu_out]),
    Task("relu_backward", [layers.relu_dx]),
    Task("softmax_loss", [layers.softmax_value, layers.softmax_dx]),
    Task("TwoLayerNet", [network.start, network.scores, network.loss, network.gradients, network.penalty]),
    Task("sgd_momentum", [momentum.steps]),
]
