"""Run nginx without root, from a configuration in a temporary directory."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from tests.support.harness import run_server
from tests.support.requirements import require_or_skip

_TEMP_PATH_KINDS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def find_nginx():
    path = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    return require_or_skip(shutil.which("nginx", path=path), "nginx")


def get_nginx_version():
    output = subprocess.run([find_nginx(), "-v"], capture_output=True, text=True).stderr
    return tuple(map(int, re.search(r"(\d+)\.(\d+)\.(\d+)", output).groups()))


@contextmanager
def run_nginx(config, directory, port, base_path="", scheme="http"):
    """Run nginx with the text `config`. Once it is healthy, buffering to disk fails a request."""
    directives = "".join(f"{kind}_temp_path {directory}/{kind};" for kind in _TEMP_PATH_KINDS)
    config = config.replace("/tmp/nginx.pid", f"{directory}/nginx.pid")
    config_path = directory / "nginx.conf"
    config_path.write_text(config.replace("http {", "http {" + directives))
    command = [find_nginx(), "-e", "stderr", "-c", str(config_path), "-g", "daemon off;"]
    with run_server(command, {}, port, base_path, scheme) as server:
        for kind in _TEMP_PATH_KINDS:
            (directory / kind).rmdir()
        yield server
