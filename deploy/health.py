"""The container's health check. It uses the scheme, port and base path of the environment."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection

base_path = os.environ.get("STREAMLIT_SERVER_BASE_URL_PATH", "").strip("/")
port = int(os.environ["STREAMLIT_SERVER_PORT"])
connection = HTTPConnection("127.0.0.1", port, timeout=8)
if os.environ.get("STREAMLIT_SERVER_SSL_CERT_FILE"):
    # The certificate names the public host, so it cannot be verified for the loopback address.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    connection = HTTPSConnection("127.0.0.1", port, timeout=8, context=context)
connection.request("GET", "/" + f"{base_path}/_stcore/health".lstrip("/"))
sys.exit(connection.getresponse().status != 200)
