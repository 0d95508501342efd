"""Export a model as a standalone script or notebook for pandas and scikit-learn or XGBoost."""

import ast
import json
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from ensemble_core.analysis.evaluation.test_set import DEFAULT_LOG, EvaluationLog
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.export.encoding_code import build_encoding_code
from ensemble_core.export.model_code import build_fit_code
from ensemble_core.export.reading_code import build_reading_code, get_file_recipe
from ensemble_core.export.saving_code import build_load_code, build_save_code
from ensemble_core.export.score_code import METRIC_FUNCTIONS, build_score_code
from ensemble_core.export.split_code import build_split_code, list_read_columns
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

_LIBRARY_MODULES = {
    "pandas": "pandas",
    "NumPy": "numpy",
    "scikit-learn": "sklearn",
    "XGBoost": "xgboost",
}
_IMPORT_MODULES = {
    "SimpleImputer": "sklearn.impute",
    **{function: "sklearn.metrics" for function, _ in METRIC_FUNCTIONS.values()},
    "coo_array": "scipy.sparse",
    "connected_components": "scipy.sparse.csgraph",
    "train_test_split": "sklearn.model_selection",
    "FunctionTransformer": "sklearn.preprocessing",
    "Pipeline": "sklearn.pipeline",
    "make_pipeline": "sklearn.pipeline",
    "shuffle": "sklearn.utils",
}
_FIXED_IMPORTS = ("from pathlib import Path", "", "import cloudpickle", "import pandas as pd")
_READER_PACKAGES = {"excel": "python-calamine", "parquet": "pyarrow"}


@dataclass(frozen=True)
class _Section:
    """A block of the script, or a heading cell and a code cell of the notebook."""

    heading: str  # never user input, which appears only in `code`, quoted by `repr`
    code: str


@validate_arguments
def export_script(model: Model, log: EvaluationLog = DEFAULT_LOG) -> str:
    """Return a Python script that reads the data, refits and scores the model, and saves it.

    Parameters
    ----------
    model : Model
        The fitted model to reproduce.
    log : optional
        Log of test evaluations; defaults to that of this process. The script scores the test set
        only if `log` holds an evaluation of `model`.

    Returns
    -------
    str
        The contents of a `.py` file.

    Raises
    ------
    InputError
        If an argument has the wrong type, or the split cannot be reproduced from its seed.
    """
    preamble, *sections = _build_sections(model, log)
    blocks = (f"# {section.heading}\n{section.code}" for section in sections)
    return "\n\n".join([f'"""{preamble.heading}\n"""', preamble.code, *blocks]) + "\n"


@validate_arguments
def export_notebook(model: Model, log: EvaluationLog = DEFAULT_LOG) -> str:
    """Return the script of `export_script` as a Jupyter notebook.

    Parameters
    ----------
    model : Model
        The fitted model to reproduce.
    log : optional
        Log of test evaluations; defaults to that of this process. The notebook scores the test
        set only if `log` holds an evaluation of `model`.

    Returns
    -------
    str
        The JSON contents of an `.ipynb` file.

    Raises
    ------
    InputError
        If an argument has the wrong type, or the split cannot be reproduced from its seed.
    """
    cells: list[dict[str, object]] = []
    for index, section in enumerate(_build_sections(model, log)):
        heading = f"{'##' if index else '#'} {section.heading}"
        cells.append({"cell_type": "markdown", "source": heading})
        unexecuted: dict[str, object] = {"execution_count": None, "outputs": []}
        cells.append({"cell_type": "code", "source": section.code.rstrip()} | unexecuted)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": [
            cell | {"id": f"cell-{number}", "metadata": {}} for number, cell in enumerate(cells)
        ],
        "metadata": {"kernelspec": kernel, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1)


@cache
def get_library_versions() -> dict[str, str]:
    """Return the installed version of each library, by display name."""
    return {name: import_module(module).__version__ for name, module in _LIBRARY_MODULES.items()}


def _build_sections(model: Model, log: EvaluationLog) -> list[_Section]:
    model.spec.validate_refit()
    problem = model.problem
    table = model.problem.table
    split_lines = get_or_compute(
        (*problem.data_key, "split code"), lambda: build_split_code(problem)
    )
    lines_by_heading = {
        "Read the file": [build_reading_code(table, list_read_columns(problem)).rstrip()],
        "Split the rows": split_lines,
        "Encode the features": [*build_encoding_code(problem), ""],
        "Train the model": build_fit_code(model),
        "Evaluate the model": build_score_code(
            model, include_test=log.get_model_evaluation(model) is not None
        ),
        "Save the model": build_save_code(model),
        "Load it and predict new rows": build_load_code(),
    }
    sections = [_Section(heading, "\n".join(code)) for heading, code in lines_by_heading.items()]
    constants = [f"DATA_FILE = {table.name!r}", f"TARGET = {problem.target!r}"]
    if not get_file_recipe(table):
        constants[0] += "  # holds table.frame.to_csv(index=False)"
    preamble = "\n".join([*_FIXED_IMPORTS, *_build_imports(model, sections), "", *constants])
    return [_Section(_format_introduction(model), preamble), *sections]


def _build_imports(model: Model, sections: list[_Section]) -> list[str]:
    syntax_tree = ast.parse("\n".join(section.code for section in sections))
    names = {node.id for node in ast.walk(syntax_tree) if isinstance(node, ast.Name)}
    imports = [
        f"from {module} import {name}" for name, module in _IMPORT_MODULES.items() if name in names
    ]
    return sorted([*imports, *model.spec.make_constructor().format_imports()])


def _format_introduction(model: Model) -> str:
    required_modules = {"pandas", "sklearn", model.spec.make_constructor().module}
    versions = [
        f"{name} {version}"
        for name, version in get_library_versions().items()
        if _LIBRARY_MODULES[name] in required_modules
    ]
    lines = [
        f"{model.spec.family.label}, exported from Ensemble Explorer.\n",
        "Run it in the directory of the data file.",
        f"Made with {', '.join(versions)}.",
    ]
    recipe = model.problem.table.recipe
    if recipe and recipe.format in _READER_PACKAGES:
        lines.append(
            f"pandas needs the package {_READER_PACKAGES[recipe.format]} to read this file."
        )
    return "\n".join(lines)
