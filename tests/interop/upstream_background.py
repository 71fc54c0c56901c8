"""A fork, a lease and a profile, on upstream Kodelet's Python SDK."""

import asyncio
from pathlib import Path

from kodelet_sdk import BaseModel, Extension

ext = Extension(name="background")
ext.register_profile("small", provider="openai", model="from-python", max_tokens=55)
tasks = []


class Input(BaseModel):
    mark: str


@ext.tool("spawn", description="Works on after it returns.", input_schema=Input)
async def spawn(input, ctx):
    fork = await ctx.fork_conversation("Side task", as_child=True)
    lease = await ctx.acquire_background_task("side task")

    async def work():
        await asyncio.sleep(0.5)
        Path(input.mark).write_text(fork)
        await lease.close()

    tasks.append(asyncio.create_task(work()))
    return "started"


ext.run_sync()
