"""Write the split of `problems.splitting` as pandas code, with only the steps that are needed."""

import numpy as np

from ensemble_core.errors import InputError
from ensemble_core.export.code_formatting import format_literal
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.splitting import (
    TEST_SPLIT_SEED,
    GroupSplitter,
    select_working_rows,
    split_test_rows,
    split_working_rows,
)

_GROUP_FUNCTIONS = """

def get_first_rows(rows):  # one row represents each group in a split
    return rows[~groups[rows.index].duplicated()]


def expand_groups(first_rows, rows):
    order = pd.Index(groups[first_rows.index])
    ranks = pd.Series(order.get_indexer(groups[rows.index]), rows.index)
    return rows.loc[ranks[ranks >= 0].sort_values(kind='stable').index]

"""
_TIME_FUNCTION = """

def sort_by_time(rows):
    return rows.loc[times[rows.index].sort_values(kind='stable').index]

"""


def list_read_columns(problem: Problem) -> list[str]:
    """Return the table columns that the script reads, in file order."""
    needed = {*_list_model_columns(problem), problem.split_column, problem.weight_column}
    if isinstance(problem.splitter, GroupSplitter):
        needed.update(problem.splitter.duplicate_columns)
    return [name for name in problem.table.roles if name in needed]


def build_split_code(problem: Problem) -> list[str]:
    """Return lines that split `data` into `train` and, if not empty, `validation` and `test`.

    Raises
    ------
    InputError
        If the split of `problem` cannot be reproduced from its seed.
    """
    plan = problem.plan
    split = problem.split
    splitter = problem.splitter
    has_target = problem.table.frame[problem.target].notna().to_numpy()
    rows, _ = select_working_rows(splitter, has_target, plan)
    if not np.array_equal(split_working_rows(splitter, rows, problem.strata, plan)[0], split.train):
        raise InputError("These rows were not split by a seed, so no script can repeat the split.")
    lines = _build_key_code(problem)
    if plan.test_size:
        lines += _build_test_code(problem)
    if not has_target.all():
        names = ["data", "test"] if len(split.test) else ["data"]
        lines += [f"{name} = {name}.dropna(subset=[TARGET])" for name in names]
    if problem.sample_note:
        lines.append(f"data = shuffle(data, random_state={plan.seed}).head({plan.sample})")
    return lines + _build_validation_code(problem, rows)


def _list_model_columns(problem: Problem) -> list[str]:
    used = {problem.target, *problem.encoding.source_columns}
    return [name for name in problem.table.roles if name in used]


def _build_key_code(problem: Problem) -> list[str]:
    """Return lines that move weights, groups and times out of `data`, and define their helpers."""
    splitter = problem.splitter
    column = problem.split_column
    lines = []
    if problem.weight_column:
        lines.append(f"weights = data[{problem.weight_column!r}].astype(float)")
    if isinstance(splitter, GroupSplitter):
        lines += _build_group_code(problem, splitter)
    elif column:
        fill_call = (
            f".fillna(data[{column!r}].min())" if problem.table.frame[column].hasnans else ""
        )
        lines.append(
            f"times = data[{column!r}]{fill_call}  # train on the past, score on the future"
        )
    if list_read_columns(problem) != (model_columns := _list_model_columns(problem)):
        lines.append(f"data = data[{format_literal(model_columns)}]")
    functions = {"group": [_GROUP_FUNCTIONS], "time": [_TIME_FUNCTION], "random": []}
    return lines + functions[problem.split_strategy]


def _build_group_code(problem: Problem, splitter: GroupSplitter) -> list[str]:
    columns = format_literal(list(splitter.duplicate_columns))
    records = f"data.groupby({columns}, dropna=False).ngroup()"
    if splitter.column is None:
        return ["# Duplicate rows stay in the same split.", f"groups = {records}"]
    lines = [
        "# All rows of a group stay in the same split.",
        f"groups = pd.Series(pd.factorize(data[{splitter.column!r}])[0], data.index)",
    ]
    if problem.table.frame[splitter.column].hasnans:
        lines.append("groups = groups.mask(groups < 0, groups.max() + (groups < 0).cumsum())")
    if splitter.duplicate_columns:
        lines += [
            "# Groups that share a duplicate row are merged.",
            f"records = groups.max() + 1 + {records}",
            "shape = (records.max() + 1,) * 2",
            "adjacency = coo_array(([1] * len(data), (groups, records)), shape=shape)",
            "_, components = connected_components(adjacency, directed=False)",
            "groups = pd.Series(components[groups], data.index)",
        ]
    return lines


def _build_test_code(problem: Problem) -> list[str]:
    if problem.split_strategy == "time":
        rows, _ = split_test_rows(problem.splitter, len(problem.table.frame), problem.plan)
        return [_format_time_split("data, test", len(rows))]
    arguments = (
        f"train_size={round(1 - problem.plan.test_size, 10)}, random_state={TEST_SPLIT_SEED}"
    )
    if problem.split_strategy == "random":
        return [f"data, test = train_test_split(data, {arguments})"]
    return [
        f"non_test, test = train_test_split(get_first_rows(data), {arguments})",
        "data, test = expand_groups(non_test, data), expand_groups(test, data)",
    ]


def _build_validation_code(problem: Problem, rows: np.ndarray) -> list[str]:
    plan = problem.plan
    split = problem.split
    splitter = problem.splitter
    if isinstance(splitter, GroupSplitter):
        train, validation = map(splitter.get_first_rows, (split.train, split.validation))
        strata = splitter.get_strata(rows, problem.strata)
        names = ["train", "validation"] if len(validation) else ["train"]
        return [
            "all_rows, data = data, get_first_rows(data)",
            *_build_random_split_code(train, validation, strata, plan.train_size, plan.seed),
            *(f"{name} = expand_groups({name}, all_rows)" for name in names),
        ]
    if problem.split_strategy == "random":
        return _build_random_split_code(
            split.train, split.validation, problem.strata, plan.train_size, plan.seed
        )
    if problem.n_validation:
        return [_format_time_split("train, validation", problem.n_train)]
    return ["train = sort_by_time(data)"]


def _format_time_split(names: str, train_count: int) -> str:
    return (
        f"{names} = train_test_split(sort_by_time(data), train_size={train_count}, shuffle=False)"
    )


def _build_random_split_code(
    train: np.ndarray,
    validation: np.ndarray,
    strata: np.ndarray | None,
    train_fraction: float,
    seed: int,
) -> list[str]:
    singleton_count = 0
    lines = []
    if strata is not None:
        singleton_count = int((np.bincount(strata[np.concatenate([train, validation])]) == 1).sum())
    if singleton_count:
        lines.append("# A class with one row cannot be split, so it stays with the training rows.")
        lines.append("is_singleton = ~data[TARGET].duplicated(keep=False)")
        lines.append("singletons, data = data[is_singleton], data[~is_singleton]")
    if len(validation):
        train_count = len(train) - singleton_count
        train_size = (
            train_fraction
            if int(train_fraction * (train_count + len(validation))) == train_count
            else train_count
        )
        arguments = f"data, train_size={train_size}, random_state={seed}"
        arguments += "" if strata is None else ", stratify=data[TARGET]"
        lines.append(f"train, validation = train_test_split({arguments})")
    else:
        lines.append(f"train = shuffle(data, random_state={seed})")
    return [*lines, "train = pd.concat([singletons, train])"] if singleton_count else lines
