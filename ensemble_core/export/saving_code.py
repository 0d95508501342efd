"""Write the code that saves the fitted pipeline, loads it again and predicts new rows."""

from textwrap import indent

from ensemble_core.export.encoding_code import format_constant
from ensemble_core.export.model_code import needs_class_codes
from ensemble_core.training.model import Model

# A script that is imported as a module must not write a file.
_MAIN_GUARD = "if __name__ == '__main__':"
_SELECT_FUNCTION = """
def encode_new(rows):  # needs no target, and ignores other columns
    return encode(rows[FEATURES].assign(**{TARGET: 0}))

"""
_PIPELINE_CLASS = """class ModelPipeline(Pipeline):
    def predict(self, rows):  # {purpose}
{body}

"""


def build_save_code(model: Model) -> list[str]:
    """Return lines that put `encode` before `model` in a pipeline, and write it to `MODEL_FILE`."""
    lines = [
        *format_constant("FEATURES", _list_feature_columns(model)),
        f"MODEL_FILE = '{model.spec.family.name}_model.pkl'",
        "",
        _SELECT_FUNCTION,
    ]
    class_name = "Pipeline"
    if body := _build_decoding_code(model):
        class_name = "ModelPipeline"
        purpose = "labels" if model.problem.classes else "in the target's own units"
        lines.append(_PIPELINE_CLASS.format(purpose=purpose, body=indent("\n".join(body), " " * 8)))
    return [
        *lines,
        f"pipeline = {class_name}([('encode', FunctionTransformer(encode_new)), ('model', model)])",
        _MAIN_GUARD,
        "    Path(MODEL_FILE).write_bytes(cloudpickle.dumps(pipeline))  # includes the functions",
    ]


def build_load_code() -> list[str]:
    """Return lines that load the saved pipeline and print its predictions for a few rows."""
    return [
        "# Any program with the same versions of Python and the libraries can do this.",
        "# Loading a pickle runs its code, so load only files that you trust.",
        _MAIN_GUARD,
        "    loaded = cloudpickle.loads(Path(MODEL_FILE).read_bytes())",
        "    new_rows = train[FEATURES].head(3)  # or your own, converted as the file is above",
        "    print('Predictions:', loaded.predict(new_rows).tolist())",
    ]


def _list_feature_columns(model: Model) -> list[str]:
    """Return the model's columns in the file's order, which `encode` may rely on."""
    columns = set(model.problem.encoding.source_columns)
    return [name for name in model.problem.table.frame.columns if name in columns]


def _build_decoding_code(model: Model) -> list[str]:
    """Return the body of a `predict` that undoes `target` and applies the threshold, if needed."""
    scaling = model.problem.target_scaling
    if not scaling.is_identity:
        unscaling = f"/ {scaling.scale!r} + {scaling.offset!r}"
        return [f"return super().predict(rows).astype(float) {unscaling}"]
    codes = "super().predict(rows)"
    if model.threshold is not None:
        codes = "predict(rows[FEATURES].assign(**{TARGET: 0}))"
    if needs_class_codes(model):
        return [f"return CLASSES[{codes}].to_numpy()"]
    return [] if model.threshold is None else [f"return {codes}"]
