// The benchmark's work in LangGraph: node run.js URL CALLS AT_ONCE. It prints the characters received.

import { Annotation, END, Send, START, StateGraph } from '@langchain/langgraph'
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite'
import { ChatOpenAI } from '@langchain/openai'

const [baseURL, calls, atOnce] = [process.argv[2], Number(process.argv[3]), Number(process.argv[4])]
const model = new ChatOpenAI({ model: 'm', apiKey: 'dummy', maxRetries: 0, configuration: { baseURL } })

const State = Annotation.Root({
  next: Annotation({ reducer: (_, next) => next, default: () => 0 }),
  received: Annotation({ reducer: (sum, more) => sum + more, default: () => 0 }),
})

/** @param {{ next: number }} state */
async function call({ next }) {
  const reply = await model.invoke(`item ${next}`)
  return { next: next + 1, received: reply.content.length }
}

const graph = new StateGraph(State).addNode('call', call)
if (atOnce === 1) {
  graph.addEdge(START, 'call').addConditionalEdges('call', state => (state.next < calls ? 'call' : END))
} else {
  graph
    .addConditionalEdges(START, () => Array.from({ length: calls }, (_, next) => new Send('call', { next })))
    .addEdge('call', END)
}

const result = await graph
  .compile({ checkpointer: SqliteSaver.fromConnString('checkpoints.db') })
  .invoke({ next: 0 }, { configurable: { thread_id: 'run' }, maxConcurrency: atOnce, recursionLimit: calls + 10 })
console.log(result.received)
