// Package backend holds, in its folders, the ways to reach a model: four HTTP APIs and the coding agents.
package backend
