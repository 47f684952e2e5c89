#!/bin/sh
# Runs release-gate, and exits 0 only if the run is done and its verdict is READY. Arguments go to baton run.
cd "$(dirname "$0")" || exit 2

line=$(baton run release-gate --reuse last --quiet "$@")
code=$?
case $code in
  0) ;;
  3) echo "stopped by a cap, a key or a quota; see to that, then: baton resume last"; exit $code ;;
  4) echo "waiting for a person: baton show last"; exit $code ;;
  *) echo "the gate did not run to its end (exit $code)"; exit $code ;;
esac

# The line holds a model's words, so it is parsed, and never searched or evaluated.
value=$(printf '%s\n' "$line" |
  baton final --contract '{"summary": "string", "blockers": "list?", "verdict": ["READY", "NEEDS_REVIEW"]}') || exit 1
if [ "$(printf '%s\n' "$value" | jq -r .verdict)" = READY ]; then
  printf 'ready: %s\n' "$value"
else
  printf 'needs review: %s\n' "$value"
  exit 1
fi
