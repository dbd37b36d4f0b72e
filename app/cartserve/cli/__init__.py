"""The `cartserve` command."""

import argparse
import sys
from pathlib import Path

from cartserve import __version__
from cartserve.errors import CartserveError

_INTERRUPTED = 130


def main() -> None:
    """It exits with 1 if the work fails, 2 for a wrong command line, and 3 if nothing won."""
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
        "from train on call the service at CARTSERVE_URL, with CARTSERVE_API_KEY.",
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
    _add_outcomes(commands.add_parser("outcomes", help="post outcomes, or print the live score"))
    _add_comparing(commands.add_parser("compare", help="compare two models, and release a winner"))
    _add_moving(commands.add_parser("alias", help="point an alias at a model"))
    _add_exporting(commands.add_parser("export", help="print a model in another format"))
    return parser


def _add_training(train: argparse.ArgumentParser) -> None:
    train.add_argument("file", help="the table, or - for standard input")
    train.add_argument("--target", help="the column to predict")
    train.add_argument("--like", metavar="MODEL", help="take the request of this id or alias")
    train.add_argument("--alias", help="point this alias at the model once it is ready")
    train.add_argument("--comment", help="why the alias moves")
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
        "--quantiles", type=_numbers, metavar="SHARES", help="add these quantiles, as 0.1,0.9"
    )
    predict.add_argument(
        "--on-error", choices=["refuse", "flag"], help="flag answers the rows that can be read"
    )
    predict.add_argument("--key", metavar="COLUMN", help="keep each answer under its value there")
    predict.add_argument(
        "--no-count", dest="count", action="store_false", help="a trial: no drift counts, no keys"
    )
    _add_fields(predict, "decimal=,")


def _add_scoring(score: argparse.ArgumentParser) -> None:
    score.add_argument("model", help="an id or alias")
    score.add_argument("file", nargs="?", help="a labelled table; without one, the stored score")
    _add_score_options(score)


def _add_score_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--target", help="the label column, if it has another name here")
    command.add_argument("--by", metavar="COLUMN", help="score each of its values apart")
    command.add_argument(
        "--by-edges", type=_numbers, metavar="EDGES", help="where its bands start, as 25,40,60"
    )
    command.add_argument("--reference", metavar="VALUE", help="the group that ratios are to")
    _add_fields(command, "decimal=,")


def _add_outcomes(outcomes: argparse.ArgumentParser) -> None:
    outcomes.add_argument("model", help="an id or alias")
    either = outcomes.add_mutually_exclusive_group()
    either.add_argument("file", nargs="?", help="keys with labels; without it, the live score")
    either.add_argument("--find", metavar="KEY", help="print what is kept under this key")
    either.add_argument("--delete", metavar="KEY", help="delete this key")
    outcomes.add_argument("--key", metavar="COLUMN", help="the file's column of keys")
    outcomes.add_argument("--target", help="the label column, if it has another name here")
    _add_fields(outcomes, """missing_values='["pending"]'""")


def _add_comparing(compare: argparse.ArgumentParser) -> None:
    compare.add_argument("model", help="an id or alias")
    compare.add_argument("other", help="the id or alias of its challenger")
    compare.add_argument("file", help="rows that neither has learned from, or - for standard input")
    compare.add_argument("--metric", help="the measure to judge by, such as log_loss")
    compare.add_argument(
        "--release",
        action="store_true",
        help="move the first alias to the challenger if that is better, and else exit with 3",
    )
    compare.add_argument("--comment", help="why the alias moves, besides the verdict")
    _add_score_options(compare)


def _add_moving(alias: argparse.ArgumentParser) -> None:
    alias.set_defaults(calls_service=True)
    alias.add_argument("alias")
    alias.add_argument("model", help="an id or alias")
    alias.add_argument("--expect", metavar="ID", help="refuse unless it now points there")
    alias.add_argument("--comment", help="why it moves")


def _add_exporting(export: argparse.ArgumentParser) -> None:
    export.add_argument("model", help="an id or alias")
    export.add_argument("--format", default="json", help="such as report, rules, sql or scorecard")
    _add_fields(export, "dialect=postgresql")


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


def _numbers(text: str) -> list[float]:
    try:
        return [float(each) for each in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not numbers with commas between them"
        ) from None


def _field(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not (name and has_value):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value
