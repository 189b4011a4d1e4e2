# Your team. `holt up` reads this file, and `holt doctor` checks it.
version: "1.0"
sandbox: $sandbox

# Toolchains outside the system's folders, which jobs may read.
mounts: $mounts

# Runs with the network, and again when a dependency file changes. Each job gets what it made.
setup: $setup

# For one whole goal. When either runs out, the work waits for you.
budget: {usd: 10, minutes: 120}

agents:
  # It reaches only its model's provider. Add `model: NAME` to choose the model.
  Coder:
    driver: $driver
    image: $image
    instructions: $instructions
    environment: $environment
    bids: {GoalDefined: exclusive}
    workspace: {mode: rw}

  # A gate: exit status 0 approves, and anything else sends the work back to Coder.
  Tests:
    driver: check
    image: $image
    command: $test
    network: $network
    bids: {CodeCommit: review}

  # Reads the change once the tests pass. Only serious findings send it back.
  Reviewer:
    driver: $driver
    image: $image
    bids: {CodeCommit: review}
