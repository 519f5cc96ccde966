"""The MCP server, as a process, with the SDK's own client."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

from tests.sandbox import task


def test_an_agent_works_through_a_plan_and_its_findings_and_cannot_approve(project):
    project.plan(task(1, check="grep -q right 1.txt"))
    server = StdioServerParameters(command=sys.executable, args=["-m", "orchestrator", "mcp"], env=dict(os.environ))

    async def session():
        async with Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text if fails else json.loads(result.content[0].text)

            assert {tool.name for tool in (await client.list_tools()).tools} == {
                *("ready_tasks", "status", "task_brief", "findings"),
                *("start_task", "finish_task", "release_task", "add_note"),
            }
            assert (await call("ready_tasks", target="plan.md"))["ready"][0]["id"] == "1"
            assert "Write part 1" in (await call("start_task", target="plan.md"))["brief"]
            project.write({"1.txt": "wrong\n"})
            assert "is not done" in await call("finish_task", fails=True, task="1")
            project.write({"1.txt": "right\n"})
            assert (await call("finish_task", task="1"))["next"] == "phasegate run plan"
            await call("add_note", text="Plain text.", kind="decision")

            project.phasegate("run", "--no-agent", expect=3)
            project.phasegate("reject", "-m", "too terse")
            found = await call("findings")
            assert (found["rounds"][0]["findings"][0]["text"], found["fix_tasks"]) == ("too terse", ["fix-1"])
            assert "too terse" in (await call("task_brief", task="fix-1"))["brief"]
            await call("start_task")
            await call("release_task", task="fix-1")
            assert (await call("status"))["tasks"][1]["state"] == "ready"

    asyncio.run(session())
    assert project.landed() == ["1"]
