"""Open the dashboard."""

from argparse import ArgumentParser, Namespace

from . import METHOD_NAMES, STUDY_HELP


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study", nargs="?", default="zhejiang", metavar="STUDY", help=f"{STUDY_HELP}; default: zhejiang"
    )
    parser.add_argument("--method", choices=METHOD_NAMES, default="default", help="the one that the page opens with")
    parser.add_argument("--port", type=int, default=5006, metavar="N", help="default: %(default)s")
    parser.add_argument("--address", default="localhost", help="the interface to listen on; default: %(default)s")
    parser.add_argument("--show", action="store_true", help="open the page in a browser")


def execute(options: Namespace) -> None:
    from ..server import serve

    serve(options.study, port=options.port, address=options.address, show=options.show, method=options.method)
