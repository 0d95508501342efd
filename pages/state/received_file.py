"""Move a file from an uploader widget into the store."""

from streamlit.typing import UploadedFile

from ensemble_core.execution.memory_budget import MemoryFullError
from pages.state.stored_file import StoredFile, store_file
from pages.state.streamlit_internals import release_uploaded_file

# The type of the empty file that stands for an upload which was discarded on arrival.
REFUSED_MEDIA_TYPE = "application/x-refused-upload"


def take_uploaded_file(file: UploadedFile) -> StoredFile:
    """Store the bytes of `file`, and release Streamlit's copy. The widget must get a new key.

    Raises
    ------
    InputError
        If the file exceeds a size limit or the memory bound.
    """
    try:
        if file.type == REFUSED_MEDIA_TYPE:
            raise MemoryFullError
        return store_file(file.getvalue())
    finally:
        release_uploaded_file(file)
        file.close()  # frees the bytes before the widget's state is discarded
