"""The torch network and the neighbourhood table, trained together on the study's transitions."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ..progress import track
from .examples import Examples
from .neighbourhood import NEIGHBOURS
from .settings import Settings
from .surroundings import WINDOWS
from .weights import Weights

_BATCH = 1024
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.05
_INPUT_NOISE = 0.1
_MOST_EPOCHS = 12
_FEWEST_STEPS = 100


class TransitionNetwork(nn.Module):
    """logit(s → k) = network(inputs)[k] + table[s, k, neighbours of class k].

    Table and shortcut each have a part that all classes share. Through it, a class that never grew in the record
    is still drawn to where it occurs.
    """

    curves: Tensor
    identity: Tensor

    def __init__(self, inputs: int, classes: int, hidden: tuple[int, ...], generator: torch.Generator) -> None:
        super().__init__()
        self.classes = classes
        sizes = [inputs, *hidden, classes]
        self.matrices = nn.ParameterList(
            torch.randn(after, before, generator=generator) / before**0.5 for before, after in pairwise(sizes)
        )
        self.biases = nn.ParameterList(torch.zeros(size) for size in sizes[1:])
        nn.init.zeros_(self.matrices[-1])
        share = torch.linspace(0, 1, NEIGHBOURS + 1)
        self.register_buffer("curves", torch.stack([(share > 0).float(), share.sqrt(), share, share**3]) - 0.5)
        self.register_buffer("identity", torch.eye(classes))
        self.shared_curve = nn.Parameter(torch.tensor([0.5, 1.0, 1.0, 0.5]))
        self.own_curves = nn.Parameter(torch.zeros(classes, classes, len(self.curves)))
        self.intercepts = nn.Parameter(torch.zeros(classes, classes, 1))
        self.affinity = nn.Parameter(torch.full((len(WINDOWS),), 0.3))

    def table(self) -> Tensor:
        return (self.shared_curve + self.own_curves) @ self.curves + self.intercepts

    def shortcut(self) -> Tensor:
        return torch.kron(self.affinity[None], self.identity)

    def static(self, inputs: Tensor) -> Tensor:
        values = inputs
        for depth, (matrix, bias) in enumerate(zip(self.matrices, self.biases, strict=True)):
            values = nn.functional.linear(values.relu() if depth else values, matrix, bias)
        shortcut = self.shortcut()
        return values + inputs[:, : shortcut.shape[1]] @ shortcut.T

    def forward(self, inputs: Tensor, before: Tensor, neighbours: Tensor) -> Tensor:
        targets = torch.arange(self.classes, device=before.device)
        entries = (before[:, None] * self.classes + targets) * (NEIGHBOURS + 1) + neighbours
        return self.static(inputs) + self.table().flatten().gather(0, entries.flatten()).view_as(entries)

    @torch.no_grad()
    def export(self, examples: Examples) -> Weights:
        layers = [torch.column_stack(pair).numpy() for pair in zip(self.matrices, self.biases, strict=True)]
        shortcut = np.pad(self.shortcut().numpy(), [(0, 0), (0, 1)])
        return Weights(examples.encodings, layers, shortcut, self.table().numpy(), np.unique(examples.cells))


@contextmanager
def one_thread() -> Iterator[None]:
    """Batches this small gain nothing from threads, and on a busy machine they wait on each other for minutes."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@one_thread()
def train(examples: Examples, settings: Settings, seed: int, device: str = "cpu") -> TransitionNetwork:
    """All random numbers are drawn on the CPU, so every device sees the same batches."""
    generator = torch.Generator().manual_seed(seed)
    columns = examples.inputs, examples.offsets, examples.before, examples.after, examples.neighbours
    inputs, offsets, before, after, neighbours = (torch.from_numpy(np.ascontiguousarray(x)).to(device) for x in columns)
    network = TransitionNetwork(inputs.shape[1], offsets.shape[1], settings.hidden, generator).to(device)
    steps = min(settings.steps, max(_MOST_EPOCHS * len(inputs) // _BATCH, _FEWEST_STEPS))
    # Noise on the inputs keeps the network from memorising places by their exact driver values.
    jitter = _INPUT_NOISE * torch.randn(8 * _BATCH, inputs.shape[1], generator=generator).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in track(range(steps), "Training the network"):
        batch, blur = (torch.randint(len(x), (_BATCH,), generator=generator).to(device) for x in (inputs, jitter))
        logits = network(inputs[batch] + jitter[blur], before[batch].long(), neighbours[batch].long()) + offsets[batch]
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, after[batch].long()).backward()
        optimiser.step()
        schedule.step()
    return network.cpu()
