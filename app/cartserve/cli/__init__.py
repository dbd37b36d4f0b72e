"""The `cartserve` command."""

import argparse
import sys
from pathlib import Path

from cartserve import __version__
from cartserve.errors import CartserveError

_INTERRUPTED = 130


def main() -> None:
    """It exits with 1 if the work fails, and with 2 if the command line is wrong."""
    arguments = _parser().parse_args()
    if sys.platform == "win32" and arguments.command in ("serve", "worker"):
        sys.exit("cartserve: The service does not run on Windows. Use `docker compose up`, or WSL.")
    try:
        # Imported only now, so that `--help` answers at once and neither kind loads the other.
        if arguments.calls_service:
            from cartserve.cli.client_commands import run
        else:
            from cartserve.cli.service_commands import run
        run(arguments)
    except CartserveError as error:
        sys.exit(" ".join(["cartserve:", error.detail, *getattr(error, "__notes__", [])]))
    except KeyboardInterrupt as interruption:
        for note in getattr(interruption, "__notes__", []):
            print(f"cartserve: {note}", file=sys.stderr)
        sys.exit(_INTERRUPTED)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cartserve",
        description="Train CART decision trees and serve them over HTTP.",
        epilog="Settings come from CARTSERVE_* variables, such as CARTSERVE_DATA_DIR. The commands "
        "train, predict and score call the service at CARTSERVE_URL, with CARTSERVE_API_KEY.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.set_defaults(calls_service=False)
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="migrate, then run the API and a worker")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8000)
    serve.add_argument("--no-worker", action="store_true", help="leave training to other processes")
    commands.add_parser("worker", help="migrate, then train queued jobs")
    commands.add_parser("migrate", help="create the store, or bring it up to this version")
    backup = commands.add_parser("backup", help="copy a SQLite store, even while it is in use")
    backup.add_argument("file", type=Path)
    _add_training(commands.add_parser("train", help="train a model, wait, and print its id"))
    _add_predicting(commands.add_parser("predict", help="print a table with its answers, as CSV"))
    _add_scoring(commands.add_parser("score", help="print a model's score, as JSON"))
    return parser


def _add_training(train: argparse.ArgumentParser) -> None:
    train.add_argument("file", help="the table, or - for standard input")
    train.add_argument("--target", help="the column to predict")
    train.add_argument("--like", metavar="MODEL", help="take the request of this id or alias")
    train.add_argument("--alias", help="point this alias at the model once it is ready")
    train.add_argument("--name", help="what people call the model")
    train.add_argument("--test", metavar="FILE", help="a labelled table to score on")
    train.add_argument("--validation", metavar="FILE", help="a labelled table to prune on")
    train.add_argument("--quiet", action="store_true", help="show no progress bar")
    _add_fields(train, """hyperparameters='{"leaf_budget": 8}'""")


def _add_predicting(predict: argparse.ArgumentParser) -> None:
    predict.add_argument("model", help="an id or alias")
    predict.add_argument("file", help="the table, or - for standard input")
    predict.add_argument("--explain", action="store_true", help="add each row's reasons")
    predict.add_argument("--for-class", metavar="CLASS", help="the class that the reasons are for")
    predict.add_argument("--method", choices=["path", "shapley"], help="how the reasons are found")
    predict.add_argument("--interval", type=float, help="add a range with this coverage, as 0.9")
    predict.add_argument(
        "--quantiles", type=_shares, metavar="SHARES", help="add these quantiles, as 0.1,0.9"
    )
    predict.add_argument(
        "--on-error", choices=["refuse", "flag"], help="flag answers the rows that can be read"
    )
    _add_fields(predict, "decimal=,")


def _add_scoring(score: argparse.ArgumentParser) -> None:
    score.add_argument("model", help="an id or alias")
    score.add_argument("file", nargs="?", help="a labelled table; without one, the stored score")
    score.add_argument("--target", help="the label column, if it has another name here")
    score.add_argument("--by", metavar="COLUMN", help="score each of its values apart")
    _add_fields(score, "decimal=,")


def _add_fields(command: argparse.ArgumentParser, example: str) -> None:
    command.set_defaults(calls_service=True)
    command.add_argument(
        "--set",
        dest="fields",
        metavar="NAME=VALUE",
        type=_field,
        action="append",
        default=[],
        help=f"any other field of the request, such as {example}",
    )


def _shares(text: str) -> list[float]:
    try:
        return [float(each) for each in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form 0.1,0.9") from None


def _field(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not (name and has_value):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value
