# Reviews each push to a pull request. Copy this file to .github/workflows/, and add the secret ANTHROPIC_API_KEY.
#
# pull_request_target gives a fork's job the key and a token that can comment. That is safe only while no step checks out
# or runs the change: this job has the base's files, and baton reads the change from git's objects with agents that cannot write.
name: review
on:
  pull_request_target:
    types: [opened, reopened, synchronize, ready_for_review, labeled]
permissions:
  contents: read
  pull-requests: write
jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # Two jobs that posted at once could not see each other's comments.
    concurrency: review-${{ github.event.pull_request.number }}
    env:
      BATON_CACHE: ~/.cache/baton
      NUMBER: ${{ github.event.pull_request.number }}
    steps:
      # A stranger's pushes would spend your money. This fails, because a job that is skipped counts as passed.
      - name: Wait for the label "review" on a fork's pull request
        if: github.event.pull_request.head.repo.full_name != github.repository && !contains(github.event.pull_request.labels.*.name, 'review')
        run: exit 1
      - name: Check out the base
        uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.ref }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install baton
        run: go install github.com/baton/baton/cmd/baton@latest
      - name: Restore the answers of earlier pushes
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/baton
          key: baton-review-${{ env.NUMBER }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: baton-review-${{ env.NUMBER }}-
      - name: Review
        run: baton run review-prs "prs=$NUMBER" post=true failOn=major --allow exec --max-cost 5
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ github.token }}
      # A review that blocks the merge has paid for its answers too.
      - name: Keep the answers for the next push
        if: always()
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/baton
          key: baton-review-${{ env.NUMBER }}-${{ github.run_id }}-${{ github.run_attempt }}
