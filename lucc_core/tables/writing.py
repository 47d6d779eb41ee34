"""CSV for spreadsheets and scripts alike."""

import io
from pathlib import Path
from typing import IO, Any

import pandas as pd

from .cells import guarded


def write_csv(frame: pd.DataFrame, path_or_buffer: Path | str | IO[str] | IO[bytes]) -> None:
    """Write `frame` as UTF-8 that Excel and pandas both open, with its index if that has a name.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `read_table` takes off again.

    >>> buffer = io.StringIO()
    >>> write_csv(pd.DataFrame({"name": ["=A1"], "change": [-2]}), buffer)
    >>> buffer.getvalue().split()
    ['name,change', "'=A1,-2"]
    """
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(position, frame.iloc[:, position].astype(object).map(guarded).to_numpy())
    text = frame.rename(columns=guarded).to_csv(index=False, lineterminator="\r\n")
    # Excel needs the byte-order mark to see UTF-8. Plain ASCII goes without, for readers that would trip on it.
    text = text if text.isascii() else "\ufeff" + text
    if isinstance(path_or_buffer, Path | str):
        Path(path_or_buffer).write_bytes(text.encode())
    else:
        buffer: IO[Any] = path_or_buffer
        buffer.write(text if isinstance(buffer, io.TextIOBase) else text.encode())
