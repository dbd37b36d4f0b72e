"""The score and the prediction intervals that are stored with a model of any algorithm."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cartserve.metrics.evaluation import score_rows
from cartserve.metrics.scored_rows import ScoredRows
from cartserve.model.decisions import DecisionRule
from cartserve.model.schema import Schema
from cartserve.reports.intervals import Errors, MeasuredErrors
from cartserve.reports.score import Check, Score, SplitKind
from cartserve.reports.training import HeldOutImportance
from cartserve.training.evaluation.folds import FoldMaker
from cartserve.training.evaluation.held_out import HeldOutPredictions, PredictedRows
from cartserve.training.evaluation.importances import held_out_importances
from cartserve.training.evaluation.intervals import measure_errors, with_later_errors
from cartserve.training.evaluation.scoring import baseline_of, score_parts, scored_rows, units_of
from cartserve.training.evaluation.use_wording import importance_note, split_reason
from cartserve.training.learner import Learner
from cartserve.training.prepare import Prepared
from cartserve.training.relations.probe import Evidence, Probed
from cartserve.training.uses import Uses


@dataclass(frozen=True, eq=False)
class Evaluation:
    score: Score
    baseline: float
    """The mean target, or the index of the commonest class."""
    errors: Errors | None = None
    time: str | None = None
    """The column that tells later rows, if one was found."""
    importances: list[HeldOutImportance] | None = None
    importance_note: str | None = None

    @classmethod
    def of_summary(cls, rows: ScoredRows, schema: Schema, rule: DecisionRule | None) -> Self:
        """Score a summary of the training rows, which cannot tell the mean absolute error."""
        score = score_rows(rows, "training", schema.classes, rule)
        score = score.model_copy(update={"mae": None, "training_score": score.score})
        return cls(score, float(rows.baselines[0]))


@dataclass(frozen=True, eq=False)
class _Use:
    """One way to hold rows out, and how the model does under it."""

    learner: Learner[Any, Any]
    fold_maker: FoldMaker
    column: str | None = None
    easier: "_Use | None" = None
    """The use that a quick tree found clearly easier than this one."""
    is_found_date: bool = False
    """The model was chosen for later rows, and so need not do worse on them."""
    may_lead: bool = True
    """It is named, or the table's layout shows it."""

    @property
    def is_harder(self) -> bool:
        if self.easier is None:
            return self.is_found_date
        own, easier = self.score, self.easier.score
        # With a rare class, the accuracy hardly moves.
        return own.score < easier.score or (own.roc_auc or 0) < (easier.roc_auc or 0)

    @cached_property
    def held_out(self) -> HeldOutPredictions:
        return self.learner.predict_held_out(self.fold_maker)

    @cached_property
    def score(self) -> Score:
        held_out, schema = self.held_out, self.learner.dataset.schema
        return score_parts(
            held_out.parts, held_out.method, self.fold_maker, schema, self.learner.params.objective
        )

    def importances(self) -> list[HeldOutImportance] | None:
        learner, units = self.learner, units_of(self.held_out.parts, self.fold_maker)
        return held_out_importances(
            self.held_out, units, learner.examples, learner.dataset.schema, learner.params.objective
        )

    def check(self, chosen: "_Use", split: SplitKind | None = None) -> Check:
        return Check(
            split=split or self.fold_maker.kind,
            column=self.column,
            score=self.score.score,
            interval=self.score.interval,
            roc_auc=self.score.roc_auc,
            harder=self.is_harder,
            chosen=self is chosen,
        )


def evaluate(
    learner: Learner[Any, Any], uses: Uses
) -> tuple[Evaluation, HeldOutPredictions | None]:
    """Score the test table, else held-out rows, else the training rows.

    It also gives the predictions for the test table, or for the learner's own held-out rows.
    """
    dataset, fold_maker, schema = learner.dataset, learner.fold_maker, learner.dataset.schema
    objective, prepared = learner.params.objective, uses.prepared
    baseline = baseline_of(dataset.training, fold_maker.all_rows, schema)
    on_training_rows = score_parts(
        [learner.on_training_rows], "training", fold_maker, schema, objective
    )
    unseen = None
    if dataset.test is not None:
        part = PredictedRows(learner.final, dataset.test, np.arange(len(dataset.test)))
        unseen, rows = HeldOutPredictions("test", [part]), scored_rows(part, baseline)
        score = score_rows(rows, "test", dataset.test_classes, fold_maker.data.rule, objective)
        errors = None
        if schema.classes is None:
            errors = Errors(**dict(measure_errors(unseen, dataset.training)))
        importances = held_out_importances(unseen, None, dataset.training, schema, objective)
        evaluation = Evaluation(score, baseline, errors, prepared.relations.date, importances)
    elif learner.scoring_folds:
        own, random = _own_and_random(learner, prepared)
        evaluation, unseen = _for_leading_use(own, random, uses, baseline), own.held_out
    else:
        evaluation = Evaluation(on_training_rows, baseline)
    score = evaluation.score.model_copy(update={"training_score": on_training_rows.score})
    return replace(evaluation, score=score), unseen


def other_fold_makers(uses: Uses) -> list[FoldMaker]:
    """Those beside its own that `evaluate` will ask a learner about, as far as is known by now."""
    own = uses.prepared.fold_maker
    is_random = own.groups is None and own.times is None
    tried = [probed.fold_maker for probed in uses.worth_measuring]
    return tried if is_random else [uses.prepared.random, *tried]


def _own_and_random(learner: Learner[Any, Any], prepared: Prepared) -> tuple[_Use, _Use]:
    """Give the use that the model was chosen for, and the one for rows like the training rows."""
    schema, fold_maker, date = learner.dataset.schema, learner.fold_maker, prepared.relations.date
    column = schema.time or date or schema.group
    if column is not None:
        random = _Use(learner, prepared.random)
        return _Use(learner, fold_maker, column, is_found_date=date is not None), random
    own = _Use(learner, fold_maker)
    has_copies = fold_maker.groups is not None
    return own, _Use(learner, replace(fold_maker, groups=None)) if has_copies else own


def _for_leading_use(own: _Use, random: _Use, uses: Uses, baseline: float) -> Evaluation:
    """Measure the model on the hardest subject and time. The worst that the layout shows leads."""
    learner, schema = own.learner, own.learner.dataset.schema
    easier = random if uses.prepared.relations.date else own
    tried = [
        _Use(
            learner,
            probed.fold_maker,
            probed.candidate.column,
            easier,
            may_lead=probed.candidate.evidence > Evidence.NONE,
        )
        for probed in uses.worth_measuring
    ]
    harder = [use for use in tried if use.is_harder]
    shown = [use for use in harder if use.may_lead]
    # Random folds flatter wherever anything else applies, so they are then no contender.
    contenders = shown if shown and own.column is None else [own, *shown]
    chosen = max(contenders, key=lambda use: use.held_out.mean_squared_error())

    checks = [random.check(chosen, "random")]
    checks += [use.check(chosen) for use in (own, *tried) if use is not random]
    checks += [_quick_check(each) for each in uses.probed if each not in uses.worth_measuring]
    score = chosen.score.model_copy(update={"split": chosen.fold_maker.kind, "checks": checks})
    reason = split_reason(score, schema, uses.prepared.relations.reasons())
    score = score.model_copy(update={"split_reason": reason})

    later = next((use for use in (own, *harder) if use.fold_maker.kind == "time"), None)
    new_subjects = next((use for use in harder if use is not later), None)
    errors = None if schema.classes else _errors_of(own, random, later, new_subjects, uses)
    time = later.column if later and later.may_lead else None
    note = importance_note(own.check(chosen), chosen.check(chosen))
    return Evaluation(score, baseline, errors, time, own.importances(), note)


def _errors_of(
    own: _Use, random: _Use, later: _Use | None, new_subjects: _Use | None, uses: Uses
) -> Errors:
    """Keep the errors of each kind of row, and what it takes to tell the kinds apart."""
    examples, within = own.learner.examples, own
    if own is later:
        has_group = examples.groups is not None
        within = _Use(own.learner, replace(own.fold_maker, times=None)) if has_group else random

    def errors_under(use: _Use) -> MeasuredErrors:
        errors = measure_errors(use.held_out, examples)
        if later is None or later.fold_maker.times is None:
            return errors
        return with_later_errors(errors, later.held_out, later.fold_maker.times)

    return Errors(
        **dict(errors_under(within)),
        time=later.column if later else None,
        latest_time=_latest_time(later) if later else None,
        subjects=_known_subjects(uses) if new_subjects else None,
        of_new_subjects=errors_under(new_subjects) if new_subjects else None,
    )


def _latest_time(later: _Use) -> float | None:
    """Rows after this count as later. Without a column to tell them by, all rows do."""
    schema, times = later.learner.dataset.schema, later.fold_maker.times
    if later.column is None or times is None:
        return None
    if schema.time is not None:
        return float(times.max())
    values = later.learner.examples.features[:, schema.index_of(later.column)]
    latest = float(np.nanmax(values))
    # Of a series' last year, more rows may still be to come.
    is_open = later.may_lead and np.count_nonzero(values == latest) > 1
    return float(np.nextafter(latest, -np.inf)) if is_open else latest


def _known_subjects(uses: Uses) -> dict[str, list[float] | None]:
    """Of the subject that was measured, and of any whose new values are no harder than its."""
    dataset, measured = uses.prepared.dataset, uses.worth_measuring[0]
    known: dict[str, list[float] | None] = {}
    for probed in uses.probed:
        name, is_subject = probed.candidate.column, probed.candidate.split == "group"
        is_covered = probed is measured or (probed.is_harder and probed.loss <= measured.loss)
        if name is not None and is_subject and is_covered:
            index = dataset.schema.index_of(name)
            values = np.unique(dataset.training.features[:, index])
            is_number = dataset.schema.features[index].type == "number"
            known[name] = values[~np.isnan(values)].tolist() if is_number else None
    return known


def _quick_check(probed: Probed) -> Check:
    return Check(
        split=probed.candidate.split,
        column=probed.candidate.column,
        score=probed.score.score,
        interval=probed.score.interval,
        roc_auc=probed.score.roc_auc,
        measured_with="quick_tree",
        harder=probed.is_harder,
    )
