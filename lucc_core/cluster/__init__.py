"""Run on dask.distributed: many runs at once, or one map in tiles. Both give the maps of one machine, bit for bit."""

from typing import TYPE_CHECKING

from ..errors import InputError
from ..methods.default import plain_network
from ..simulation.model import Model
from .client import cluster_map, connect

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["cluster_map", "connect", "on_cluster"]

TILE_CELLS = 1 << 24


def on_cluster(model: Model, client: "Client", *, tile_cells: int = TILE_CELLS) -> Model:
    """The model with its map cut into tiles of about `tile_cells`, which the workers of `client` read and simulate.

    They must find the study's files and the cache folder under the same paths. This process holds no map: it gathers
    counts, a sample for the prices, and the few cells at the margin.
    """
    from .model import TiledModel  # it imports Dask

    if tile_cells < 1:
        raise InputError(f"A tile cannot have {tile_cells!r} cells. Give 1 or more.")
    return TiledModel(plain_network(model, "in tiles on a cluster"), client, tile_cells)
