"""How much room a model of many trees takes, and may take."""

from cartserve.errors import BadInput

_BYTES_PER_NODE, _BYTES_PER_VALUE, _BYTES_PER_CATEGORY = 64, 12, 4


def bytes_of(n_nodes: int, n_values: int, n_categories: int) -> int:
    return (
        _BYTES_PER_NODE * n_nodes + _BYTES_PER_VALUE * n_values + _BYTES_PER_CATEGORY * n_categories
    )


def check_size(n_bytes: float, most_bytes: float) -> None:
    if n_bytes > most_bytes:
        raise BadInput(
            f"This model would take about {n_bytes / 2**20:,.0f} MiB, and may take "
            f"{most_bytes / 2**20:,.0f}. Lower `n_estimators` or `max_leaf_nodes`, or raise "
            "`min_samples_leaf`."
        )
