"""The kinds of layer that other packages use."""

from .alignment import align
from .rasters import ArrayLayer, Layer, RasterFile

__all__ = ["ArrayLayer", "Layer", "RasterFile", "align"]
