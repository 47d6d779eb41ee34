"""The server behind `lucc serve`."""

import socket
import sys

import panel as pn

import lucc_core as lucc
from lucc_core.study.opening import BUILT_IN_CELL_METRES

from .page import TITLE, Page, loading

_EVERY_INTERFACE = ("", "0.0.0.0", "::")


def serve(study: str, *, port: int, address: str = "localhost", show: bool, method: str = "default") -> None:
    """Serve the dashboard of `study` at `/` until interrupted.

    Parameters
    ----------
    study
        A study file, or the name of a built-in study.
    port, address
        Where to listen.
    show
        Whether to open the page in a browser.
    method
        The method that the page opens with.
    """
    # A user's files are opened here, so that mistakes show in the terminal. A demo is generated behind the page.
    source = study if study in BUILT_IN_CELL_METRES else lucc.open_study(study)
    host = socket.gethostname() if address in _EVERY_INTERFACE else address
    try:
        server = pn.serve(
            {"/": lambda: Page(loading(source, method))},
            port=port,
            address=address,
            websocket_origin=[f"{name}:{port}" for name in (host, "localhost", "127.0.0.1")],
            title=TITLE,
            start=False,
            show=False,
            verbose=False,
        )
    except OSError as error:
        raise lucc.InputError(
            f"Cannot listen on {address}, port {port}: {error.strerror}. Choose another port or address."
        ) from error
    loading(source, method)
    server.start()
    print(f"{TITLE} is at http://{host}:{port}/ (Ctrl+C stops it)", file=sys.stderr, flush=True)
    if show:
        server.io_loop.add_callback(server.show, "/")
    server.run_until_shutdown()
