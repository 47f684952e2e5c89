// Package oracle checks what baton sends and parses against the SDKs of Anthropic and OpenAI. It has only tests.
package oracle
