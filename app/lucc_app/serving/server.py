"""The server behind `lucc serve`."""

import gc
import os
import secrets
import socket
import sys
from collections.abc import Iterable
from pathlib import Path

import panel as pn
import psutil

import lucc_core as lucc
from lucc_core.study.opening import BUILT_IN_CELL_METRES

from ..board.store import Board
from .page import TITLE, Page, loading

MAX_MESSAGE_BYTES = 10_000_000
_EVERY_INTERFACE = ("", "0.0.0.0", "::")


def serve(
    study: str,
    *,
    port: int,
    address: str = "localhost",
    show: bool,
    method: str = "default",
    board: Path | None = None,
    origins: Iterable[str] = (),
    prefix: str = "",
    basic_auth: str | None = None,
) -> None:
    """Serve the dashboard of `study` until interrupted.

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
    board
        The file of the room's scenarios, if not the study's own in the user's data directory.
    origins, prefix, basic_auth
        Panel's `--allow-websocket-origin`, `--prefix` and `--basic-auth`. The origins add to this machine's own.
    """
    if basic_auth is not None and (not basic_auth or (basic_auth.endswith(".json") and not Path(basic_auth).is_file())):
        # Panel would serve without a login, or take the file's name for the password.
        raise lucc.InputError(f"--basic-auth {basic_auth!r} is no password and no existing file. Give one of the two.")
    # A user's files are opened here, so that mistakes show in the terminal. A demo is generated behind the page.
    source = study if study in BUILT_IN_CELL_METRES else lucc.open_study(study)
    if board:
        Board(board, study="").entries()
        os.environ["LUCC_BOARD"] = str(board)
    hosts = own_hosts(address)
    try:
        server = pn.serve(
            {"/": lambda: Page(loading(source, method))},
            port=port,
            address=address,
            websocket_origin=[*(f"{name}:{port}" for name in (*hosts, "localhost", "127.0.0.1")), *origins],
            websocket_max_message_size=MAX_MESSAGE_BYTES,
            http_server_kwargs={"max_body_size": MAX_MESSAGE_BYTES},
            prefix=prefix,
            basic_auth=basic_auth,
            login_template=str(Path(__file__).with_name("login.html")),
            cookie_secret=pn.config.cookie_secret or secrets.token_urlsafe(32),
            title=TITLE,
            start=False,
            show=False,
            verbose=False,
        )
    except OSError as error:
        raise lucc.InputError(
            f"Cannot listen on {address}, port {port}: {error.strerror}. Choose another port or address."
        ) from error
    # A full collection stalls every session, and much of it is spent on the modules, which never go.
    gc.freeze()
    loading(source, method)
    server.start()
    places = " and ".join(f"http://{host}:{port}{server.prefix}/" for host in hosts)
    print(f"{TITLE} is at {places} (Ctrl+C stops it)", file=sys.stderr, flush=True)
    if show:
        server.io_loop.add_callback(server.show, "/")
    server.run_until_shutdown()


def own_hosts(address: str) -> list[str]:
    """The names by which visitors reach a server that listens on `address`. Pages of other origins are refused."""
    if address not in _EVERY_INTERFACE:
        return [address]
    cards = psutil.net_if_addrs().values()
    numbers = [own.address for card in cards for own in card if own.family == socket.AF_INET]
    return [socket.gethostname().lower(), *(number for number in numbers if number != "127.0.0.1")]
