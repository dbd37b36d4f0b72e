"""Keep a column's words only if they tell more of the target than so many words would by luck.

Among thousands of words, some always seem to. So the column is judged as a whole, by a permutation
test. No word is picked by the target here, since held-out rows would then have had a say.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cartserve.basics.arrays import Floats, Ints, offsets
from cartserve.basics.sparse import (
    Matrix,
    SparseMatrix,
    as_sparse,
    dense,
    stable_order,
    take_columns,
)
from cartserve.datasets.dataset import FEWEST_ROWS_TO_TUNE, Dataset
from cartserve.errors import quoted
from cartserve.model.parts import Splitter
from cartserve.model.schema import Feature, Schema
from cartserve.params.tree import TreeParams
from cartserve.reports.warnings import ReportedWarning, WarningCode
from cartserve.training.cart.growing.grower import grow_tree
from cartserve.training.sorting.sorted_columns import SortedColumns
from cartserve.training.sorting.targets import Targets

_PERMUTATIONS = 199
"""Each of two statistics must beat them all, so one column of noise in a hundred passes."""
_FIRST_PERMUTATIONS, _BEYOND_DOUBT = 20, 3
"""A statistic that is so many times the highest of the first few needs no more."""
_MOST_CLASSES = 10
_MOST_DENSE_CELLS = 30_000_000
_COMMON_ROWS, _COMMON_SHARE = 20, 0.01
"""A word is common if it is in either so many rows or such a share of them."""
_QUICK_TREE = TreeParams(max_leaf_nodes=64, min_samples_leaf=20, category_penalty=1.0)
_ROUNDING = 1e-9


def schema_with_telling_categories(dataset: Dataset) -> Schema:
    """Drop the words of each category if they tell nothing of its levels.

    The tables must still be encoded. So only one row of each level is ever parted into its words.
    """
    schema = dataset.schema
    columns = [each for each in schema.features if each.words and each.type == "category"]
    if not columns or len(dataset.training) < FEWEST_ROWS_TO_TUNE:
        return schema
    outputs = _as_outputs(dataset)
    mute = {each.name for each in columns if not _tells_of_levels(each, dataset, outputs)}
    return schema.keeping(
        [each.word is None or each.name not in mute for each in schema.split_features]
    )


def with_telling_texts(dataset: Dataset, threads: int | None) -> Dataset:
    """Drop a text's words if they tell nothing, and the text if it has nothing else to tell."""
    schema, matrix = dataset.schema, dataset.training.features
    columns = [each for each in schema.features if each.type == "text"]
    if not columns or len(matrix) < FEWEST_ROWS_TO_TUNE:
        return dataset
    outputs = _as_outputs(dataset)
    residuals = cache(partial(_residuals, dataset, outputs, threads))
    mute = [each for each in columns if not _tells_of_rows(each, dataset, outputs, residuals)]
    if not mute:
        return dataset
    names = {each.name for each in mute}
    blank = {name for name in names if not np.isnan(matrix[:, schema.index_of(name)]).any()}
    if len(blank) == len(schema.features):
        blank.clear()  # A learner needs a column, even to make one leaf.
    dataset = dataset.keeping(
        [each.name not in (blank if each.word is None else names) for each in schema.split_features]
    )
    if not any(each.words for each in dataset.schema.features):
        dataset = dataset.with_features(dense)
    return replace(dataset, warnings=dataset.warnings + list(map(_unused_text, mute)))


def with_common_words(dataset: Dataset) -> Dataset:
    """Drop the rare words, which trees that are never pruned would split off one by one."""
    features = dataset.schema.split_features
    if not any(each.word for each in features):
        return dataset
    cells = as_sparse(dataset.training.features)
    fewest = min(_COMMON_ROWS, _COMMON_SHARE * len(cells))
    n_rows = np.bincount(cells.columns, minlength=cells.width)
    return dataset.keeping(
        [each.word is None or n >= fewest for each, n in zip(features, n_rows, strict=True)]
    )


def with_few_words(dataset: Dataset) -> Dataset:
    """Keep as many of each column's commonest words as can be held with a cell for every row."""
    columns = {each.name: each for each in dataset.schema.features if each.words}
    if not columns:
        return dataset
    most = _MOST_DENSE_CELLS // (len(dataset.training) * len(columns))
    return dataset.keeping(
        [
            each.word is None or columns[each.name].place_of_word[each.word] < most
            for each in dataset.schema.split_features
        ]
    )


def _tells_of_levels(column: Feature, dataset: Dataset, outputs: Floats) -> bool:
    """Levels that have the same words count as one."""
    schema, matrix = dataset.schema, dataset.training.features
    codes = matrix[:, schema.index_of(column.name)]
    rows = np.flatnonzero(~np.isnan(codes))
    _, first_rows, level_of_row = np.unique(codes[rows], return_index=True, return_inverse=True)
    words = [each for each in schema.split_features if each.word and each.name == column.name]
    flags = as_sparse(Splitter(schema.features, words).split(matrix[rows[first_rows]]))
    keys = _keys_of_rows(flags)
    _, distinct_levels, merged_level = np.unique(keys, return_index=True, return_inverse=True)
    means = _means_by(merged_level[level_of_row], outputs[rows])
    return _go_together(flags[distinct_levels], means)


def _tells_of_rows(
    column: Feature, dataset: Dataset, outputs: Floats, residuals: Callable[[], Floats]
) -> bool:
    if not column.words:
        return False
    features, matrix = dataset.schema.split_features, dataset.training.features
    own = [i for i, each in enumerate(features) if each.word and each.name == column.name]
    flags = as_sparse(take_columns(matrix, own))
    rows = np.flatnonzero(~np.isnan(matrix[:, dataset.schema.index_of(column.name)]))
    keys = _keys_of_rows(flags)[rows]

    def in_canonical_order(values: Floats) -> tuple[SparseMatrix, Floats]:
        order = rows[np.lexsort((*values[rows].T, keys))]
        return flags[order], values[order]

    # What the other columns explain can drown what the words add.
    return _go_together(*in_canonical_order(outputs)) or (
        len(dataset.schema.features) > 1 and _go_together(*in_canonical_order(residuals()))
    )


def _keys_of_rows(flags: SparseMatrix) -> Ints:
    """Equal for rows with the same words."""
    by_word = np.random.RandomState(0).randint(1 << 39, size=flags.width, dtype=np.int64)
    return np.bincount(flags.rows_of_cells(), by_word[flags.columns], len(flags))


def _go_together(flags: SparseMatrix, values: Floats) -> bool:
    """Whether the words part these rows' values more than they part the values of any others."""
    statistics = _statistics(flags, values)
    observed, highest = next(statistics) * (1 - _ROUNDING), np.zeros(2)
    for n_done, by_luck in zip(range(1, _PERMUTATIONS + 1), statistics, strict=False):
        highest = np.maximum(highest, by_luck)
        if (highest >= observed).all():
            return False
        if n_done == _FIRST_PERMUTATIONS and (observed > _BEYOND_DOUBT * highest).any():
            break
    return True


def _statistics(flags: SparseMatrix, values: Floats) -> Iterator[Floats]:
    """The sum and the greatest of the words' gains: as they are, and then after each shuffle.

    The sum shows many weak words, and the greatest a single strong one.
    """
    n_rows, sizes = len(flags), np.bincount(flags.columns, minlength=flags.width)
    rows = flags.rows_of_cells()[stable_order(flags.columns, flags.width)]
    sizes = sizes[sizes > 0]
    starts, scales = offsets(sizes)[:-1], n_rows / (sizes * np.maximum(n_rows - sizes, 1))
    deviations = (values - values.mean(axis=0)).T
    deviations /= np.where(deviations.any(axis=1), deviations.std(axis=1), 1)[:, None]
    chance, order = np.random.RandomState(0), np.arange(n_rows)
    while True:
        sums = (np.add.reduceat(each[order].take(rows), starts) for each in deviations)
        gains = scales * sum(map(np.square, sums))
        yield np.array([gains.sum(), gains.max()])
        chance.shuffle(order)


def _as_outputs(dataset: Dataset) -> Floats:
    """Flags of the commonest classes, or a number's rank, so that no wild value decides."""
    targets = dataset.training.targets
    if dataset.schema.classes is None:
        _, level_of_row, counts = np.unique(targets, return_inverse=True, return_counts=True)
        ranks: Floats = (counts.cumsum() - counts / 2)[level_of_row]
        return ranks[:, None]
    return Targets(targets, len(dataset.schema.classes)).outputs(_MOST_CLASSES)


def _residuals(dataset: Dataset, outputs: Floats, threads: int | None) -> Floats:
    """What is left of the outputs beside a quick tree on all but the words."""
    features = [each for each in dataset.schema.split_features if each.word is None]
    matrix: Matrix = dense(take_columns(dataset.training.features, range(len(features))))
    columns = SortedColumns.of(matrix, features, threads)
    if (classes := dataset.schema.classes) is None:
        targets, params = Targets(outputs[:, 0], 0), _QUICK_TREE.changed(criterion="squared_error")
    else:
        targets = Targets(dataset.training.targets, len(classes))
        params = _QUICK_TREE.changed(criterion="gini")
    leaves = grow_tree(columns, targets, None, params).leaves_of(matrix)
    residuals: Floats = outputs - _means_by(leaves, outputs)[leaves]
    return residuals


def _means_by(groups: Ints, values: Floats) -> Floats:
    sums = np.column_stack([np.bincount(groups, each) for each in values.T])
    means: Floats = sums / np.bincount(groups).clip(min=1)[:, None]
    return means


def _unused_text(column: Feature) -> ReportedWarning:
    why = "tell no more of the target than luck would" if column.words else "are all too rare"
    message = f"{quoted(column.name)} is text, but its words {why}, and are not used."
    return ReportedWarning(code=WarningCode.FREE_TEXT, column=column.name, message=message)
