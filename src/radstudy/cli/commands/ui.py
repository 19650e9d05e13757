"""Open the MLflow UI on this study's runs and models."""

import argparse
from contextlib import suppress

import radstudy

EXAMPLE = "radstudy ui --port 5001"


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000, help="on loopback (default: 5000)")


def run(options: argparse.Namespace) -> None:
    with suppress(KeyboardInterrupt):
        radstudy.ui(options.port, lambda page: print(f"Open this page (Ctrl-C stops the server):\n{page}", flush=True))
