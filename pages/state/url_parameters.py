"""The declaration of every URL parameter: its type, default, valid values and what resets it.

Declarations are outside the pages, so that links and lessons are validated without running a page.
A reader supplies each `DYNAMIC` attribute with `UrlParameter.resolve`. A parameter with neither
options nor bounds has a format of its own, and its reader supplies the parser.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from ensemble_core.datasets import drawn_points
from ensemble_core.experiments.boosting import outlier
from ensemble_core.lessons.lesson import Lesson
from ensemble_core.problems.problem import TASKS, Task
from ensemble_core.problems.split_selection import SplitOption
from ensemble_core.problems.splitting import MAX_SEED
from ensemble_core.training import parameters as hyperparameters
from ensemble_core.training.families import FAMILIES, ModelSpec
from ensemble_core.trees.plane import Window
from pages.state.declaration import DYNAMIC, Change, Group, UrlParameter

AUTO = "auto"
MAX_TREE_COUNT = 500
SELECT_TOOL = "select"
_BOOLEAN = {True: "On", False: "Off"}


def _label_counts(*counts: int) -> dict[int, str]:
    return {count: str(count) for count in counts}


def _declare_section(name: str, **labels: str) -> UrlParameter[str]:
    """Declare a page's section tabs. The first one is the default."""
    return UrlParameter(name, next(iter(labels)), options=labels, group=Group.SECTION)


def _declare_read_option(name: str, *reset_by: Change) -> UrlParameter[str]:
    return UrlParameter(name, AUTO, options=DYNAMIC, group=Group.DATA, reset_by=reset_by)


def _declare_retry_option(name: str, *reset_by: Change) -> UrlParameter[str]:
    changes = [Change.PENDING_UPLOAD, *reset_by]
    return UrlParameter(name, AUTO, options=DYNAMIC, group=Group.INTERNAL, reset_by=changes)


# The table
DATA = UrlParameter[str]("data", "iris", options=DYNAMIC, group=Group.DATA, kept_by=[Change.DATA])
FILE = UrlParameter[str]("file", group=Group.DATA)
SIZE = UrlParameter[int]("size", low=20, high=2000, group=Group.DATA)
NOISE = UrlParameter[float]("noise", low=0.0, high=0.6, group=Group.DATA)
DRAWN = UrlParameter[drawn_points.Sketch]("drawn", group=Group.DATA)
READ_SHEET = _declare_read_option("read_sheet")
READ_ENCODING = _declare_read_option("read_encoding")
READ_SEPARATOR = _declare_read_option("read_separator")
READ_HEADER = _declare_read_option("read_header", Change.SHEET)
READ_DECIMAL = _declare_read_option("read_decimal")
READ_DATES = _declare_read_option("read_dates")
READ_CASE = _declare_read_option("read_case")
ROLES = UrlParameter[dict[int, str]]("roles", {}, group=Group.DATA, reset_by=[Change.LAYOUT])
MISSING_CODES = UrlParameter[Sequence[str]](
    "missing_codes", (), group=Group.DATA, reset_by=[Change.LAYOUT]
)
KEPT_CODES = UrlParameter[tuple[float, ...]](
    "kept_codes", group=Group.DATA, reset_by=[Change.LAYOUT]
)

# The problem
TARGET = UrlParameter[str]("target", options=DYNAMIC, group=Group.DATA, reset_by=[Change.LAYOUT])
TASK = UrlParameter[Task](
    "task",
    options={task: task.capitalize() for task in TASKS},
    group=Group.DATA,
    reset_by=[Change.LAYOUT, Change.TARGET],
)
FEATURES = UrlParameter[list[int]]("features", group=Group.DATA, reset_by=[Change.LAYOUT])
LEFT_OUT = UrlParameter[list[int]]("left_out", [], group=Group.DATA, reset_by=[Change.LAYOUT])
SPLIT = UrlParameter[SplitOption](
    "split",
    options={"auto": "Auto", "random": "At random", "time": "By time", "group": "By group"},
    group=Group.DATA,
)
SPLIT_COLUMN = UrlParameter[str | None](
    "split_column", group=Group.DATA, reset_by=[Change.SPLIT_STRATEGY], keeps_invalid=True
)
WEIGHT_COLUMN = UrlParameter[str | None]("weight_column", group=Group.DATA, keeps_invalid=True)
SPLIT_SEED = UrlParameter[int]("split_seed", low=0, high=MAX_SEED, group=Group.DATA)
STRATIFY = UrlParameter[bool]("stratify", options=_BOOLEAN, group=Group.DATA)
TRAIN_SIZE = UrlParameter[float]("train_size", low=0.1, high=1.0, group=Group.DATA)
SEALED = UrlParameter[bool]("sealed", options=_BOOLEAN, group=Group.DATA)
ALL_ROWS = UrlParameter[bool]("all_rows", False, options=_BOOLEAN, group=Group.DATA)
METRIC = UrlParameter[str]("metric", options=DYNAMIC, group=Group.DATA, reset_by=[Change.TARGET])
POSITIVE_CLASS = UrlParameter[int](
    "positive_class", options=DYNAMIC, group=Group.DATA, reset_by=[Change.TARGET]
)

# The model. Each family in `FAMILIES` declares the defaults and constraints of its hyperparameters.
MODEL = UrlParameter[str](
    "model", "random_forest", options=DYNAMIC, group=Group.MODEL, kept_by=[Change.DATA]
)
IMPORTED = UrlParameter[bool]("imported", False, options={True: "Imported", False: "Trained here"})
N_ESTIMATORS = UrlParameter[int](
    "n_estimators",
    hyperparameters.N_ESTIMATORS.default,
    low=1,
    high=MAX_TREE_COUNT,
    group=Group.MODEL,
    kept_by=[Change.DATA],
)
RANDOM_STATE = UrlParameter[int](
    "random_state", low=0, high=MAX_SEED, group=Group.MODEL, kept_by=[Change.DATA]
)
HYPERPARAMETERS: dict[str, UrlParameter[Any]] = {
    name: UrlParameter(name, group=Group.MODEL, kept_by=[Change.DATA])
    for family in FAMILIES.values()
    for declared in family.parameters.values()
    for name in declared
}
HYPERPARAMETERS |= {N_ESTIMATORS: N_ESTIMATORS, RANDOM_STATE: RANDOM_STATE}

# The rest of the sidebar, and the selected point
X = UrlParameter[str]("x", options=DYNAMIC, reset_by=[Change.FEATURES])
Y = UrlParameter[str]("y", options=DYNAMIC, reset_by=[Change.FEATURES])
TRAIN_ON = UrlParameter[str](
    "train_on", options={"axes": "Plotted features", "all": "All features"}
)
WINDOW = UrlParameter[Window | None]("window", None, reset_by=[Change.FEATURES, Change.AXIS])
THRESHOLD = UrlParameter[float]("threshold", 0.5, low=0.0, high=1.0, reset_by=[Change.TARGET])
ROW = UrlParameter[int]("row", reset_by=[Change.LAYOUT, Change.TARGET, Change.DRAWING])
POINT = UrlParameter[dict[int, float]](
    "point", {}, reset_by=[Change.FEATURES, Change.ROW, Change.DRAWING]
)
HIDE = UrlParameter[str]("hide", "", reset_by=[Change.LESSON_CLOSE], kept_by=[Change.DATA])
PRESENT = UrlParameter[str]("present", "")  # the key of the chart that fills the screen

# Lessons
LESSON = UrlParameter[Lesson | None](
    "lesson", None, group=Group.LESSON, reset_by=[Change.LESSON_CLOSE], kept_by=[Change.DATA]
)
STEP = UrlParameter[int](
    "step",
    1,
    low=1,
    high=DYNAMIC,
    group=Group.LESSON,
    reset_by=[Change.LESSON_CLOSE],
    kept_by=[Change.DATA],
)
PROGRESS = UrlParameter[dict[str, str]](
    "progress", {}, group=Group.LESSON, kept_by=[Change.DATA, Change.LESSON_PART]
)
START = UrlParameter[str | None]("start", None, group=Group.INTERNAL)  # the lesson to open

# Evaluation counts of the test set, by table ID
OPENED = UrlParameter[dict[int, int]](
    "opened", {}, group=Group.INTERNAL, kept_by=[Change.LESSON_PART]
)

# The overrides for a rejected upload, each with the parameter that it becomes on acceptance
RETRY_TARGET = _declare_retry_option("retry_target", Change.RETRY_OPTION)
RETRY_SHEET = _declare_retry_option("retry_sheet")
RETRY_ENCODING = _declare_retry_option("retry_encoding")
RETRY_SEPARATOR = _declare_retry_option("retry_separator")
RETRY_HEADER = _declare_retry_option("retry_header")
RETRY_PARAMS = {
    RETRY_TARGET: TARGET,
    RETRY_SHEET: READ_SHEET,
    RETRY_ENCODING: READ_ENCODING,
    RETRY_SEPARATOR: READ_SEPARATOR,
    RETRY_HEADER: READ_HEADER,
}

# Boundary page
GALLERY = UrlParameter[int]("gallery", 1, low=1, high=DYNAMIC)
PEN = UrlParameter[str](
    "pen",
    drawn_points.CLASSES[0],
    options={label: f"Draw {label}" for label in drawn_points.CLASSES} | {SELECT_TOOL: "Select"},
)

# Votes page
PICK = _declare_section("pick", table="Pick a row", typed="Type values")
EDITED = UrlParameter[str]("edited", options=DYNAMIC, reset_by=[Change.FEATURE_INDICES])

# Tree page
TREE_SECTION = _declare_section(
    "tree_section", diagram="Diagram", split="Why this split", rules="Rules", pruning="Pruning"
)
TREE = UrlParameter[int]("tree", 1, low=1, high=DYNAMIC)
NODE = UrlParameter[int]("node", low=0, high=DYNAMIC, reset_by=[Change.TREE])
TOP = UrlParameter[int]("top", 0, low=0, high=DYNAMIC, reset_by=[Change.TREE])
RULES_PAGE = UrlParameter[int]("rules_page", low=1, high=DYNAMIC, reset_by=[Change.TREE])
IMPURITY = UrlParameter[str]("impurity", options=DYNAMIC)
SPLIT_FEATURE = UrlParameter[str](
    "split_feature", options=DYNAMIC, reset_by=[Change.FEATURE_INDICES, Change.NODE]
)
SPLIT_THRESHOLD = UrlParameter[float | None](
    "split_threshold",
    reset_by=[Change.FEATURE_INDICES, Change.NODE, Change.SPLIT_FEATURE],
    has_private_default=True,
)
SPLIT_CATEGORY = UrlParameter[int](
    "split_category",
    options=DYNAMIC,
    reset_by=[Change.FEATURE_INDICES, Change.NODE, Change.SPLIT_FEATURE],
)

# Bagging page
BAGGING_SECTION = _declare_section(
    "bagging_section", bags="Bootstrap samples", out_of_bag="Out-of-bag", methods="Five methods"
)
METHODS_ROWS = UrlParameter[float]("methods_rows", 0.5, options=DYNAMIC)
METHODS_FEATURES = UrlParameter[float]("methods_features", 0.5, options=DYNAMIC)

# Variance page
VARIANCE_SECTION = _declare_section(
    "variance_section",
    edit="Change one row",
    resample="Resample",
    curve="Fits to a curve",
    bias="Bias and variance",
)
EDIT_KIND = UrlParameter[str](
    "edit_kind", "flip", options={"flip": "New label", "move": "New values", "remove": "Remove"}
)
# Its reader supplies options for a class index, or bounds for a target value.
EDIT_ANSWER = UrlParameter[float](
    "edit_answer", reset_by=[Change.TARGET], keeps_invalid=True, has_private_default=True
)
EDIT_CRITERION = UrlParameter[str](
    "edit_criterion", "entropy", options={"entropy": "Entropy", "gini": "Gini"}
)
RESAMPLE_ROWS = UrlParameter[int]("resample_rows", low=2, high=DYNAMIC)
RESAMPLE_SEED = UrlParameter[int]("resample_seed", 0, low=0, high=9999)
CURVE_SAMPLES = UrlParameter[str](
    "curve_samples", "resampled", options={"resampled": "Bootstrap", "fresh": "Fresh"}
)
CURVE_FITS = UrlParameter[int]("curve_fits", 30, low=1, high=100)
CURVE_POINTS = UrlParameter[int]("curve_points", 40, low=20, high=200)
CURVE_NOISE = UrlParameter[float]("curve_noise", low=0.0, high=0.5)
CURVE_SEED = UrlParameter[int]("curve_seed", 0, low=0, high=9999)
CURVE_DEGREE = UrlParameter[int]("curve_degree", 6, low=1, high=15)
CURVE_DEPTH = UrlParameter[int | None](
    "curve_depth", None, options={depth: str(depth or "no limit") for depth in (*range(1, 9), None)}
)
BIAS_DATA = UrlParameter[str](
    "bias_data", "cosine", options={"cosine": "Noisy cosine", "sidebar": "The sidebar's data"}
)
BIAS_REPEATS = UrlParameter[int]("bias_repeats", 20, options=_label_counts(10, 20, 50, 100))
BIAS_TREES = UrlParameter[int]("bias_trees", options=_label_counts(5, 10, 20, 30, 50, 100, 200))

# Boosting page
BOOSTING_SECTION = _declare_section(
    "boosting_section", step="Step through", loss="Loss", outlier="Outliers"
)
OUTLIER_SHIFT = UrlParameter[float](
    "outlier_shift", outlier.DEFAULT_OUTLIER_SHIFT, low=0.0, high=outlier.MAX_OUTLIER_SHIFT
)
OUTLIER_ROUNDS = UrlParameter[int](
    "outlier_rounds", outlier.DEFAULT_ROUND_COUNT, low=0, high=outlier.MAX_ROUND_COUNT
)
ROUND = UrlParameter[int]("round", low=1, high=DYNAMIC)
ROUND_CLASS = UrlParameter[int]("round_class", options=DYNAMIC, reset_by=[Change.TARGET])
LOSS_RATES = UrlParameter[list[float]](
    "loss_rates", options={rate: f"{rate:g}" for rate in hyperparameters.LEARNING_RATE.choices}
)

# Sweeps page
SWEEPS_SECTION = _declare_section(
    "sweeps_section", curve="Curve", heatmap="Heatmap", grid="Grid", learning="Learning curve"
)
SWEEP_X = UrlParameter[str]("sweep_x", options=DYNAMIC)
SWEEP_Y = UrlParameter[str]("sweep_y", options=DYNAMIC)
SWEEP_GRID = UrlParameter[list[str]]("sweep_grid", options=DYNAMIC)
SWEEP_VALUES = {name: UrlParameter[str](f"sweep_{name}") for name in HYPERPARAMETERS}
SWEEP_FOLDS = UrlParameter[int | None]("sweep_folds", options=DYNAMIC)
SWEEP_OOB = UrlParameter[bool]("sweep_oob", False, options=_BOOLEAN)
SWEEP_ALL_ROWS = UrlParameter[bool]("sweep_all_rows", False, options=_BOOLEAN)
SWEEP_PICK = UrlParameter[str]("sweep_pick", options=DYNAMIC)

# Compare page
COMPARE_SECTION = _declare_section(
    "compare_section",
    scores="Scores",
    boundaries="Boundaries",
    mistakes="Mistakes",
    thresholds="Thresholds",
)
COMPARE_ALL_ROWS = UrlParameter[bool]("compare_all_rows", False, options=_BOOLEAN)
COMPARE_REPEATS = UrlParameter[int]("compare_repeats", options=_label_counts(3, 5, 10, 20, 30))
COMPARE_PINS = UrlParameter[list[ModelSpec]]("compare_pins", [], keeps_invalid=True)
COMPARE_A = UrlParameter[str](
    "compare_a", options=DYNAMIC, reset_by=[Change.PINS], kept_by=[Change.DATA]
)
COMPARE_B = UrlParameter[str](
    "compare_b", options=DYNAMIC, reset_by=[Change.PINS], kept_by=[Change.DATA]
)
COMPARE_MODEL = UrlParameter[str]("compare_model", options=DYNAMIC, reset_by=[Change.PINS])
COMPARE_ACTUAL = UrlParameter[int]("compare_actual", options=DYNAMIC, reset_by=[Change.TARGET])
COMPARE_PREDICTED = UrlParameter[int](
    "compare_predicted", options=DYNAMIC, reset_by=[Change.TARGET]
)
COMPARE_ROW = UrlParameter[int]("compare_row", options=DYNAMIC)
MISS_COST = UrlParameter[float]("miss_cost", 1.0, low=0.01, high=1000.0)

# Explain page
EXPLAIN_SECTION = _declare_section(
    "explain_section",
    importance="Which features matter",
    dependence="How one feature acts",
    row="Why this prediction",
)
EXPLAIN_NOISE = UrlParameter[bool]("explain_noise", False, options=_BOOLEAN)
EXPLAIN_ALL_ROWS = UrlParameter[bool]("explain_all_rows", False, options=_BOOLEAN)
EXPLAIN_FEATURE = UrlParameter[str](
    "explain_feature", options=DYNAMIC, reset_by=[Change.FEATURE_INDICES]
)
EXPLAIN_CLASS = UrlParameter[int]("explain_class", options=DYNAMIC, reset_by=[Change.TARGET])

# Data page
DATA_SECTION = _declare_section(
    "data_section",
    overview="Overview",
    columns="Columns",
    reading="How it was read",
    one_hot="One-hot encoding",
)
DATA_ORDER = UrlParameter[str](
    "data_order", "file", options={"file": "As in the file", "missing": "Most missing first"}
)
DATA_COLUMN = UrlParameter[int]("data_column", options=DYNAMIC, reset_by=[Change.COLUMN_ORDER])
DATA_CATEGORY = UrlParameter[str]("data_category", options=DYNAMIC, reset_by=[Change.FEATURES])

# A change also resets what the change that it implies resets.
_IMPLIED_CHANGES = {
    Change.SHEET: Change.LAYOUT,
    Change.LAYOUT: Change.FEATURES,
    Change.TARGET: Change.FEATURES,
    Change.SPLIT_STRATEGY: Change.FEATURES,
    Change.FEATURES: Change.FEATURE_INDICES,
}

DECLARATIONS: dict[str, UrlParameter[Any]] = {
    str(value): value
    for value in (*globals().values(), *HYPERPARAMETERS.values(), *SWEEP_VALUES.values())
    if isinstance(value, UrlParameter)
}
_UNDECLARED = UrlParameter[str]("")  # gives an unknown name in a link the default reset rules


def get_reset_params(
    change: Change, names: Iterable[str] = DECLARATIONS, is_upload: bool = False
) -> list[str]:
    """Return those of `names` that `change` resets. `is_upload` enables `FEATURE_INDICES`."""
    changes = [change]
    while changes[-1] in _IMPLIED_CHANGES:
        changes.append(_IMPLIED_CHANGES[changes[-1]])
    applicable = set(changes) if is_upload else set(changes) - {Change.FEATURE_INDICES}
    return [name for name in names if DECLARATIONS.get(name, _UNDECLARED).reset_by & applicable]


def _select_group(group: Group) -> frozenset[str]:
    return frozenset(name for name, parameter in DECLARATIONS.items() if parameter.group is group)


DATA_PARAMS = _select_group(Group.DATA)
MODEL_PARAMS = _select_group(Group.MODEL)
LESSON_PARAMS = _select_group(Group.LESSON)
SECTIONS = {name: DECLARATIONS[name].options for name in sorted(_select_group(Group.SECTION))}
KNOWN_PARAMS = frozenset(DECLARATIONS) - _select_group(Group.INTERNAL)
DATA_INDEPENDENT_PARAMS = frozenset(DECLARATIONS).difference(get_reset_params(Change.DATA))
