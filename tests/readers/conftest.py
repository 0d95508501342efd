import warnings

import pandas as pd
import pytest

from ensemble_core.export.reading_code import build_reading_code
from ensemble_core.readers import read_table


@pytest.fixture
def assert_code_reads_table(tmp_path):
    """Return a function that asserts that the exported reading code reproduces `table.frame`."""

    def assert_reads_table(table, content, columns):
        path = tmp_path / "upload.dat"
        path.write_bytes(content)
        namespace = {"pd": pd, "DATA_FILE": str(path)}
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", "The default load_merged_cells")  # pandas' own call
            exec(build_reading_code(table, columns), namespace)
        pd.testing.assert_frame_equal(
            namespace["data"], table.frame[columns], check_exact=True, check_index_type=True
        )

    return assert_reads_table


@pytest.fixture
def read_verified(assert_code_reads_table):
    """Return a `read_table` for text or bytes that also verifies the exported reading code."""

    def read_verified(content, **overrides):
        content = content.encode() if isinstance(content, str) else content
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            table = read_table(content, **overrides)
        names = list(table.frame)
        assert_code_reads_table(table, content, names)
        assert_code_reads_table(table, content, names[::-2])
        return table

    return read_verified
