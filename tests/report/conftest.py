import json
import signal

import pytest


@pytest.fixture
def serve(project):
    """Starts `report --serve`, and gives its process and address."""
    servers = []

    def start():
        servers.append(server := project.spawn("report", "plan.md", "--serve", "--json"))
        return server, json.loads(server.stdout.readline())["url"]

    yield start
    for server in servers:
        server.send_signal(signal.SIGTERM)
        assert (server.communicate()[0], server.returncode) == ("", 0)
