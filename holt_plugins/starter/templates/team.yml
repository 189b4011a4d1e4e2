# Your team. `holt up` reads this file, and `holt doctor` checks it.
version: "1.0"
sandbox: {{ sandbox }}

{% if sandbox == "kubernetes" %}
# Pods go to your kubeconfig's context and namespace, unless you name others. With `cache_claim`,
# a PersistentVolumeClaim, what every job needs is sent only once.
# sandboxes:
#   kubernetes: {context: ci, namespace: holt, cache_claim: holt-cache}

{% endif %}
{% if mounts %}
# Toolchains outside the system's folders, which jobs may read.
mounts: {{ mounts | flow }}

{% endif %}
{% if setup %}
# Runs with the network, and again when a dependency file changes. Each job gets what it made.
setup: {{ setup | block }}

{% if rebuild is none %}
# `setup` builds from your sources, so it runs again on each tree that a gate judges.
# If an offline command can do that part, name it as `rebuild`.
{% elif rebuild %}
# Runs offline on each tree that a gate judges, to make again what `setup` made from your sources.
rebuild: {{ rebuild | block }}
{% else %}
# `setup` builds nothing from your sources. If that changes, name here the command that does.
rebuild: false
{% endif %}

{% endif %}
# For one whole goal. When either runs out, the work waits for you.
budget: {usd: 10, minutes: 120}

{% macro program() %}
    driver: {{ driver }}
{% for key, value in keys.items() %}
    {{ key }}: {{ value | flow }}
{% endfor %}
{% if driver in ("acp", "cli") and "command" not in keys %}
    # command: [the-program, its-arguments]
{% endif %}
{% if driver in ("acp", "cli") and "key_variable" not in keys %}
    # key_variable: OPENAI_API_KEY  # it gets a dummy, and OPENAI_BASE_URL leads to Holt's relay
{% endif %}
{% endmacro %}
{% macro surroundings(agent) %}
{% if agent.image %}
    image: {{ agent.image | flow }}
{% endif %}
{% if agent.environment %}
    environment: {{ agent.environment | flow }}
{% endif %}
{% endmacro %}
agents:
  # It reaches only its model's provider. {{ 'With `prices`, the budget binds it.' if driver in ('acp', 'cli') else 'Add `model: NAME` to choose the model.' }}
  Coder:
{{ program() -}}
{{ surroundings(coder) -}}
{% if instructions %}
    instructions: {{ instructions | block(4) }}
{% endif %}
    bids: {GoalDefined: exclusive}
    workspace: {mode: rw}
    max_concurrent: 1  # how many goals it works on at once; every agent takes this key

{% for gate in gates %}
{% if loop.first %}
  # A gate: exit status 0 approves, and anything else sends the work back to Coder.
  # With `tests`, it also rejects a change that rigs the suite, and asks you about a doubtful one.
{% endif %}
  {{ gate.name | flow }}:
    driver: check
{{ surroundings(gate) }}    command: {{ gate.command | flow }}
{% if gate.paths %}
    paths: {{ gate.paths | flow }}{{ "  # it applies only when these change" if loop.first }}
{% endif %}
{% if gate.tests %}
    tests: {{ gate.tests | flow }}
    on_doubt: ask
{% endif %}
{% if gate.needs_network %}
    network: full  # its build tool downloads as it goes
{% endif %}
    bids: {CodeCommit: review}

{% endfor %}
{% if not instructions %}
  # No tests were found. Put your project's test command here, and remove the `#` signs.
  # Tests:
  #   driver: check
  #   command: make test
  #   tests: [tests/]
  #   on_doubt: ask
  #   bids: {CodeCommit: review}

{% endif %}
{% if offers_hooks %}
  # Holt runs no git hooks. With --pre-commit, `holt init` writes a gate that runs pre-commit's.

{% endif %}
  # Reads the change once the tests pass. Only serious findings send it back.
  Reviewer:
{{ program() -}}
{{ surroundings(reviewer) }}    bids: {CodeCommit: review}
