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
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - name: Install baton
        run: go install github.com/baton/baton/cmd/baton@latest
      - name: Test the workflow for free
        run: baton eval release-gate --input cases.jsonl --threshold 1
      - name: Pass the gate
        run: sh gate.sh
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
