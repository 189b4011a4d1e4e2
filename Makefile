VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(CURDIR)/.tools/bin:$(PATH)
# Holt starts many short Python processes, and each would compile its sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-cluster test-agents lint wheel-check images chaos projects bench clean

# AGENT=claude or codex needs a key. AGENT=local runs a small model here: see docs/local-model.md.
demo:
	@scripts/bootstrap run
	@AGENT=$(AGENT) examples/demo/run.sh

# `make test ONLY=forage` runs the tests whose names match; COVERAGE=1 measures them too.
# Without ONLY, those in tests/slow.txt need SLOW=1.
test:
	@scripts/bootstrap test
	@scripts/test $(ONLY)

# Runs other agent programs, which need venvs of their own. ONLY=Vibe runs one's tests.
test-agents:
	@scripts/bootstrap test
	@scripts/agent-programs .tools/agents
	printf 'tests.agents.programs.%s\n' $(or $(ONLY),Vibe FastAgent Mini) | \
	    xargs -n 1 -P 3 $(VENV)/bin/python -m unittest

# Jobs on Kubernetes, remote Docker and Podman; see docs/kubernetes.md. ONLY selects classes.
test-cluster:
	@scripts/bootstrap test
	@CLUSTER=$(CLUSTER) $(VENV)/bin/python -m tests.cluster $(ONLY)

lint:
	@scripts/bootstrap test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

wheel-check:
	@scripts/bootstrap test
	@scripts/wheel-check

images:
	@scripts/images

chaos:
	@scripts/bootstrap test
	$(VENV)/bin/python -m tests.chaos

# `make projects ONLY="six click"` tries some of the released packages.
projects:
	@scripts/bootstrap test
	@$(VENV)/bin/python -m tests.projects $(ONLY)

# `make bench ONLY="startup jobs"` runs some of the groups.
bench:
	@scripts/bootstrap test
	@$(VENV)/bin/python -m benchmarks $(ONLY)

clean:
	rm -rf $(VENV) .tools build dist *.egg-info .stestr .coverage*
