"""Takes the steps in argv[2] with the official Python client, and prints a line for each."""

import asyncio
import json
import pathlib
import sys

from mcp import Client, StdioServerParameters, types

command, plan = sys.argv[1], json.loads(sys.argv[2])
heard = []


async def answer(_context, form):
    heard.append(form.message)
    return types.ElicitResult(**plan["answers"].pop(0))


async def on_progress(_progress, _total, message):
    heard.append(message)


async def take(client, kind, name=None, given=None):
    if kind == "tools":
        return await client.list_tools()
    if kind == "prompts":
        return await client.list_prompts()
    if kind == "prompt":
        return await client.get_prompt(name, given)
    if kind == "call":
        return await client.call_tool(name, given, progress_callback=on_progress)
    if kind == "cancel":
        started = asyncio.Event()

        async def on_start(*_):
            started.set()

        call = asyncio.create_task(client.call_tool(name, {}, progress_callback=on_start))
        await started.wait()
        call.cancel()
        await asyncio.wait([call])
        return await client.list_tools()
    async with client.listen(tools_list_changed=True) as changes:
        pathlib.Path(name).write_text(given)
        await anext(aiter(changes))
    return await client.list_tools()


async def main():
    server = StdioServerParameters(command=command, args=["mcp", *plan.get("flags", [])])
    async with Client(server, elicitation_callback=answer if "answers" in plan else None) as client:
        assert client.protocol_version == "2026-07-28"
        for step in plan["steps"]:
            result = await asyncio.wait_for(take(client, *step), 30)
            print(json.dumps({**result.model_dump(by_alias=True, exclude_none=True), "heard": heard}))
            heard.clear()


asyncio.run(main())
