// Package script finds workflow files, bundles each with its imports, and checks its meta and arguments.
//
// goja has no modules or top-level await, so esbuild bundles a script into one async function. esbuild refuses a top-level return,
// but says exactly where each is; those are swapped for a marker and back. Nothing searches the source as text, because prompts
// contain return and export too. meta is read from the syntax tree, and a source map takes every error back to the user's line.
//
// An interrupt cannot reach a built-in function. vm/natives.go therefore refuses huge lists and deep nesting beforehand. For
// anything else, a watchdog records the attempt as failed, and the command line ends the process.
package script
