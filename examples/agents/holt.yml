# Recipes for agent programs. Copy one into your team, and choose its model and prices.
# `make test-agents` runs the first three as they stand here, against a scripted model.
version: "1.0"
mounts: [~/.local/bin, ~/.local/share/uv] # wherever the programs are installed

x-writer: &writer
  bids: {GoalDefined: exclusive}
  workspace: {mode: rw}
  prices: {input: 3, output: 15}

agents:
  Vibe: # mistral-vibe 3.0.2
    <<: *writer
    driver: acp
    command: [vibe-acp]
    model: mistral-medium-latest
    key_variable: MODEL_KEY # under its usual name, Vibe would also call other services with it
    base_url: https://api.mistral.ai/v1
    conversation_folder: .vibe/logs/session
    environment:
      MODEL_KEY: $MISTRAL_API_KEY
      VIBE_PROVIDERS: '[{"name": "holt", "api_base": "{base_url}", "api_key_env_var": "MODEL_KEY"}]'
      VIBE_MODELS: '[{"name": "{model}", "provider": "holt", "alias": "holt"}]'
      VIBE_ACTIVE_MODEL: holt
      VIBE_ENABLE_TELEMETRY: "false"
      VIBE_ENABLE_UPDATE_CHECKS: "false"

  FastAgent: # fast-agent-mcp 0.10.48
    <<: *writer
    driver: acp
    command: [fast-agent-acp, --shell, --model, "generic.{model}"]
    model: gpt-5
    key_variable: GENERIC_API_KEY # and so GENERIC_BASE_URL
    base_url: https://api.openai.com/v1
    conversation_folder: .fast-agent/sessions
    environment:
      GENERIC_API_KEY: $OPENAI_API_KEY

  Mini: # mini-swe-agent 2.4.6
    <<: *writer
    driver: cli
    # It starts outside the checkout, where a mini.yaml would replace its own. Only its
    # submission goes to stdout.
    command: |
      work=$PWD && cd &&
      mini --yolo --exit-immediately --cost-limit 0 --model openai/{model} --output run.json \
        -c mini.yaml -c environment.cwd="$work" --task "Do what {prompt_file} says.
        When you submit, print your last message after the line that submits." >&2 &&
      python3 -c 'import json, sys
      info = json.load(open("run.json"))["info"]
      print(info["submission"]) if info["exit_status"] == "Submitted" else sys.exit(info["exit_status"])'
    model: gpt-5
    key_variable: OPENAI_API_KEY
    environment:
      MSWEA_CONFIGURED: "true"
      MSWEA_COST_TRACKING: ignore_errors
      LITELLM_LOCAL_MODEL_COST_MAP: "True"

  # UNTESTED. We have not run these, so check them against the program's own manual.
  Aider:
    <<: *writer
    driver: cli
    # It reads a repository's .aider.conf.yml and .env, so list those under `protect`.
    command: aider --yes-always --no-auto-commits --no-gitignore --no-stream --no-analytics --no-check-update --model openai/{model} --message-file {prompt_file}
    model: gpt-5
    key_variable: OPENAI_API_KEY
    base_url_variable: OPENAI_API_BASE

  OpenCode: # UNTESTED. It runs a repository's .opencode/, so list that under `protect`.
    <<: *writer
    driver: acp
    command: [opencode, acp]
    model: gpt-5
    key_variable: OPENAI_API_KEY
    environment:
      OPENCODE_CONFIG_CONTENT: '{"model": "openai/{model}", "provider": {"openai": {"options": {"baseURL": "{base_url}"}}}}'

  Goose: # UNTESTED
    <<: *writer
    driver: acp
    command: [goose, acp]
    model: claude-sonnet-4-5
    key_variable: ANTHROPIC_API_KEY
    base_url_variable: ANTHROPIC_HOST
    environment: {GOOSE_PROVIDER: anthropic, GOOSE_MODEL: "{model}"}
