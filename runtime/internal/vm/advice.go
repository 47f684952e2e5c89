package vm

import (
	"fmt"
	"strings"
)

// insteadOf lists what Node or a browser has and workflows lack, with what to do about it. A dot marks a method.
var insteadOf = map[string]string{
	"process Deno Bun":                  "pass what the script needs in args, and tokens with secret()",
	"require module exports":            "use import and export",
	"__dirname __filename":              "write paths relative to the workspace",
	"global window self":                "use globalThis",
	"Buffer Blob File":                  "use strings, with TextEncoder, TextDecoder, atob and btoa",
	"Intl":                              "use toLocaleString for numbers, localeCompare for sorting, and the package date-fns for dates",
	"setInterval clearInterval":         "write a loop with await sleep(ms)",
	"setImmediate":                      "use queueMicrotask or setTimeout",
	"AbortController AbortSignal":       "give the call a timeout option, or use Promise.race",
	"Headers Request Response FormData": "give fetch a URL, an object of headers, and a body of text or URLSearchParams",
	"XMLHttpRequest WebSocket":          "use fetch",
	"WeakRef FinalizationRegistry":      "keep an ordinary reference",
	"EventTarget Event":                 "call a function, or resolve a promise",
	"prompt confirm":                    "use ask",
	"path":                              "import path from 'node:path'",

	".readFile .readFileSync .createReadStream":           "use await fs.read(path)",
	".writeFile .writeFileSync .createWriteStream":        "use await fs.write(path, text)",
	".appendFile .appendFileSync .copyFile .copyFileSync": "use fs.read and then fs.write",
	".existsSync .access .accessSync .stat .statSync":     "use await fs.exists(path)",
	".readdir .readdirSync .globSync":                     "use await fs.glob('folder/*')",
	".mkdir .mkdirSync":                                   "leave it out: fs.write makes folders",
	".rm .rmSync .unlink .unlinkSync":                     "use await fs.remove(path)",
	".renameSync":                                         "use await fs.rename(path, to)",
	".getRandomValues .randomBytes":                       "use crypto.randomUUID or Math.random, which give the same values on resume",
	".mark .measure":                                      "use performance.now or console.time",
	".createHash .createHmac .digest .importKey":          "use a package such as @noble/hashes",
	".arrayBuffer .blob":                                  "use text() or json(), or save the file with exec and curl",
}

// noSubtleDigest is the message of a call. That of a read has no "or null".
const noSubtleDigest = "TypeError: Cannot read property 'digest' of undefined or null"

// explain adds to an engine's message what to do about it.
func explain(message string) string {
	if strings.Contains(message, "match timeout") {
		return fmt.Sprintf("a regular expression ran for over %s; it backtracks too much, so rewrite its nested repeats", regexpTimeout)
	}
	absent := strings.TrimSuffix(strings.TrimPrefix(message, "ReferenceError: "), " is not defined")
	if member, ok := strings.CutPrefix(message, "TypeError: Object has no member '"); ok {
		absent = "." + strings.TrimSuffix(member, "'")
	} else if member, ok := strings.CutPrefix(message, "TypeError: Cannot read property '"); ok {
		// These are as in fs.promises.readFile and crypto.subtle.digest(). Other names may be fields of the user's data.
		if member, _, _ = strings.Cut(member, "'"); strings.Contains(member, "File") || member == "importKey" || message == noSubtleDigest {
			absent = "." + member
		}
	}
	for names, advice := range insteadOf {
		if strings.Contains(" "+names+" ", " "+absent+" ") {
			return message + "; workflows do not run in Node, so " + advice
		}
	}
	return message
}
