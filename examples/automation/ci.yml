# A GitHub Actions job. Copy this folder's files to a repository, and this one to .github/workflows/.
name: release gate
on:
  push:
    paths: [release.md]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      BATON_CACHE: ~/.cache/baton
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - name: Install baton
        run: go install github.com/baton/baton/cmd/baton@latest
      - name: Test the workflow for free
        run: baton eval release-gate --input cases.jsonl --threshold 1
      - name: Restore the answers of earlier jobs
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/baton
          key: baton-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: baton-
      - name: Pass the gate
        run: sh gate.sh
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      # A gate that fails has paid for its answers too.
      - name: Drop old answers
        if: always()
        run: baton cache prune --older-than 30d --max-size 500MB
      - name: Keep the answers for the next job
        if: always()
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/baton
          key: baton-${{ github.run_id }}-${{ github.run_attempt }}
