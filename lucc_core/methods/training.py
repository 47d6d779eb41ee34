"""Train a `Perceptron` by minibatch Adam."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..potential.network import one_thread
from ..progress import track
from .perceptron import Perceptron

# An epoch counts as progress if the loss falls by this share of the first epoch's.
_PROGRESS = 0.003
_CELLS_AT_ONCE = 1 << 14


@one_thread()
def train(
    inputs: Callable[[np.ndarray | slice], np.ndarray],
    outcomes: np.ndarray,
    *,
    sizes: Sequence[int],
    training: np.ndarray,
    watched: np.ndarray,
    learning_rate: float,
    batch: int,
    epochs: int,
    patience: int | None,
    seed: int,
    squared_error: bool = False,
    rivals: np.ndarray | None = None,
) -> tuple[Perceptron, int]:
    """The network, and the number of epochs that it took.

    Parameters
    ----------
    inputs, outcomes
        Gives the (input, cell) values at some positions; and each cell's true output.
    sizes
        The hidden layers, then the output layer.
    training, watched
        Positions of the cells to learn from, and of those whose loss stops the training.
    patience
        Epochs without progress after which the best network is returned. If None, the last one is.
    squared_error
        The loss is the squared error of sigmoid outputs, and not the cross-entropy of a softmax.
    rivals
        (outcome, output): the outputs that the softmax runs over, for a cell with that outcome.
    """
    generator = torch.Generator().manual_seed(seed)
    values, truth = torch.from_numpy(_by_cell(inputs, outcomes.size)), torch.from_numpy(outcomes.astype(np.int64))
    barred = None if rivals is None else torch.from_numpy(np.where(rivals.T, 0, -np.inf).astype(np.float32))
    learned, checked = torch.from_numpy(training), torch.from_numpy(np.sort(watched))
    targets = torch.eye(sizes[-1])

    def loss(cells: Tensor) -> Tensor:
        # With cells as the last axis, torch vectorises the softmax.
        logits, wanted = values.index_select(0, cells).T, truth.index_select(0, cells)
        for depth, (matrix, bias) in enumerate(layers):
            logits = torch.addmm(bias, matrix, logits.sigmoid() if depth else logits)
        if squared_error:
            return functional.mse_loss(logits.sigmoid(), targets.index_select(1, wanted))
        logits = logits if barred is None else logits + barred.index_select(1, wanted)
        return functional.cross_entropy(logits[None], wanted[None])

    layers = _first_guess(values[learned[:_CELLS_AT_ONCE]], truth[learned], sizes, generator)
    optimiser = torch.optim.Adam([part for layer in layers for part in layer], learning_rate, fused=True)
    lowest, to_beat, progress, stalled = np.inf, np.inf, 0.0, 0
    for epoch in track(range(1, epochs + 1), "Training the network"):  # noqa: B007
        for cells in learned[torch.randperm(len(learned), generator=generator)].split(batch):
            optimiser.zero_grad()
            loss(cells).backward()
            optimiser.step()
        with torch.no_grad():
            error = sum(loss(cells).item() * len(cells) for cells in checked.split(_CELLS_AT_ONCE))
            if error < lowest or patience is None:
                lowest, best = error, Perceptron([torch.column_stack(layer).numpy() for layer in layers])
        progress = progress or _PROGRESS * error
        to_beat, stalled = (error - progress, 0) if error < to_beat else (to_beat, stalled + 1)
        if stalled == patience:
            break
    return best, epoch


def _by_cell(inputs: Callable[[slice], np.ndarray], cells: int) -> np.ndarray:
    """(cell, input), filled a part at a time: a province's sample is too large to hold twice."""
    values = np.empty((cells, len(inputs(slice(1)))), np.float32)
    for first in range(0, cells, _CELLS_AT_ONCE):
        part = slice(first, first + _CELLS_AT_ONCE)
        values[part] = inputs(part).T
    return values


def _first_guess(
    values: Tensor, truth: Tensor, sizes: Sequence[int], generator: torch.Generator
) -> list[tuple[Tensor, Tensor]]:
    """Random weights that put each neuron's input in the sigmoid's steep part, and outputs at the outcomes' shares."""
    layers = []
    for depth, (inputs, outputs) in enumerate(pairwise([values.shape[1], *sizes])):
        matrix = torch.randn(outputs, inputs, generator=generator) / inputs**0.5
        matrix /= values.std(0, correction=0).clamp(min=0.1)
        bias = torch.zeros(outputs)
        if depth == len(sizes) - 1:
            matrix *= 0.02
            bias = ((torch.bincount(truth, minlength=outputs) + 0.5) / (len(truth) + 1)).log()
        bias -= matrix @ values.mean(0)
        values = functional.linear(values, matrix, bias).sigmoid()
        layers.append((matrix.requires_grad_(), bias[:, None].clone().requires_grad_()))
    return layers
