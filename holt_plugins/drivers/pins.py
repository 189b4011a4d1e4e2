"""The builds that holt installs. The tests run on the same ones: see `test` in setup.cfg."""

from holt.api import Program

CLAUDE_CODE = Program(
    name="claude",
    title="Claude Code",
    version="2.1.358",
    version_setting="CLAUDE_CODE_VERSION",
    executable="claude_agent_sdk/_bundled/claude",
    image_needs="glibc and bash, as Debian and Ubuntu do and Alpine does not",
    wheel="claude-agent-sdk==0.2.205",
    hashes={
        "linux-x86_64": "54c62ab2fca0ba1ecb5c6b90949e2bd67a0de24390534252a5170a984974ffa8",
        "linux-aarch64": "c6e9fb6d6eac3a9b5486aac2e7f34ee13807b5022f869f77199752b62e2f1ade",
        "darwin-x86_64": "fb5b4c846c4eed689276bf4971dacd98370640384d4079b747a36ddb6c471bc1",
        "darwin-aarch64": "d444f2eb02c3af346aed5b34b4631778f4dca2527e5d670125b43efc876391da",
    },
)

CODEX = Program(
    name="codex",
    title="Codex",
    version="0.169.0",
    version_setting="CODEX_VERSION",
    executable="codex_cli_bin/bin/codex",
    marker="codex-package.json",
    wheel="openai-codex-cli-bin==0.169.0",
    hashes={
        "linux-x86_64": "8e0a30a55b05a44f2a8228afca04bbc5e231592be375d2f98fc99eb24bd1ebb5",
        "linux-aarch64": "23ca658c8bf6b19807ab33cfa27d0d4fec240cf4679e9e7addd5af8870e40222",
        "darwin-x86_64": "d550485eb2d20d50f3b4a9cff03b8835cf4a9d7ddeec14bb1113169d4429576a",
        "darwin-aarch64": "19929a5742ba1d043855fd184ec1fbce1a563478a77b1999b126c0e08c799eeb",
    },
)
