"""Migrate the URL parameters that links and lesson files of earlier releases may hold."""

from collections.abc import Mapping

RENAMED_PARAMETERS = {
    "sweep_metric": "metric",
    "compare_metric": "metric",
    "compare_class": "positive_class",
    "compare_threshold": "threshold",
}


def migrate_parameters[T](parameters: Mapping[str, T]) -> dict[str, T]:
    """Return `parameters` with their current names and values, also within the value of `hide`."""
    migrated = {RENAMED_PARAMETERS.get(name, name): value for name, value in parameters.items()}
    if isinstance(hidden := migrated.get("hide"), str):
        names = (RENAMED_PARAMETERS.get(name, name) for name in hidden.split(","))
        migrated["hide"] = ",".join(names)  # type: ignore[assignment]
    if migrated.get("boosting_section") == "play":  # that section is now a button of "step"
        migrated["boosting_section"] = "step"  # type: ignore[assignment]
    return migrated
