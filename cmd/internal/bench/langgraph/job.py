"""A job of the first-run benchmark in LangGraph, with prompt caching as LangChain's docs describe it.

Claude gets AnthropicPromptCachingMiddleware. OpenAI gets a breakpoint after what is shared, and explicit mode where no
agent has a second turn. A context that all tasks share goes in the system prompt, and a PDF is marked by hand.
"""

import argparse
import asyncio
import base64
import json
import operator
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", required=True)
parser.add_argument("--concurrency", required=True, type=int)
options = parser.parse_args()

Block = dict[str, Any]
job = json.loads(Path("job.json").read_text())
tasks = job["tasks"]
is_claude = options.model.startswith("claude")
shares_context = len({task["context"] for task in tasks}) == 1 and not tasks[0]["pasted"]

if is_claude:
    model = ChatAnthropic(model=options.model, max_tokens=4096, max_retries=0, streaming=True)
    middleware = [AnthropicPromptCachingMiddleware()]
    mark = {"cache_control": {"type": "ephemeral"}}
else:
    mode = "implicit" if job["session"] or tasks[0]["reads"] else "explicit"
    model = ChatOpenAI(
        model=options.model, use_responses_api=True, max_retries=0, streaming=True, prompt_cache_options={"mode": mode}
    )
    middleware = []
    mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}


@tool(description=job["readTool"])
def read(path: str) -> str:
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(Path(path).read_text().split("\n"), 1))


def text(content: str) -> Block:
    return {"type": "text", "text": content}


def attachment(name: str) -> Block:
    if not name.endswith(".pdf"):
        return text(Path(name).read_text())
    data = base64.b64encode(Path(name).read_bytes()).decode()
    if is_claude:
        return {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}, **mark}
    return {"type": "file", "file": {"filename": name, "file_data": f"data:application/pdf;base64,{data}"}, **mark}


def new_agent(task: Block) -> Any:  # noqa: ANN401
    parts = [job["instructions"], task["system"], job["role"], task["context"] if shares_context else ""]
    system = [text(part) for part in parts if part]
    if not is_claude:
        system[-1] |= mark
    tools = [read] if task["reads"] else []
    memory = InMemorySaver() if job["session"] else None
    return create_agent(model, tools, system_prompt=SystemMessage(system), middleware=middleware, checkpointer=memory)


def message(task: Block) -> Block:
    if task["pasted"]:
        return {"messages": [{"role": "user", "content": task["context"] + "\n\n" + task["prompt"]}]}
    own = [text(task["context"])] if task["context"] and not shares_context else []
    return {"messages": [{"role": "user", "content": [*own, *map(attachment, task["attach"] or []), text(task["prompt"])]}]}


class State(TypedDict):
    answers: Annotated[list[str], operator.add]


examples = {task["system"]: task for task in tasks}
agents = {system: new_agent(task) for system, task in examples.items()}


async def ask(task: Block) -> State:
    result = await agents[task["system"]].ainvoke(message(task))
    return {"answers": [result["messages"][-1].text]}


async def main() -> None:
    if job["session"]:
        for task in tasks:
            await agents[task["system"]].ainvoke(message(task), {"configurable": {"thread_id": "session"}})
        return
    graph = StateGraph(State).add_node("ask", ask)
    graph.add_conditional_edges(START, lambda _: [Send("ask", task) for task in tasks])
    await graph.compile().ainvoke({"answers": []}, {"max_concurrency": options.concurrency})


asyncio.run(main())
