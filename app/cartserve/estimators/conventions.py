"""What scikit-learn asks of an estimator. It is imported only where a caller is using it."""

import inspect
import sys
from copy import deepcopy
from functools import cache
from typing import Any, ClassVar, Self, cast

from cartserve.basics.labels import Task
from cartserve.errors import BadInput, NotFitted, listed, quoted


class Estimator:
    """Its parameters are the keywords of `__init__`, kept as they came, and checked by `fit`."""

    _task: ClassVar[Task]

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return _defaults_of(cast(type, cls))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **parameters: Any) -> Self:
        known = self._defaults()
        for name in parameters.keys() - known.keys():
            raise BadInput(
                f"{type(self).__name__} has no parameter {quoted(name)}, only "
                f"{listed(known, most=len(known))}.",
                field=name,
            )
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        changed = (f"{name}={text}" for name, text in self._changed_parameters().items())
        return f"{type(self).__name__}({', '.join(changed)})"

    def _changed_parameters(self) -> dict[str, str]:
        """Those that are not at their default, as Python writes them."""
        shown = {name: repr(getattr(self, name)) for name in self._defaults()}
        return {name: text for name, text in shown.items() if text != repr(self._defaults()[name])}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        classifies = self._task == "classification"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else RegressorTags(),
            input_tags=InputTags(allow_nan=True, sparse=True),
        )

    @property
    def _estimator_type(self) -> str:
        """Before version 1.6, scikit-learn reads this and `_more_tags` in place of the tags."""
        return "classifier" if self._task == "classification" else "regressor"

    def _more_tags(self) -> dict[str, Any]:
        return {"allow_nan": True, "requires_y": True}

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn's pipelines and searches which methods want `sample_weight`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in vars(self):
            return deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in (request.fit, request.score):
            method.add_request(param="sample_weight", alias=None)
        return request

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """With metadata routing, say whether `fit` is given weights, or under which name."""
        return self._set_request("fit", sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """With metadata routing, say whether `score` is given weights, or under which name."""
        return self._set_request("score", sample_weight)

    def _set_request(self, method: str, alias: bool | str | None) -> Self:
        request = self.get_metadata_routing()
        getattr(request, method).add_request(param="sample_weight", alias=alias)
        self._metadata_request: Any = request  # Under this name, `clone` keeps it.
        return self


@cache
def _defaults_of(kind: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}


def not_fitted(estimator: Estimator) -> Exception:
    kind: type[Exception] = scikit_learns("NotFittedError", otherwise=NotFitted)
    return kind(f"This {type(estimator).__name__} is not fitted yet. Call `fit` first.")


def scikit_learns(name: str, otherwise: type) -> Any:
    """One of scikit-learn's exceptions. Whoever catches one has imported it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)
