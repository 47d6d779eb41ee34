"""Open the dashboard."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import METHOD_NAMES, STUDY_HELP


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study", nargs="?", default="zhejiang", metavar="STUDY", help=f"{STUDY_HELP}; default: zhejiang"
    )
    parser.add_argument("--method", choices=METHOD_NAMES, default="default", help="the one that the page opens with")
    parser.add_argument("--port", type=int, default=5006, metavar="N", help="default: %(default)s")
    parser.add_argument("--address", default="localhost", help="the interface to listen on; default: %(default)s")
    parser.add_argument("--show", action="store_true", help="open the page in a browser")
    parser.add_argument(
        "--board", type=Path, metavar="FILE", help="keeps the room's scenarios; default: one in your data directory"
    )
    parser.add_argument(
        "--basic-auth", metavar="PASSWORD|FILE", help="ask for a password, or for a login from a JSON file of them"
    )
    parser.add_argument("--prefix", default="", metavar="PATH", help="serve under this path, as behind a proxy")
    parser.add_argument(
        "--allow-websocket-origin",
        action="append",
        default=[],
        metavar="HOST[:PORT]",
        help="another name by which visitors come, such as a proxy's",
    )


def execute(options: Namespace) -> None:
    from ..serving.server import serve

    same = {
        key: getattr(options, key) for key in ("port", "address", "show", "method", "board", "prefix", "basic_auth")
    }
    serve(options.study, origins=options.allow_websocket_origin, **same)
