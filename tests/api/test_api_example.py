"""The example in docs/api.md runs unmodified."""

import re
import shutil
from pathlib import Path

import pandas as pd

import ensemble_core as ec
from ensemble_core.config import DATA_DIR

API_DOCS = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")


def test_api_example_writes_consistent_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", API_DOCS, re.DOTALL)[1], namespace)
    test_score = capsys.readouterr().out.splitlines()[-1]
    shutil.copy(DATA_DIR / "heart.csv", tmp_path)
    exec(Path("model.py").read_text(encoding="utf-8"), {})
    assert capsys.readouterr().out.splitlines()[-1] == test_score
    assert (
        test_score.split()[-1]
        in Path("report.html").read_text(encoding="utf-8").split("<body>")[-1]
    )
    predicted = pd.read_csv("predictions.csv")["predicted HeartDisease"]
    actual = namespace["problem"].validation["HeartDisease"].to_numpy()
    assert (predicted == actual).mean() == namespace["model"].validation_score


def test_every_public_function_is_documented():
    assert [name for name in ec.__all__ if name.islower() and f"`{name}(" not in API_DOCS] == []
