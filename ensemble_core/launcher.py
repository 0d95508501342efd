"""The `ensemble-explorer` command."""

import argparse
import os
import ssl

from streamlit.web import cli

from ensemble_core.config import APP_DIR, load_config
from ensemble_core.errors import InputError


def main() -> None:
    """Validate the arguments and the ENSEMBLE_* variables, then start the Streamlit server."""
    parser = argparse.ArgumentParser("ensemble-explorer", description="Serve the dashboard.")
    parser.add_argument("--port", type=int, help="default: 8501, or the next that is free")
    parser.add_argument("--address", help="default: 127.0.0.1; 0.0.0.0 lets other machines in")
    parser.add_argument("--base-path", help="serve under this path, such as /trees")
    arguments = parser.parse_args()
    try:
        load_config()
        _validate_certificate()
    except InputError as error:
        parser.error(str(error))
    options = {
        "server.port": arguments.port,
        "server.address": arguments.address,
        "server.baseUrlPath": arguments.base_path,
    }
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    cli.main(["run", str(APP_DIR / "app.py"), *flags], "streamlit")


def _validate_certificate() -> None:
    """Raise InputError if HTTPS is configured with a certificate or key that cannot be loaded."""
    variables = "STREAMLIT_SERVER_SSL_CERT_FILE", "STREAMLIT_SERVER_SSL_KEY_FILE"
    certificate_path, key_path = (os.environ.get(variable, "") for variable in variables)
    if not (certificate_path or key_path):
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate_path, key_path, "")
    except OSError as error:
        raise InputError(
            f"HTTPS needs a PEM certificate and its unencrypted key, readable by this user; got "
            f"{variables[0]}={certificate_path!r} and {variables[1]}={key_path!r}: {error}"
        ) from None


if __name__ == "__main__":
    main()
