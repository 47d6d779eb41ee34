"""Run on dask.distributed: many runs at once, or one map in tiles. Both give the maps of one machine, bit for bit."""

from .client import cluster_map, connect
from .model import on_cluster

__all__ = ["cluster_map", "connect", "on_cluster"]
