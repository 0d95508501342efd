"""The shipped nginx configuration, with only its addresses changed, proxying real servers."""

import re
import socket
import socketserver
import struct
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from tests.support.harness import ROOT, find_free_port, serve_app
from tests.support.job_helpers import wait_until
from tests.support.nginx import get_nginx_version, run_nginx
from tests.support.websocket_client import DashboardClient

ENV = {"ENSEMBLE_PASSCODE": "oak", "ENSEMBLE_WORKERS": "1"}


def run_proxy(directory, replica_ports, dns_port=None, base_path=""):
    """Run deploy/nginx.conf. Without `dns_port`, IP addresses replace the replicas' names."""
    port, config = find_free_port(), (ROOT / "deploy" / "nginx.conf").read_text()
    ports = dict(zip(("8511", "8512", "8513"), map(str, replica_ports), strict=True))
    config = re.sub(r"\b851\d\b", lambda match: ports[match[0]], config)
    config = config.replace("listen 8501", f"listen 127.0.0.1:{port}")
    if dns_port:
        config = config.replace("resolver 127.0.0.11", f"resolver 127.0.0.1:{dns_port}")
    else:
        config = re.sub(r"resolver .*;| resolve\b", "", config)
        config = re.sub(r"replica\d:", "127.0.0.1:", config)
    return run_nginx(config, directory, port, base_path)


@contextmanager
def serve_dns(known_names):
    """Yield the port of a DNS server that resolves the set `known_names` to 127.0.0.1."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            query, connection = self.request
            question = query[12:]
            is_known = question[1 : 1 + question[0]].decode() in known_names
            flags = 0x8180 if is_known else 0x8183  # no error, or no such name
            response = query[:2] + struct.pack("!5H", flags, 1, is_known, 0, 0) + question
            if is_known:
                response += struct.pack("!3HIH4B", 0xC00C, 1, 1, 600, 4, 127, 0, 0, 1)
            connection.sendto(response, self.client_address)

    with socketserver.UDPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def get_replica_port(client):
    return int(client.http.cookies["ensemble_replica"])


def assert_upload_succeeds(client, content):
    client.upload("table.csv", content.encode().ljust(2_000_000))
    assert f"upload {content}" in client.text()


def test_proxy_balances_clients_with_sticky_sessions_and_fails_over(small_app, tmp_path):
    get_nginx_version()  # skips before the replicas start if nginx is missing
    with ExitStack() as stack:
        failing_replica, surviving_replica = (
            stack.enter_context(serve_app(small_app, ENV)) for _ in range(2)
        )
        unreachable_socket = stack.enter_context(
            socket.socket()
        )  # the third replica refuses connections
        unreachable_socket.bind(("127.0.0.1", 0))
        ports = (failing_replica.port, surviving_replica.port, unreachable_socket.getsockname()[1])
        url = stack.enter_context(run_proxy(tmp_path, ports)).url
        clients = [stack.enter_context(DashboardClient(url, "oak")) for _ in range(6)]
        for index, client in enumerate(clients):
            client.open(max_depth=index + 10)
            assert_upload_succeeds(client, f"client {index}")
        initial_ports = [get_replica_port(client) for client in clients]
        assert set(initial_ports) == {failing_replica.port, surviving_replica.port}

        failing_replica.process.kill()
        failing_replica.process.wait()
        for index, (client, initial_port) in enumerate(zip(clients, initial_ports, strict=True)):
            if initial_port == failing_replica.port:
                client.connect()
            client.rerun()
            assert f"depth {index + 10}" in client.text()
            assert (f"upload client {index}" in client.text()) == (
                initial_port == surviving_replica.port
            )

        stack.enter_context(serve_app(small_app, ENV, port=failing_replica.port))
        for client in clients:  # clients that failed over stay on the surviving replica
            assert_upload_succeeds(client, "again")
            assert get_replica_port(client) == surviving_replica.port


def test_proxy_follows_changes_of_the_replicas_dns_records(small_app, tmp_path):
    if get_nginx_version() < (1, 27, 3):
        pytest.skip("The `resolve` parameter needs nginx 1.27.3.")
    known_names = {"replica1"}
    with (
        serve_app(small_app, ENV) as replica,
        socket.socket() as unlistening_socket,
        serve_dns(known_names) as dns_port,
        socket.socket() as other_unlistening_socket,
    ):
        ports = [replica.port]
        for unused_socket in (unlistening_socket, other_unlistening_socket):
            unused_socket.bind(("127.0.0.1", 0))
            ports.append(unused_socket.getsockname()[1])
        with run_proxy(tmp_path, ports, dns_port) as proxy:

            def get_status():
                return httpx.get(f"{proxy.url}/_stcore/health", trust_env=False).status_code

            known_names.clear()
            wait_until(lambda: get_status() == 502)
            known_names.add("replica1")
            wait_until(lambda: get_status() == 200)
