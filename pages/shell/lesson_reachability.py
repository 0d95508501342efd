"""Find parameter values in a lesson that the dashboard's controls do not offer."""

from collections.abc import Iterator, Mapping

from ensemble_core.errors import InputError
from ensemble_core.lessons.lesson import AFTER, BEFORE, Lesson, Question, Step
from ensemble_core.lessons.validation import iter_named_parts
from ensemble_core.training.parameters import N_ESTIMATORS, RANDOM_STATE
from ensemble_core.validation.toml_files import validate_name
from pages.sidebar.view import make_view
from pages.state.model_settings import serialize_parameter
from pages.state.url_parameters import MAX_TREE_COUNT, SECTIONS


def iter_reachability_errors(lesson: Lesson) -> Iterator[str]:
    """Yield an error message for each part of `lesson` that uses an unreachable value.

    A value is unreachable if it names an unknown section, or if the step asks for it and its slider
    does not offer it.
    """
    for location, part in iter_named_parts(lesson):
        if isinstance(part, Question):
            continue
        try:
            setups = lesson.build_view_settings(part)
            _validate_sections(setups[BEFORE])
            _validate_sections(setups[AFTER])
            if isinstance(part, Step):
                _validate_slider_values(part, setups[AFTER])
        except InputError as error:
            yield f"{location}: {error}"


def _validate_sections(query_params: Mapping[str, str]) -> None:
    for name in SECTIONS.keys() & query_params.keys():
        validate_name(query_params[name], SECTIONS[name], f"{name}: there is no section")


def _validate_slider_values(step: Step, query_params: Mapping[str, str]) -> None:
    for name, parameter in make_view(query_params).spec.parameters.items():
        if name not in step.change or name == RANDOM_STATE.name:  # the seed has no slider
            continue
        is_tree_count = name == N_ESTIMATORS.name
        values = range(1, MAX_TREE_COUNT + 1) if is_tree_count else parameter.choices
        slider_values = [serialize_parameter(parameter, value) for value in values]
        if not any(step.is_accepted(name, slider_value) for slider_value in slider_values):
            offered_text = f"1 to {MAX_TREE_COUNT}" if is_tree_count else ", ".join(slider_values)
            raise InputError(
                f"a student cannot set {name} = {query_params[name]}. "
                f"The control offers {offered_text}."
            )
