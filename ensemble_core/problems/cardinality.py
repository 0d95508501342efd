"""Which category columns are too wide to one-hot encode, and get ordinal codes instead.

A tree isolates one category in each split on one-hot columns, so its fit takes time proportional
to rows x categories². Ordinal codes cost one column, and score as well once each category has
enough rows. Categories with few rows score better one-hot, so they get a larger budget.
"""

from weakref import WeakKeyDictionary

from ensemble_core.tables.table import Role, Table

_ALWAYS_ONE_HOT_CATEGORIES = 60
_MAX_ONE_HOT_CATEGORIES = 1000
_MAX_ONE_HOT_CELLS = 2_000_000  # table rows x categories, summed over the wider columns
_MAX_ONE_HOT_CELLS_FEW_ROWS = 4_000_000
_FEW_ROWS_PER_CATEGORY = 25

_columns_by_table: WeakKeyDictionary[Table, frozenset[str]] = WeakKeyDictionary()


def find_high_cardinality_columns(table: Table) -> frozenset[str]:
    """Return the names of the columns to encode as ordinal codes.

    The result depends on `table` alone, so every sample and fold has the same features.
    """
    if table not in _columns_by_table:
        _columns_by_table[table] = _select_columns(table)
    return _columns_by_table[table]


def _select_columns(table: Table) -> frozenset[str]:
    row_count = len(table.frame)
    category_counts = {}
    for name, role in table.roles.items():
        if role is Role.CATEGORY:
            category_counts[name] = table.frame[name].nunique()
        elif role in (Role.ID, Role.TEXT):  # seldom a feature, so an upper bound saves the scan
            category_counts[name] = row_count
    selected, one_hot_cells = set(), 0
    for name, category_count in sorted(category_counts.items(), key=lambda item: item[1]):
        if category_count <= _ALWAYS_ONE_HOT_CATEGORIES:
            continue
        one_hot_cells += row_count * category_count
        has_few_rows = row_count < _FEW_ROWS_PER_CATEGORY * category_count
        max_cells = _MAX_ONE_HOT_CELLS_FEW_ROWS if has_few_rows else _MAX_ONE_HOT_CELLS
        if category_count > _MAX_ONE_HOT_CATEGORIES or one_hot_cells > max_cells:
            selected.add(name)
    return frozenset(selected)
