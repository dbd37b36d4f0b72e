"""A JSON document to a model, with every check that a stranger's document needs."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cartserve.basics.bounds import MOST_CLASSES
from cartserve.basics.labels import category_key
from cartserve.basics.rounding import is_rounding_of, without_noise
from cartserve.basics.words import words_of
from cartserve.errors import BadInput, quoted
from cartserve.exports.document import ModelDocument, checksum_of
from cartserve.exports.node_columns import NodeColumns
from cartserve.model.date_parts import part_feature
from cartserve.model.decisions import DecisionRule
from cartserve.model.ensemble import Ensemble
from cartserve.model.leaves import LinearLeaves
from cartserve.model.model import Model
from cartserve.model.node_details import NodeDetails
from cartserve.model.schema import Feature, Schema
from cartserve.model.tree import BY_THRESHOLD, Tree
from cartserve.model.trees import Trees
from cartserve.model.values import ValueTable
from cartserve.params.base import Algorithm
from cartserve.reports.profile import Profile
from cartserve.reports.training import TrainingReport
from cartserve.reports.warnings import ReportedWarning, WarningCode

_EDITED = ReportedWarning(
    code=WarningCode.EDITED_MODEL,
    message="The trees were edited after this model was exported. Its score, its intervals and "
    "its counts of training rows are those from before. Score it on a table again.",
)


def model_from(document: ModelDocument, node_lists: Iterable[NodeColumns]) -> Model:
    """`node_lists` stand for the document's `nodes`, or for each of its `trees`."""
    model = _as_written(document, node_lists)
    is_edited = document.checksum not in (None, checksum_of(model))
    if model.node_details is not None and model.is_single_tree:
        model = _shown_as_it_predicts(model, model.node_details, is_edited)
    if not is_edited or _EDITED in model.report.warnings:
        return model
    warnings = [*model.report.warnings, _EDITED]
    return replace(model, report=model.report.model_copy(update={"warnings": warnings}))


def _shown_as_it_predicts(model: Model, details: NodeDetails, is_edited: bool) -> Model:
    """A short threshold and a linear leaf's value were worked out from what an edit can change.

    An earlier version has no checksum, so there only a threshold that does not fit tells of one.
    """
    tree, leaves, shown = model.tree, model.ensemble.leaves, details.shown_threshold.copy()
    for node in np.flatnonzero(tree.split_kind == BY_THRESHOLD).tolist():
        exact, feature = (
            float(tree.threshold[node]),
            model.schema.split_features[tree.feature[node]],
        )
        if is_edited or not is_rounding_of(float(shown[node]), exact, feature.type == "datetime"):
            shown[node] = without_noise(exact)
    if isinstance(leaves, LinearLeaves):
        tree = replace(tree, values=ValueTable.from_dense(leaves.own_values()[:, None]))
    ensemble = Ensemble.mean_of(Trees.only(tree), leaves)
    return replace(model, ensemble=ensemble, node_details=replace(details, shown_threshold=shown))


def _as_written(document: ModelDocument, node_lists: Iterable[NodeColumns]) -> Model:
    schema, report, algorithm = document.table, document.outcome, _algorithm_of(document)
    _check_schema(schema, report)
    _check_additions(schema, report)
    if document.nodes is not None:
        (nodes,) = node_lists
        tree = nodes.tree(schema, is_boosted=False)
        details = nodes.details(tree, has_intervals=report.errors is not None)
        ensemble = Ensemble.mean_of(Trees.only(tree), nodes.leaves(tree, schema))
        return Model(algorithm, schema, report, int(tree.samples[0]), ensemble, details)
    trees, row_weights, observed, is_boosted = [], [], [], algorithm != "forest"
    for number, nodes in enumerate(node_lists):
        try:
            if nodes.formulas:
                raise BadInput("Only a single tree can have formulas.")
            trees.append(nodes.tree(schema, is_boosted))
            row_weights.append(nodes.fields["row_weight"])
            if algorithm == "additive":
                observed.append(_observed_in_term(nodes, trees[-1]))
        except BadInput as error:
            raise BadInput(f"In tree {number}: {error.detail}", field=f"trees.{number}") from None
    joined = Trees.joined(trees)
    ensemble = _boosted_ensemble(document, joined) if is_boosted else Ensemble.mean_of(joined)
    if is_boosted and not np.isnan(by_node := np.concatenate(row_weights)).any():
        ensemble = replace(ensemble, row_weights=by_node)
    of_terms = (
        NodeDetails(joined.nodes.threshold, ValueTable.stacked(observed)) if observed else None
    )
    return Model(algorithm, schema, report, document.rows or 0, ensemble, of_terms)


def _observed_in_term(nodes: NodeColumns, tree: Tree) -> ValueTable:
    if len(tree.used_features) > 2:
        raise BadInput("A term of an additive model has one feature, or two.")
    observed = nodes.details(tree, has_intervals=False).observed
    if observed is None or not np.array_equal(observed.columns, tree.values.columns):
        raise BadInput("Each node of a term needs a `mean`, or the `counts` of its own class.")
    return observed


def _algorithm_of(document: ModelDocument) -> Algorithm:
    """The algorithm that the document's fields are those of."""
    algorithm: Algorithm
    is_boosted = document.link is not None or document.base_scores is not None
    if document.nodes is not None and document.trees is None and not is_boosted:
        algorithm = "tree"
    elif document.nodes is None and document.trees is not None and document.rows is not None:
        algorithm = "boosting" if is_boosted else "forest"
        if is_boosted and document.algorithm == "additive":
            algorithm = "additive"
    else:
        raise BadInput("Send either `nodes`, or `trees` and `rows`.", field="nodes")
    if document.algorithm not in (None, algorithm):
        raise BadInput(
            f"The `algorithm` is `{document.algorithm}`, but the fields are for `{algorithm}`.",
            field="algorithm",
        )
    return algorithm


def _boosted_ensemble(document: ModelDocument, trees: Trees) -> Ensemble:
    schema, report, link = document.table, document.outcome, document.link
    if link is None or (link == "softmax") != (schema.classes is not None):
        raise BadInput(
            "The `link` is `softmax` for classes, or else `identity`, `non_negative` or `log`.",
            field="link",
        )
    if len(document.base_scores or []) != schema.n_outputs:
        raise BadInput("`base_scores` needs one for each class, or just one.", field="base_scores")
    if report.errors is not None and report.errors.spread_curve is None:
        raise BadInput("Boosted `errors` need a `spread_curve`.", field="outcome.errors")
    ensemble = Ensemble(trees, False, np.array(document.base_scores), link)
    outputs = np.repeat(list(map(ensemble.output_of, range(len(trees)))), np.diff(trees.roots))
    if len(trees) % ensemble.n_scores or (trees.nodes.values.columns != outputs).any():
        raise BadInput(
            "Each round needs a tree for each class, in their order; of two, only for the second.",
            field="trees",
        )
    return ensemble


def _check_schema(schema: Schema, report: TrainingReport) -> None:
    classes, score = schema.classes, report.score
    if (schema.task == "classification") != bool(classes) or classes == []:
        raise BadInput("Classification needs `classes`; regression has none.", field="table")
    if len(schema.target.categories) != len(classes or []) or len(classes or []) > MOST_CLASSES:
        raise BadInput("The target's `categories` must match `classes`.", field="table")
    if len({feature.name for feature in schema.features}) < len(schema.features):
        raise BadInput("Two features have the same name.", field="table.features")
    for feature in [schema.target, *schema.features]:
        keys = {category_key(text, feature.case_sensitive) for text in feature.categories} - {""}
        codes = range(len(feature.categories))
        known = all(code in codes for code in feature.other_spellings.values())
        stray = (codes or feature.ordered) and feature.type != "category"
        if len(keys) < len(codes) or not known or stray or (feature.low or 0) > (feature.high or 0):
            raise BadInput(
                f"The categories or range of {quoted(feature.name)} are inconsistent.",
                field="table.features",
            )
    sizes = {len(score.classes or []), *map(len, score.confusion_matrix or [])}
    if len(sizes | {len(score.confusion_matrix or [])}) > 1:
        raise BadInput("The confusion matrix must match its classes.", field="outcome.score")


def _check_additions(schema: Schema, report: TrainingReport) -> None:
    """What a model has beside its columns and its tree."""
    dates = {
        each.name for each in schema.features if each.type == "datetime" and not each.time_only
    }
    for feature in schema.date_parts or []:
        is_known = feature.part and feature == part_feature(feature.name, feature.part)
        if not is_known or feature.name not in dates:
            raise BadInput(f"{quoted(feature.name)} has no such part.", field="table.date_parts")
    for feature in [schema.target, *schema.features]:
        _check_words(feature, may_have_any=feature is not schema.target)
    if any(feature.part for feature in [schema.target, *schema.features]):
        raise BadInput("Only `date_parts` can have a `part`.", field="table.features")
    if schema.classes is not None and report.guess not in range(len(schema.classes)):
        raise BadInput("The `guess` must be the index of a class.", field="outcome.guess")
    DecisionRule.of(schema, int(report.guess))
    if len(report.held_out_importances or schema.features) != len(schema.features):
        raise BadInput(
            "`held_out_importances` needs one for each feature.",
            field="outcome.held_out_importances",
        )
    subjects = report.errors.subjects if report.errors else None
    if (subjects or {}).keys() - {feature.name for feature in schema.features}:
        raise BadInput("The `subjects` must be features.", field="outcome.errors")
    if report.profile is not None and not _fits(report.profile, schema):
        raise BadInput("The profile must match the features and classes.", field="outcome.profile")


def _check_words(feature: Feature, may_have_any: bool) -> None:
    """An export writes a word into patterns and queries, so it must be no more than a word."""
    words = feature.words or []
    is_allowed = may_have_any and (feature.type == "text" or feature.is_nominal)
    if (words and not is_allowed) or len(set(words)) < len(words):
        raise BadInput(f"{quoted(feature.name)} cannot have these words.", field="table.features")
    for word in words:
        if word not in words_of(word):
            raise BadInput(
                f"In {quoted(feature.name)}, {quoted(word)} is not one word in lower case.",
                field="table.features",
            )


def _fits(profile: Profile, schema: Schema) -> bool:
    classes = list(range(len(schema.classes or [])))
    columns = zip(
        [*profile.features, *(profile.date_parts or [])], schema.split_features, strict=False
    )
    of_numbers = [bins for bins, feature in columns if feature.type != "category"]
    return (
        not any(
            each.pools
            for each in (
                *of_numbers,
                profile.answers,
                *(profile.probabilities or []),
                *(profile.words or []),
            )
        )
        and len(profile.features) == len(schema.features)
        and len(profile.date_parts or []) in (0, len(schema.date_parts or []))
        and profile.answers.levels == classes
        and all(each.class_index in classes for each in profile.probabilities or [])
    )
