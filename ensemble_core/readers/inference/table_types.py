"""Infer the type of every column of a parsed file, and record the conversion steps."""

from dataclasses import replace

from ensemble_core.readers.inference.column_types import TypeInferrer
from ensemble_core.readers.inference.locale import ColumnProfile, FileLocale, profile_column
from ensemble_core.readers.options import ReadOptions
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.tables.columns import is_text, thread_map
from ensemble_core.tables.conversion_steps import Cells
from ensemble_core.tables.notes import Notes
from ensemble_core.tables.recipe import ColumnRecipe, Recipe


def infer_columns(
    raw_table: RawTable, column_indices: dict[str, int], options: ReadOptions, notes: Notes
) -> tuple[dict[str, Cells], Recipe]:
    """Infer the type of each column of `raw_table` and convert its cells.

    Parameters
    ----------
    raw_table : RawTable
        The cells before type inference.
    column_indices : dict of str to int
        The index in `raw_table.columns` of each column to convert, by name.
    options : ReadOptions
        The user's read options.
    notes : Notes
        Receives a note for each assumption.

    Returns
    -------
    columns : dict of str to Cells
        The converted cells by column name.
    recipe : Recipe
        `raw_table.recipe` with the column recipes, decimal mark and date order filled in.
    """

    def make_profile(index: int) -> ColumnProfile:
        return profile_column(
            raw_table.columns[index],
            options.missing_codes,
            index in raw_table.decimal_point_columns,
        )

    text_indices = {
        name: index for name, index in column_indices.items() if is_text(raw_table.columns[index])
    }
    profiles = dict(
        zip(
            text_indices,
            thread_map(make_profile, text_indices.values(), row_count=len(raw_table.row_indices)),
            strict=True,
        )
    )
    point_column_count = len(raw_table.decimal_point_columns - set(text_indices.values()))
    file_locale = FileLocale.from_profiles(
        profiles.values(), options, raw_table.recipe, point_column_count
    )
    inferrer = TypeInferrer(options, dict(options.roles), file_locale, raw_table.recipe, notes)
    columns = {}
    recipes = {}
    for name, index in column_indices.items():
        columns[name], conversion = inferrer.convert_column(
            name, raw_table.columns[index], profiles.get(name)
        )
        cast = raw_table.casts[index] if raw_table.casts else None
        recipes[name] = ColumnRecipe(
            index,
            conversion.format,
            tuple(conversion.steps),
            name in profiles,
            cast,
            conversion.decimal,
        )
    date_orders = [profile.date_order for profile in profiles.values() if profile.date_order]
    has_decimal_comma = any(column.decimal == "," for column in recipes.values())
    return columns, replace(
        raw_table.recipe,
        columns=recipes,
        decimal="," if has_decimal_comma else ".",
        day_first=file_locale.resolve_day_first(date_orders[0]) if date_orders else None,
        has_plain_header=raw_table.recipe.has_plain_header
        and tuple(column_indices) == raw_table.header,
    )
