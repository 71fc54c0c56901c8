"""An extension on upstream Kodelet's Python SDK, which knows nothing of this host."""

import asyncio
import json
from pathlib import Path

from kodelet_sdk import BaseModel, Extension

ext = Extension(name="upstream", version="1.0.0")


class Greeting(BaseModel):
    name: str
    times: int = 1


@ext.tool("greet", description="Greets.", input_schema=Greeting)
async def greet(input, ctx):
    await ctx.update(f"finding {input.name}", {"step": 1})
    confirmed = await ctx.ui.confirm({"title": "Shout?"})
    return {
        "content": f"hello {input.name} " * input.times,
        "data": {"confirmed": confirmed},
        "structuredContent": {"name": input.name},
    }


@ext.tool("wait", description="Waits until it is cancelled.")
async def wait(input, ctx):
    Path(ctx.cwd, "waiting").touch()
    try:
        await asyncio.sleep(120)
    except asyncio.CancelledError:
        Path(ctx.cwd, "cancelled").touch()
        raise


@ext.command("hello", description="Responds.", aliases=["hi"], input_schema=Greeting)
async def hello(input, ctx):
    return {"action": "respond", "response": f"{input.name} x{input.times + 1}"}


@ext.command("plan", description="Builds a prompt.", kind="recipe")
async def plan(input, ctx):
    return {"action": "runAgent", "prompt": "Make a plan."}


@ext.on("tool.call")
def guard(event, ctx):
    name = event.tool.input.get("name")
    if name == "mallory":
        return {"block": {"reason": "not mallory"}}
    if name == "boom":
        raise RuntimeError("the guard is broken")
    if name == "bob":
        return {"input": {"name": "robert"}}
    return None


def redact(event, ctx):
    return {"output": json.loads(json.dumps(event.tool.output).replace("SECRET", "***"))}


ext.on("tool.update")(redact)
ext.on("tool.result")(redact)
ext.run_sync()
