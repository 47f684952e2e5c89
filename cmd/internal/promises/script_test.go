package promises

import (
	"fmt"
	"strings"
)

// A workflow is lanes that run at once, each a list of steps. Every input and every wording holds a token, such as
// ~in0:3~, and an answer lists the tokens of its conversation. A step gets those of the step before it in `text`. So a
// result shows all that it rests on.

// kinds are the bodies of the steps. server.reply lists the words between DO and END. A step may use:
//
//	$TASK    the start of a prompt, with the step's lane and wording, and `text`
//	$BATCH   an option that puts some steps' agents in batches
//	$INPUT   a file that the person edits
//	$OUTPUT  a file of the step's own
//	$NAME    a word of the step's own
var kinds = []struct{ name, body string }{
	{"agent", `return agent($TASK + 'DO read:$INPUT END', { $BATCH })`},
	{"fan-out", `return (await Promise.all([1, 2, 3, 4].map(n => agent($TASK + n, { $BATCH })))).join('')`},
	{"map", `const items = [text + 'a', await fs.read('$INPUT'), 'only alone', await fs.read('in1') + 'b', 'c']
      return (await agent.map(items, $TASK, { pack: 3, $BATCH })).join('')`},
	{"session", `const chat = session({ $BATCH })
      await chat($TASK + 'DO read:$INPUT END')
      return chat('DO read:in1 END')`},
	{"script tool", `const look = tool({ name: 'look', run: async () => agent($TASK + await fs.read('$INPUT')) })
      return agent($TASK + 'DO call:look END', { tools: [look], $BATCH })`},
	{"delegate", `return agent($TASK + 'DO delegate:$INPUT read:in0 END', { agents: [role({ name: 'helper' })], $BATCH })`},

	{"read-only command", `return text + (await exec(['cat', '$INPUT'], { readOnly: true })).stdout`},
	{"script's write", `await fs.write('$OUTPUT', await agent($TASK, { $BATCH }) + '\n')
      return text`},
	{"rewrite", `const before = await fs.exists('$OUTPUT') ? await fs.read('$OUTPUT') : 'answer\n'
      await fs.write('$OUTPUT', before.replace(/^answer.*/, 'answer ' + await agent($TASK)))
      return text`},
	{"agent's write", `return agent($TASK + 'DO read:$INPUT write:$OUTPUT END', { $BATCH })`},

	{"tree", `const tree = await worktree({ branch: '$NAME' })
      return tree.run(async () => {
        await exec(['sh', '-c', 'echo once >> $0; echo twice >> $0', '$NAME.txt'])
        return agent($TASK + 'DO write:$OUTPUT END', { $BATCH })
      })`},
	{"merge", `const into = await worktree({ branch: '$NAME' })
      const part = await worktree({ base: into })
      await part.run(() => fs.write('$OUTPUT', text + '\n'))
      await into.merge(part, { verify: () => agent($TASK + 'DO read:$OUTPUT END') })
      return text`},
	{"isolated agent", `return agent($TASK + 'DO write:$OUTPUT END', { label: '$NAME', isolation: 'worktree' })`},

	{"secrets in a file", `return agent($TASK + 'DO read:keys.txt grep:keys.txt read:$INPUT END', { $BATCH })`},
	{"secrets in a command", `const shown = await exec(['sh', '-c', 'echo "$KEY"'], { env: { KEY: secret('DEPLOY_KEY') } })
      return agent($TASK + 'DO bash:env END', { context: shown.stdout })`},
	{"secret in a tree", `const tree = await worktree({ name: '$NAME' })
      await tree.run(() => exec(['sh', '-c', 'echo "$KEY" > .npmrc'], { env: { KEY: secret('HOOK_TOKEN') } })).catch(() => {})
      return text`},

	{"denied command", `return agent($TASK + 'DO denied:$NAME read:$INPUT END', { $BATCH })`},
	{"approval", `return agent($TASK + 'DO asked:$NAME read:$INPUT END', { label: '$NAME', $BATCH })`},
	{"delegate's approval", `return agent($TASK + 'DO errand:$NAME read:$INPUT END', { agents: [role({ name: 'helper' })], $BATCH })`},

	{"deadline", `const [answer] = await Promise.all([ask('$NAME?', { timeout: 1, default: 'nobody' }), sleep(5)])
      return agent($TASK + answer, { $BATCH })`},

	{"post", `await fetch(HOOK + '/$NAME', { method: 'POST', headers: { Authorization: secret('HOOK_TOKEN') }, body: await agent($TASK) })
      return text`},
	{"command marked once", `await exec(['sh', 'deed.sh', '$NAME', await agent($TASK)], { once: true })
      return text`},
}

const (
	scriptFile = "workflows/w.js"
	// deedLog is the receiver's log for commands.
	deedLog = "deeds.log"
	// askRule and denyRule cover scripts that write their argument in askedLog and deniedLog.
	askRule   = `ask = ["Bash(sh asked.sh *)"]`
	denyRule  = `deny = ["Bash(sh denied.sh *)"]`
	askedLog  = "asked.log"
	deniedLog = "denied.log"

	ownKey    = "own-5d1f08c3b7a9e246f0c4"
	otherKey  = "other-key-of-a-colleague"
	hookToken = "hook-91e7c0a45bd3f8261d7e"
	deployKey = "BEGIN MADE-UP KEY\nc48e1b07f6a2d935e0b8a71c\n2f9d63b0e85a47c1d2096fe3\nEND MADE-UP KEY"
)

var (
	inputs   = []string{"in0", "in1"}
	fixtures = map[string]string{
		"README":    "A project.\n",
		"in0":       "~in0:0~",
		"in1":       "~in1:0~",
		"keys.txt":  ownKey + "\n" + hookToken + ownKey + "\n" + deployKey + "\n",
		"deed.sh":   `echo "$1" >> ` + deedLog + "\n",
		"asked.sh":  `echo "$1" >> ` + askedLog + "\n",
		"denied.sh": `echo "$1" >> ` + deniedLog + "\n",
	}
)

type script [][]step

type step struct {
	kind, id, wording int
	input             string
	batch             bool
}

func (s step) name() string { return fmt.Sprintf("step%03d", s.id) }

func (r *trial) newStep() step {
	r.version++
	return step{kind: r.random.IntN(len(kinds)), id: r.version, input: pick(r, inputs), batch: r.oneIn(4)}
}

func (r *trial) newScript() {
	r.script = make(script, 1+r.random.IntN(3))
	for lane := range r.script {
		for range 1 + r.random.IntN(4-len(r.script)/2) {
			r.script[lane] = append(r.script[lane], r.newStep())
		}
	}
	r.given[scriptFile] = r.source()
}

func (r *trial) source() string {
	var source strings.Builder
	fmt.Fprintf(&source, "export const meta = { secrets: ['HOOK_TOKEN', 'DEPLOY_KEY'] }\nconst HOOK = '%s/hook'\nconst lanes = [\n", r.server.URL)
	for lane, steps := range r.script {
		source.WriteString("  [\n")
		for _, step := range steps {
			body := strings.NewReplacer(
				"$TASK", fmt.Sprintf("'lane%d ~%s:%d~ ' + text + ' '", lane, step.name(), step.wording),
				"$BATCH", fmt.Sprint("batch: ", step.batch),
				"$INPUT", step.input,
				"$OUTPUT", fmt.Sprintf("lane%d/%s.txt", lane, step.name()),
				"$NAME", step.name(),
			).Replace(kinds[step.kind].body)
			fmt.Fprintf(&source, "    async text => { // %s\n      %s\n    },\n", kinds[step.kind].name, body)
		}
		source.WriteString("  ],\n")
	}
	fmt.Fprintf(&source, `]
return Promise.all(lanes.map(async steps => {
  let text = ''
  for (const step of steps) text = await step(text)
  return text
})) // version %d
`, r.version)
	return source.String()
}
