import ast
import re
from urllib.parse import parse_qsl

import pytest

from ensemble_core.config import APP_DIR
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.url_parameters import DECLARATIONS, KNOWN_PARAMS, MODEL_PARAMS
from pages.widgets.navigation import PAGES

# The positional arguments of each function that hold parameter names.
NAME_ARGUMENTS = {
    **dict.fromkeys(["drop_params", "is_hidden", "allow_change"], slice(None)),
    **dict.fromkeys(["read_param", "set_params", "_set_parameters", "choose_section"], slice(1)),
    **dict.fromkeys(["should_render", "bind_widget", "get_widget_key"], slice(1)),
    **dict.fromkeys(["choose_value", "render_button", "switch_page"], slice(1, 2)),
    "render_model_button": slice(2, 3),
}
PARAMETER_CONTAINER_PATTERN = re.compile(r"((?<!path_)params|unvalidated_names)$")

FEATURE_PARAMS = {"x", "y", "point", "window", "data_category"}
LAYOUT_PARAMS = FEATURE_PARAMS | {"target", "task", "row", "roles", "features", "left_out"}
LAYOUT_PARAMS |= {"missing_codes", "kept_codes"}
TARGET_PARAMS = FEATURE_PARAMS | {"task", "row", "explain_class", "round_class", "edit_answer"}
TARGET_PARAMS |= {"metric", "positive_class", "threshold", "compare_actual", "compare_predicted"}
NODE_PARAMS = {"split_feature", "split_threshold", "split_category"}
FEATURE_INDEX_PARAMS = NODE_PARAMS | {"explain_feature", "edited"}
ALL_NAMES = {*DECLARATIONS, "undeclared"}
DATA_INDEPENDENT_NAMES = MODEL_PARAMS | {
    "lesson",
    "step",
    "progress",
    "data",
    "hide",
    "compare_a",
    "compare_b",
}
EXPECTED_RESETS = {
    Change.DATA: ALL_NAMES - DATA_INDEPENDENT_NAMES,
    Change.SHEET: LAYOUT_PARAMS | {"read_header"},
    Change.LAYOUT: LAYOUT_PARAMS,
    Change.TARGET: TARGET_PARAMS,
    Change.SPLIT_STRATEGY: FEATURE_PARAMS | {"split_column"},
    Change.FEATURES: FEATURE_PARAMS,
    Change.FEATURE_INDICES: set(),
    Change.AXIS: {"window"},
    Change.ROW: {"point"},
    Change.DRAWING: {"row", "point"},
    Change.TREE: {"node", "top", "rules_page"},
    Change.NODE: NODE_PARAMS,
    Change.SPLIT_FEATURE: {"split_threshold", "split_category"},
    Change.COLUMN_ORDER: {"data_column"},
    Change.PINS: {"compare_a", "compare_b", "compare_model"},
    Change.PENDING_UPLOAD: {
        f"retry_{name}" for name in ("target", "sheet", "encoding", "separator", "header")
    },
    Change.RETRY_OPTION: {"retry_target"},
    Change.LESSON_PART: ALL_NAMES - {"progress", "opened"},
    Change.LESSON_CLOSE: {"lesson", "step", "hide"},
}


def copy_link(dashboard):
    dashboard.app.session_state["link"] = True
    return dashboard.run().app.sidebar.code[0].value


def parse_link(link):
    return dict(parse_qsl(link.partition("?")[2], keep_blank_values=True))


def iter_name_expressions(node):
    """Yield the expressions that the syntax `node` uses as URL parameter names."""
    match node:
        case ast.Call(func=ast.Name("partial"), args=[function, *arguments]):
            yield from iter_name_expressions(ast.Call(function, arguments))
        case (
            ast.Call(func=ast.Attribute(container, "get" | "pop" | "discard"), args=[name, *_])
            | ast.Subscript(container, name)
            | ast.Compare(name, [ast.In() | ast.NotIn()], [container])
        ):
            if PARAMETER_CONTAINER_PATTERN.search(ast.unparse(container)):
                yield name
        case ast.Call(func=ast.Name(function_name) | ast.Attribute(attr=function_name)):
            for argument in node.args[NAME_ARGUMENTS.get(function_name, slice(0))]:
                yield from getattr(argument, "keys", None) or getattr(argument, "elts", [argument])


def find_literal_names(nodes):
    return [
        ast.unparse(expression)
        for node in nodes
        for expression in iter_name_expressions(node)
        if isinstance(expression, ast.Constant | ast.JoinedStr)
    ]


def apply_change(change, data):
    """Return the names that `change` removes from a URL that has every parameter."""
    with session.headless_session(dict.fromkeys(ALL_NAMES, "1") | {"data": data}) as state:
        session.reset_params(change)
    return ALL_NAMES - state.query_params.keys()


@pytest.fixture(scope="module")
def dashboard_nodes():
    """Every syntax node of the dashboard, except those of the declarations."""
    return [
        node
        for path in (APP_DIR / "pages").rglob("*.py")
        if path.name != "url_parameters.py"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    ]


@pytest.mark.parametrize("page", PAGES)
def test_copied_link_reproduces_the_view(open_page, page):
    fast_params = {"compare_repeats": 3, "sweep_max_depth": "1,2", "sweep_n_estimators": "2,4"}
    dashboard = open_page(
        page, data="penguins", n_estimators=4, row=7, x="body_mass_g", **fast_params
    )
    link_params = parse_link(copy_link(dashboard))
    reopened = open_page(page, **link_params)
    assert reopened.alerts == dashboard.alerts
    assert (reopened.text, reopened.figures) == (dashboard.text, dashboard.figures)
    assert parse_link(copy_link(reopened)) == link_params
    assert set(link_params) <= KNOWN_PARAMS


def test_copied_link_includes_defaults_and_omits_lesson_progress(open_page):
    link_params = parse_link(copy_link(open_page(lesson="splits", step=2, progress="splits.0")))
    expected = {
        "data": "iris",
        "model": "random_forest",
        "n_estimators": "100",
        "random_state": "0",
    }
    expected |= {"max_features": "sqrt", "split_seed": "0", "y": "sepal width (cm)", "row": "89"}
    assert expected.items() <= link_params.items()
    assert not {"lesson", "step", "progress"} & set(link_params)


def test_link_hides_controls_and_keeps_their_values(open_page):
    dashboard = open_page(n_estimators=3)
    copy_link(dashboard)
    dashboard.app.sidebar.multiselect[0].set_value(["n_estimators", "data"])
    reopened = open_page(**parse_link(copy_link(dashboard)))
    assert not reopened.app.sidebar.slider
    assert "Data set" not in [selectbox.label for selectbox in reopened.app.sidebar.selectbox]
    assert reopened.view.spec.round_count == 3
    copy_link(reopened)
    assert reopened.click("Show hidden controls").app.sidebar.slider


def test_link_to_upload_omits_its_content_and_requests_the_file(open_page):
    rows = [f"{n % 7}.125,{n % 5},secret{n % 3},{'sick' if n % 2 else 'well'}" for n in range(60)]
    content = "\n".join(["dosage,visits,clinic,diagnosis", *rows]).encode()
    dashboard = open_page(n_estimators=3).upload("patients.csv", content).put(x=3, row=5)
    link = copy_link(dashboard)
    assert not re.search(r"patients|dosage|visits|clinic|diagnosis|secret|sick|\.125", link)
    reopened = open_page(**parse_link(link))
    assert "Upload it" in reopened.alerts
    assert not reopened.figures
    assert reopened.upload("renamed.csv", content).figures == dashboard.figures
    assert not reopened.alerts


@pytest.mark.parametrize("page", [page for page in PAGES if page not in ("compare", "sweeps")])
def test_link_to_upload_omits_cell_values_in_every_section(open_page, page):
    rows = [f"7654{n % 9}.5,secret{n % 3},9876{n * 7 % 40:02}.25" for n in range(60)]
    content = "\n".join(["dosage,clinic,price", *rows]).encode()
    dashboard = open_page(page, n_estimators=3).upload("private.csv", content)
    tabs = [group for group in dashboard.app.main.get("button_group") if group.label == "Section"]
    for label in tabs[0].options if tabs else [None]:
        if label:  # select by label, as the browser does
            dashboard.app.session_state["$$STREAMLIT_INTERNAL_KEY_TESTING"][tabs[0].id] = str
            dashboard.app.get_by_key(tabs[0].key).set_value(label)
        link = copy_link(dashboard)
        assert not re.search("7654|9876|secret|dosage|clinic|price|private", link)
        reopened = open_page(page, **parse_link(link)).upload("private.csv", content)
        assert (reopened.figures, reopened.alerts) == (dashboard.figures, dashboard.alerts), label
        assert set(parse_link(link)) <= KNOWN_PARAMS


def test_unknown_parameters_get_a_notice_and_those_of_other_pages_are_kept(open_page):
    dashboard = open_page(n_estimators=3, max_dept=3, learning_rate=0.1, tree_section="rules")
    assert "no such setting, so ignored in the link: max_dept." in dashboard.alerts
    assert "Not for this model, so ignored in the link: learning_rate." in dashboard.alerts
    assert dashboard.settings == {"n_estimators": "3", "tree_section": "rules"}
    assert not dashboard.run().alerts
    assert "hides modle: there is no" in open_page(n_estimators=3, hide="upload,modle").alerts


def test_dashboard_names_no_parameter_with_a_string_literal(dashboard_nodes):
    assert sum(len(list(iter_name_expressions(node))) for node in dashboard_nodes) > 200
    assert find_literal_names(dashboard_nodes) == [], "refer to pages/state/url_parameters.py"


@pytest.mark.parametrize(
    "source",
    [
        "session.read_param('new')",
        "session.set_params({url.ROW: 1, 'new': 2})",
        "partial(session.set_params, {'new': 1})",
        "controls.choose_value(controls.render_toggle, 'new', 'Label')",
        "controls.render_button('Label', ['new'], on_click)",
        "state.query_params.get('new')",
        "state.resolved_params['new']",
        "'new' in state.query_params",
    ],
)
def test_source_scan_detects_a_string_literal(source):
    assert find_literal_names(ast.walk(ast.parse(source))) == ["'new'"]


def test_source_scan_lists_only_existing_functions(dashboard_nodes):
    defined_names = {node.name for node in dashboard_nodes if isinstance(node, ast.FunctionDef)}
    assert NAME_ARGUMENTS.keys() <= defined_names


def test_parameters_are_declared_only_in_url_parameters(dashboard_nodes):
    callees = [ast.unparse(node.func) for node in dashboard_nodes if isinstance(node, ast.Call)]
    assert [callee for callee in callees if "UrlParameter" in callee] == []


def test_every_declaration_that_the_dashboard_references_exists(dashboard_nodes):
    attribute_names = {
        node.attr
        for node in dashboard_nodes
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "url"
    }
    assert len(attribute_names) > 80
    assert attribute_names - vars(url).keys() == set()


def test_read_param_needs_no_widget_and_validates_against_the_declaration():
    with session.headless_session({"curve_fits": "7", "curve_degree": "99"}) as state:
        assert session.read_param(url.CURVE_FITS) == 7
        assert session.read_param(url.CURVE_DEGREE) == 6
    assert state.query_params == {"curve_fits": "7"}
    assert state.resolved_params == {"curve_fits": "7", "curve_degree": "6"}
    assert len(state.notices) == 1
    assert not state.control_labels


def test_read_param_keeps_a_user_value_that_is_out_of_bounds():
    with session.headless_session({}) as state:
        session.set_params({url.TREE: 9})
        assert session.read_param(url.TREE.resolve(high=5)) == 1
        assert session.read_param(url.TREE.resolve(high=10)) == 9
    assert not state.notices


@pytest.mark.parametrize("parameter", [url.TREE, url.SIZE, url.DATA])
def test_read_param_rejects_an_unresolved_dynamic_attribute(parameter):
    with session.headless_session({}), pytest.raises(TypeError, match="DYNAMIC"):
        session.read_param(parameter)


@pytest.mark.parametrize("change", Change)
def test_change_resets_exactly_its_dependent_parameters(change):
    assert apply_change(change, "iris") == EXPECTED_RESETS[change]


@pytest.mark.parametrize("change", Change)
def test_change_of_features_also_resets_feature_indices_of_an_upload(change):
    expected = EXPECTED_RESETS[change]
    if change is Change.FEATURE_INDICES or expected >= FEATURE_PARAMS:
        expected = expected | FEATURE_INDEX_PARAMS
    assert apply_change(change, "upload") == expected


def test_target_control_resets_only_the_dependent_parameters(open_page):
    dashboard = open_page(data="penguins", n_estimators=3, row=7, x="body_mass_g", split_seed=4)
    expected = {"data": "penguins", "n_estimators": "3", "split_seed": "4", "target": "island"}
    assert dashboard.set("target", "island").settings == expected


@pytest.mark.parametrize("params", [{"model": "xgboost"}, {"data": "moons"}, {"model": "bagging"}])
def test_every_sidebar_control_has_help_text(open_page, params):
    dashboard = open_page(n_estimators=2, **params)
    dashboard.app.session_state["more"] = True
    sidebar = dashboard.run().app.sidebar
    widget_types = (
        "selectbox",
        "slider",
        "select_slider",
        "toggle",
        "number_input",
        "button_group",
    )
    widgets = [widget for widget_type in widget_types for widget in sidebar.get(widget_type)]
    assert len(widgets) > 12
    assert [widget.label for widget in widgets if not widget.proto.help] == []
