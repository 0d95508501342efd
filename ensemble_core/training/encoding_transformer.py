"""Express an `Encoding` with scikit-learn's transformers, whose pickle needs no code of ours."""

from itertools import groupby
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

from ensemble_core.problems.encoding import UNSEEN_CODE, Encoding, Feature
from ensemble_core.tables.columns import FLOAT32_MAX


def make_column_transformer(encoding: Encoding) -> ColumnTransformer:
    """Return an unfitted transformer from the table's columns to the matrix of `encoding`."""
    steps: list[tuple[Any, list[str]]] = []
    for is_passthrough, features in groupby(encoding.features, attrgetter("is_passthrough")):
        if is_passthrough:
            steps.append(("passthrough", [feature.source for feature in features]))
        else:
            steps += [(_make_transformer(feature), [feature.source]) for feature in features]
    # Column names are not valid step names if they contain "__".
    return ColumnTransformer([(f"columns_{index}", *step) for index, step in enumerate(steps)])


def make_method_transformer(method: str, *args: Any) -> FunctionTransformer:
    """Return a transformer that calls `method` of its input with `args`."""
    return FunctionTransformer(methodcaller(method, *args))


def _make_transformer(feature: Feature) -> Any:
    if feature.categories is not None:
        categories = [list(feature.categories)]
        return OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False)
    if feature.coded_categories:
        return OrdinalEncoder(
            categories=[[*feature.coded_categories, np.nan]],
            handle_unknown="use_encoded_value",
            unknown_value=UNSEEN_CODE,
        )
    if feature.date_part:
        return make_method_transformer("apply", attrgetter(f"dt.{feature.date_part}"))
    return make_pipeline(
        make_method_transformer("sub", feature.offset),
        make_method_transformer("mul", feature.scale),
        make_method_transformer("clip", -FLOAT32_MAX, FLOAT32_MAX),
    )
