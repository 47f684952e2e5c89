// Package backend holds, in its folders, the ways to reach a model: three HTTP APIs and the coding agents.
package backend
