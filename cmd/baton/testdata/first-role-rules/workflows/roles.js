const tools = await pipeline(['runner', 'anything', 'thinker'], agentType => agent('List your tools', { agentType }))
await ask('Go on?', { options: ['yes', 'no'] })
return tools
