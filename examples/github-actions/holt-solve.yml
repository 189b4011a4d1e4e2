# Copy this to .github/workflows/. Label an issue `holt`, and it becomes a draft pull request.
#
# In the repository's settings:
#   - add the secret ANTHROPIC_API_KEY;
#   - add the variable HOLT_SOURCE, from which pip installs Holt: git+URL@COMMIT;
#   - allow GitHub Actions to create pull requests.
name: Solve an issue

on:
  issues:
    types: [labeled]

permissions:
  contents: write
  issues: read
  pull-requests: write

jobs:
  solve:
    # A label takes triage access, so a stranger's issue starts nothing by itself.
    if: github.event.label.name == 'holt'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    concurrency: holt-issue-${{ github.event.issue.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Holt and its sandbox
        env:
          HOLT_SOURCE: ${{ vars.HOLT_SOURCE }}
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          # Ubuntu 24.04 keeps user namespaces from bubblewrap.
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "$HOLT_SOURCE"

      - name: Solve
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          ISSUE: ${{ github.event.issue.number }}
        run: holt solve issue "$ISSUE" --draft --out "$RUNNER_TEMP/holt-output"

      - name: Keep the patch and the log
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: holt-output
          path: ${{ runner.temp }}/holt-output
