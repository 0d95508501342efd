"""Load an XGBoost or LightGBM model file. Both formats are data, so loading runs no code."""

import ctypes
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.training.importing.library_model import LibraryModel
from ensemble_core.training.importing.lightgbm_models import (
    parse_lightgbm_text,
    read_lightgbm_text,
    wrap_predict,
)

SIGNATURE_LENGTH = 64  # bytes
_XGBOOST_SIGNATURE = re.compile(rb'\s*\{(\s*"learner"\s*:\s*\{|L\0{7}\x07learner)')
_LIGHTGBM_SIGNATURE = re.compile(rb"tree\r?\nversion=")
_PICKLE_SIGNATURE = re.compile(rb"\x80[\x02-\x05]")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav")
_SAVING_ADVICE = (
    'Save an XGBoost model with model.save_model("model.json"), or a LightGBM model with '
    'model.booster_.save_model("model.txt"). Open any other tree model from Python, with '
    "ensemble_core.explore_model(model, X, y)."
)


def is_model_file(head: bytes) -> bool:
    """Return whether a file that starts with `head` is in a model format."""
    return bool(_XGBOOST_SIGNATURE.match(head) or _LIGHTGBM_SIGNATURE.match(head))


def reject_pickle(name: str, head: bytes) -> None:
    """Raise InputError if the file `name`, which starts with `head`, is a pickle."""
    is_spss = head.startswith(b"$FL")  # also has the suffix .sav
    if _PICKLE_SIGNATURE.match(head) or (name.lower().endswith(_PICKLE_SUFFIXES) and not is_spss):
        raise InputError(
            "It is a pickle, which is never loaded, because loading one can run any code. "
            f"{_SAVING_ADVICE} Save a table as CSV or Parquet."
        )


def read_model_file(content: bytes) -> tuple[LibraryModel, Sequence[Sequence[Any]]]:
    """Parse an XGBoost JSON or UBJ file, or a LightGBM text file.

    Returns
    -------
    model : LibraryModel
        Its `predict` takes the matrix of `read_columns`, and does not use the converted trees.
    pandas_categories : sequence of sequence
        For LightGBM, which does not say which columns these labels belong to; otherwise empty.

    Raises
    ------
    InputError
        If `content` is in another format, is damaged, or holds an unsupported kind of model.
    """
    if not is_model_file(content):
        raise InputError(
            f"It is not an XGBoost JSON or UBJ file, or a LightGBM text file. {_SAVING_ADVICE}"
        )
    try:
        if _XGBOOST_SIGNATURE.match(content):
            return _read_xgboost_file(content), ()
        text = content.decode().replace("\r\n", "\n")
        sections = parse_lightgbm_text(text)
        model = read_lightgbm_text(sections)
        predict = partial(_predict_with_treelite, text, model.missing_range)
        return replace(model, predict=wrap_predict(sections, predict)), sections.pandas_categories
    except InputError:
        raise
    except ValueError, LookupError, TypeError, ArithmeticError, RecursionError:
        raise InputError("The model file is damaged or incomplete. Save it again.") from None


def _read_xgboost_file(content: bytes) -> LibraryModel:
    # Imported here, so that only a worker loads XGBoost.
    import xgboost

    from ensemble_core.training.importing.xgboost_models import read_xgboost_model

    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(content.lstrip()))
    if booster.attr("scikit_learn") and booster.attr("best_iteration"):
        booster = booster[: booster.best_iteration + 1]  # as the estimator that saved it predicts
    return read_xgboost_model(booster)


def _predict_with_treelite(
    text: str, missing_range: tuple[float, float] | None, matrix: np.ndarray
) -> np.ndarray:
    """Return what LightGBM's `Booster.predict` does, by treelite's own parser and traversal."""
    import treelite

    if missing_range:
        # treelite ignores zero_as_missing, so pass NaN for 0 and make the splits expect NaN.
        infos = parse_lightgbm_text(text).header["feature_infos"].split(" ")
        is_numeric = np.array([info.startswith("[") for info in infos])
        low, high = missing_range
        matrix = np.where(is_numeric & (matrix > low) & (matrix <= high), np.nan, matrix)
        text = re.sub(r"(?m)(?<=^decision_type=).*", _replace_missing_types, text)
    # treelite's Python API needs a path or LightGBM itself, and uploads are never written to disk.
    handle = ctypes.c_void_p()
    core: Any = treelite.core
    load = core._LIB.TreeliteLoadLightGBMModelFromString
    core._check_call(load(text.encode(), b"{}", ctypes.byref(handle)))
    outputs = treelite.gtil.predict(treelite.Model(handle=handle), matrix, nthread=1)
    outputs = outputs.reshape(len(matrix), -1)
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


def _replace_missing_types(line: re.Match[str]) -> str:
    """Change each numeric split's missing type from zero to NaN, keeping its default side."""
    return " ".join({"4": "8", "6": "10"}.get(code, code) for code in line[0].split())
