"""The benchmark's echo tool, on upstream Kodelet's Python SDK."""

from kodelet_sdk import BaseModel, Extension

ext = Extension(name="echo")


class Input(BaseModel):
    text: str


@ext.tool("echo", description="Echoes.", input_schema=Input)
async def echo(input, ctx):
    return input.text


ext.run_sync()
