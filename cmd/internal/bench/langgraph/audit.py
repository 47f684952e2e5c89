"""The money benchmark's audit in LangGraph. It prints every answer as JSON, or exits 3 at its cap."""

import argparse
import asyncio
import json
import operator
import sys
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain_core.messages import convert_to_openai_messages
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.cache.sqlite import SqliteCache
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import task
from langgraph.graph import END, START, StateGraph
from langgraph.types import CachePolicy, Send, interrupt

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--url", required=True)
parser.add_argument("--cache", required=True, help="the cache's file")
parser.add_argument("--cached", required=True, choices=["agents", "requests"])
parser.add_argument("--concurrency", required=True, type=int)
parser.add_argument("--max-tokens", type=int, default=0)
parser.add_argument("--resume", action="store_true", help="go on with the last thread")
options = parser.parse_args()

Handler = Callable[[ModelRequest], Awaitable[ModelResponse]]
prompts: dict[str, str] = json.loads(Path("prompts.json").read_text())
spent = 0


@tool
def read(path: str) -> str:
    """Read a text file."""
    return Path(path).read_text()


@wrap_model_call
async def cap_tokens(request: ModelRequest, handler: Handler) -> ModelResponse:
    """LangGraph has no cap for a whole run. An interrupt lets the requests in flight finish, and an exception would not."""
    global spent
    if 0 < options.max_tokens <= spent:
        interrupt("the cap is reached")
    response = await handler(request)
    spent += response.result[0].usage_metadata["total_tokens"]
    return response


@wrap_model_call
async def cache_requests(request: ModelRequest, handler: Handler) -> ModelResponse:
    """The key is the conversation as it is sent, since the default one would cover the messages' random IDs."""

    @task(cache_policy=CachePolicy(key_func=json.dumps))
    async def send(_conversation: list[dict[str, Any]]) -> list[Any]:
        return (await handler(request)).result

    return ModelResponse(result=await send(convert_to_openai_messages(request.messages)))


class State(TypedDict):
    answers: Annotated[dict[str, str], operator.or_]


class Job(TypedDict):
    """The prompt is part of a node's input, so that the cache's default key covers it."""

    name: str
    prompt: str


cache = SqliteCache(path=options.cache)
model = ChatOpenAI(model="m", api_key="dummy", base_url=options.url, max_retries=0, streaming=True, stream_usage=True)
middleware = [cap_tokens, cache_requests] if options.cached == "requests" else [cap_tokens]
# An agent is a subgraph, which uses its parent's checkpointer after every turn.
agent = create_agent(model, [read], middleware=middleware, cache=cache)


async def ask(job: Job) -> State:
    result = await agent.ainvoke({"messages": [{"role": "user", "content": job["prompt"]}]})
    return {"answers": {job["name"]: result["messages"][-1].text}}


files = sorted(Path("src").glob("*/*.txt"))
folders = sorted({file.parent for file in files})


def summary(node: str, name: str, parts: list[Path], state: State) -> Send:
    prompt = "\n".join([prompts[node], *(state["answers"][str(part)] for part in parts)])
    return Send(node, {"name": name, "prompt": prompt})


def each_file(_: State) -> list[Send]:
    return [Send("file", {"name": str(file), "prompt": f"{prompts['file']} See {file}"}) for file in files]


def each_folder(state: State) -> list[Send]:
    return [summary("folder", str(folder), [file for file in files if file.parent == folder], state) for folder in folders]


graph = StateGraph(State)
for node in ["file", "folder", "all"]:
    graph.add_node(node, ask, input_schema=Job, cache_policy=CachePolicy() if options.cached == "agents" else None)
graph.add_node("files_done", lambda _: {}).add_node("folders_done", lambda _: {})
graph.add_conditional_edges(START, each_file).add_edge("file", "files_done")
graph.add_conditional_edges("files_done", each_folder).add_edge("folder", "folders_done")
graph.add_conditional_edges("folders_done", lambda state: summary("all", "src", folders, state)).add_edge("all", END)


async def main() -> None:
    thread = Path(".langgraph/thread")
    if not options.resume:
        thread.parent.mkdir(exist_ok=True)
        thread.write_text(str(uuid.uuid4()))
    config = {"configurable": {"thread_id": thread.read_text()}, "max_concurrency": options.concurrency}
    async with AsyncSqliteSaver.from_conn_string(".langgraph/checkpoints.db") as checkpointer:
        audit = graph.compile(checkpointer=checkpointer, cache=cache)
        result = await audit.ainvoke(None if options.resume else {"answers": {}}, config, durability="sync")
    if "__interrupt__" in result:
        sys.exit(3)
    print(json.dumps(result["answers"]))


asyncio.run(main())
