"""`Scorer`'s points, worked out by torch on the GPU. Its sums round differently, so a rare one differs by a point."""

import torch
from torch import Tensor, nn

from ..potential.momentum import MOST_NEARBY
from ..potential.scores import SETTLED_POINTS, Scorer
from ..potential.surface import POINTS_PER_LOGIT
from ..potential.surroundings import BLOCK
from ..study.legend import OUTSIDE
from .memory import uploaded

_BATCH = 1 << 20


class TorchScorer:
    def __init__(self, scorer: Scorer) -> None:
        weights, momentum = scorer.weights, scorer.momentum
        self.start, self._drivers, self._former = map(uploaded, (scorer.start, scorer.drivers, momentum.former))
        self.valid_cells = (self.start.flatten() != OUTSIDE).nonzero().flatten()
        self._planes = torch.cat([uploaded(scorer.surroundings), uploaded(momentum.nearby)], dim=2)
        self._returns, self._shortcut = uploaded(momentum.returns), uploaded(weights.shortcut)
        self._layers = [uploaded(layer) for layer in weights.layers]
        self._encodings = [uploaded(encoding.inputs) for encoding in weights.encodings]

    def score(self, cells: Tensor, cover: Tensor, points: Tensor) -> None:
        """Write into the (class, flat index) `points` those of `cells`, for their class in `cover`."""
        for batch in cells.split(_BATCH):
            classes, began = cover.flatten()[batch].long()[:, None], self.start.flatten()[batch].long()[:, None]
            logits = self._logits(batch, classes)
            own = ((logits - logits.gather(1, classes)) * POINTS_PER_LOGIT).round().clamp(-127, 127)
            back = (own.gather(1, began) - SETTLED_POINTS * (began != classes)).clamp(min=-127)
            points[:, batch] = own.scatter(1, began, back).T.to(torch.int8)

    def _logits(self, cells: Tensor, classes: Tensor) -> Tensor:
        ranks, count = torch.searchsorted(self.valid_cells, cells), len(self._returns)
        around, nearby = self._interpolate(cells).split([self._planes.shape[2] - count, count], dim=1)
        own = classes == torch.arange(count, device=cells.device)
        drivers = [table[codes[ranks].long()] for table, codes in zip(self._encodings, self._drivers, strict=True)]
        values = inputs = torch.cat([around, own.float(), *drivers], dim=1)
        for depth, layer in enumerate(self._layers):
            values = _dense(layer, values.relu() if depth else values)
        returning = self._former[ranks, None] == torch.arange(count, device=cells.device)
        momentum = nearby * (MOST_NEARBY / 2) + returning * self._returns.T[classes[:, 0]]
        return values + _dense(self._shortcut, inputs) + momentum * ~own

    def _interpolate(self, cells: Tensor) -> Tensor:
        """(cell, plane) values from 0 to 2, bilinear between the blocks."""
        width, sides = self.start.shape[1], []
        for place, blocks in zip((cells // width, cells % width), self._planes.shape, strict=False):
            along = ((place + 0.5) / BLOCK - 0.5).clamp(min=0)
            first, share = along.long(), along.frac()[:, None]
            sides.append([(first, 1 - share), ((first + 1).clamp(max=blocks - 1), share)])
        corners = [self._planes[y, x] * (down * across) for y, down in sides[0] for x, across in sides[1]]
        return torch.stack(corners).sum(dim=0) * (2 / 255)


def _dense(matrix: Tensor, values: Tensor) -> Tensor:
    return nn.functional.linear(values[:, : matrix.shape[1] - 1], matrix[:, :-1], matrix[:, -1])
