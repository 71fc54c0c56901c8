"""Upstream's Python client: an inline extension, steering, and a resumed session."""

import asyncio
import json
import sys

from kodelet_sdk import Client, Extension

ext = Extension(name="inline")
started, steered = asyncio.Event(), asyncio.Event()


@ext.tool("lookup", description="Looks up.", input_schema={"type": "object"})
async def lookup(input, ctx):
    await ctx.update("looking")
    started.set()
    await steered.wait()
    return f"found, confirmed={await ctx.ui.confirm({'title': 'Sure?'})}"


async def main():
    client = Client(command=sys.argv[1])
    options = {"no_skills": True, "no_tools": False, "allowed_tools": ["lookup", "bash"], "allowed_commands": ['touch "a,b"', "touch x"]}
    session = await client.create_session(extensions=[ext], options=options, ui={"confirm": lambda *_: True})
    running = asyncio.create_task(session.run_and_wait(message="first"))
    await started.wait()
    steering = await session.steer("also this")
    steered.set()
    first = await running
    await session.close()
    resumed = await client.create_session(resume=session.id, extensions=[ext])
    second = await resumed.run_and_wait(message="second")
    await client.close()
    events = [[event["type"], event["data"].get("result")] for event in first["events"] if event["type"].startswith("tool.")]
    print(json.dumps({"steering": steering, "events": events, "said": [first["content"], second["content"]]}))


asyncio.run(asyncio.wait_for(main(), 60))
