"""The name of every key and channel. docs/storage.md says what each one holds."""

FORMAT_VERSION = 2


class Keys:
    def __init__(self, instance: str) -> None:
        self.prefix = prefix = f"holt:{instance}:"
        self.format = prefix + "format"
        self.keep = prefix + "keep"
        self.has_archive = prefix + "has_archive"
        self.inbox = prefix + "inbox"
        self.work = prefix + "work"
        self.events = prefix + "events"
        self.artefacts_by_time = prefix + "artefacts"
        self.artefact_ids = prefix + "artefact_ids"
        self.workflows_by_time = prefix + "workflows"
        self.open_workflows = prefix + "open_workflows"
        self.queues = prefix + "queues"
        self.current_config = prefix + "current_config"
        self.configs = prefix + "configs"
        self.config_variables = prefix + "config_variables"
        self.orchestrator = prefix + "orchestrator"
        self.pup = prefix + "pup"
        self.agent_images = prefix + "agent_images"
        self.artefact_channel = prefix + "artefact_events"
        self.claim_channel = prefix + "claim_events"
        self.workflow_channel = prefix + "workflow_events"

    def artefact(self, artefact_id: str) -> str:
        return f"{self.prefix}artefact:{artefact_id}"

    def thread(self, logical_id: str) -> str:
        return f"{self.prefix}thread:{logical_id}"

    def claim(self, claim_id: str) -> str:
        return f"{self.prefix}claim:{claim_id}"

    def bids(self, claim_id: str) -> str:
        return f"{self.prefix}claim:{claim_id}:bids"

    def claim_by_artefact(self, artefact_id: str) -> str:
        return f"{self.prefix}claim_by_artefact:{artefact_id}"

    def workflow(self, workflow_id: str) -> str:
        return f"{self.prefix}workflow:{workflow_id}"

    def reply(self, call_id: str) -> str:
        return f"{self.prefix}reply:{call_id}"

    def grant_queue(self, role: str) -> str:
        return f"{self.prefix}grant_queue:{role}"

    def agent_channel(self, role: str) -> str:
        return f"{self.prefix}agent:{role}:events"
