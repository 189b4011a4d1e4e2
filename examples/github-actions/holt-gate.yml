# Copy this to .github/workflows/. Each pull request is then judged by the gates of the branch that
# it is for, exactly as it would merge.
#
# In the repository's settings, add the variable HOLT_SOURCE, from which pip installs Holt:
# git+URL@COMMIT. No secret is needed: gates that take a model's key are named and left out.
name: Gates

on:
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      # This checks out GitHub's trial merge, whose first parent is the tip of the target.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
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

      - name: Run the gates
        run: holt gate HEAD --base HEAD~
