import signal

import pytest


@pytest.fixture
def serve(project):
    """Starts `serve`, and gives its process and address."""
    servers = []

    def start():
        servers.append(server := project.spawn("serve"))
        address = server.stdout.readline().removeprefix("Open ").strip()
        assert address.startswith("http://127.0.0.1:"), address + server.stdout.read()
        server.stdout.readline()
        return server, address

    yield start
    for server in servers:
        server.send_signal(signal.SIGTERM)
        assert (server.communicate()[0], server.returncode) == ("", 0)
