# Your team. `holt up` reads this file, and `holt doctor` checks it.
version: "1.0"
sandbox: @SANDBOX@

agents:
  # A shell script that stands in for a coding agent: it notes the goal in GOALS.md.
  Example:
    build: {context: agents/example-agent}
    command: [sh, /app/run.sh]
    bids: {GoalDefined: exclusive}
    workspace: {mode: rw}
    max_concurrent: 1  # how many goals it works on at once; every agent takes this key

  # A gate. Put your project's test command here: exit status 0 approves.
  Tests:
    driver: check
    command: test -s GOALS.md || test ! -e GOALS.md
    bids: {CodeCommit: review}
