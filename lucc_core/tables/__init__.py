"""The one reader of users' tables, CSV or Excel as people save them, and the one writer of CSV."""

from .reading import TableSource, read_table
from .table import Table
from .writing import write_csv

__all__ = ["Table", "TableSource", "read_table", "write_csv"]
