"""`explore_model`: serve the dashboard for one model, in a child process."""

import atexit
import os
import pickle
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import webbrowser
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from sklearn.base import BaseEstimator

from ensemble_core.errors import InputError
from ensemble_core.training.imported_spec import freeze_model_spec
from ensemble_core.training.importing.estimators import Predictor
from ensemble_core.training.importing.importer import import_model
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

EXPLORED_DATA_NAME = "imported"  # the value of the `data` URL parameter that selects its rows
EXPLORED_VIEW = {"data": EXPLORED_DATA_NAME, "imported": "true"}  # its URL parameters
_READY_PREFIX = "Ensemble Explorer is at "
_SERVER_CODE = "from ensemble_core.exploring import serve_model; serve_model()"
_STOP_TIMEOUT_SECONDS = 10
# A classroom's settings would ask for a passcode, or send the rows to a cluster.
_DROPPED_VARIABLES = ("STREAMLIT_", "ENSEMBLE_PASSCODE", "ENSEMBLE_DASK_SCHEDULER")

_explored_model: Model | None = None  # set in the child process only


class Dashboard:
    """A running dashboard, as returned by `explore_model`. As a context manager, it stops on exit.

    Attributes
    ----------
    url : str
        Its address. The random path in it is the only credential, so do not share it.
    """

    def __init__(self) -> None:
        self.url = ""
        self._directory = tempfile.TemporaryDirectory()  # readable by this user only
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_DROPPED_VARIABLES)
        }
        # In the environment, because other users can read a command line.
        environment["STREAMLIT_SERVER_BASE_URL_PATH"] = secrets.token_hex(16)
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVER_CODE, "--address=127.0.0.1", "--port=0"],
            cwd=self._directory.name,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # interrupting a notebook cell must not stop it
        )
        atexit.register(self._handle_exit)

    def stop(self) -> None:
        """Stop the server, and wait until it has exited. Further calls do nothing."""
        atexit.unregister(self._handle_exit)
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_TIMEOUT_SECONDS)
        self._process.kill()
        self._process.wait()
        self._directory.cleanup()

    def _load_model(self, model: Model) -> None:
        """Send `model` to the server, and wait until the server reports its address."""
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        with suppress(BrokenPipeError):  # its output then has the cause
            pickle.dump(model, stdin)
            stdin.flush()
        output = ""
        for line in map(bytes.decode, stdout):
            if line.startswith(_READY_PREFIX):
                self.url = f"{line.removeprefix(_READY_PREFIX).strip()}/?{urlencode(EXPLORED_VIEW)}"
                self.url += "" if model.threshold is None else f"&threshold={model.threshold}"
                threading.Thread(target=self._forward_output, daemon=True).start()
                return
            output += line
        raise RuntimeError(f"The dashboard's server did not start:\n{output}")

    def _forward_output(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                print(line.decode(errors="replace"), end="", file=sys.stderr)

    def _open_browser(self) -> None:
        """Open a private file that redirects, to keep `url` off the browser's command line."""
        path = Path(self._directory.name, "dashboard.html")
        path.write_text(f'<meta http-equiv="refresh" content="0; url={escape(self.url)}">')
        webbrowser.open(path.as_uri())

    def _handle_exit(self) -> None:
        """Keep a script that ended normally running until Ctrl+C, then stop the server."""
        is_interactive = hasattr(sys, "ps1") or "ipykernel" in sys.modules
        if not is_interactive and not hasattr(sys, "last_exc"):
            print("Press Ctrl+C to stop the dashboard.", flush=True)
            with suppress(KeyboardInterrupt):
                self._process.wait()
        self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Dashboard at {self.url}>"

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self.url)}" target="_blank">Open the dashboard</a>'


@validate_arguments
def explore_model(
    model: Model | BaseEstimator | Predictor,
    X: Any = None,
    y: Any = None,
    *,
    validation: Any = None,
    open_browser: bool = True,
) -> Dashboard:
    """Open the dashboard on one model, on 127.0.0.1 and under a secret path.

    The call returns once the server is running. The server ends with this process, and a script
    that has not called `stop` waits at its end for Ctrl+C.

    Parameters
    ----------
    model : Model or fitted estimator
        From `import_model` or `fit`, or an estimator that `import_model` takes.
    X, y, validation
        With an estimator only: as in `import_model`.
    open_browser : bool, default=True
        Whether to open the address in the default browser. It is printed in either case.

    Returns
    -------
    Dashboard
        Its `url` is the address, and `stop()` ends the server.

    Raises
    ------
    InputError
        If an estimator lacks `X` and `y` or cannot be imported, or a `Model` comes with rows.
    """
    if isinstance(model, Model) and any(rows is not None for rows in (X, y, validation)):
        raise InputError("A Model already has its rows, so omit X, y and validation.")
    if not isinstance(model, Model) and (X is None or y is None):
        raise InputError("explore_model needs X and y with an estimator.")
    dashboard = Dashboard()  # it loads its libraries while this process imports the model
    try:
        if not isinstance(model, Model):
            model = import_model(model, X, y, validation=validation)
        spec = freeze_model_spec(model)
        dashboard._load_model(Model(model.problem, spec, spec.fit))
    except BaseException:
        dashboard.stop()
        raise
    print(_READY_PREFIX + dashboard.url, flush=True)
    if open_browser:
        dashboard._open_browser()
    return dashboard


def get_explored_model() -> Model | None:
    """Return the model that `explore_model` started this server for; None in any other process."""
    return _explored_model


def serve_model() -> None:
    """Read a model from the parent process on stdin, and serve it until stdin closes."""
    global _explored_model
    from ensemble_core.launcher import main  # only the server imports Streamlit

    _explored_model = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_stop_with_parent, name="parent watch", daemon=True).start()
    main()


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent's end of the pipe closes
    signal.raise_signal(signal.SIGTERM)
