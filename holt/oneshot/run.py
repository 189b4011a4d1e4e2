"""One whole run: from a request to an output folder."""

import contextlib
import dataclasses
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from holt import plugins, untrusted
from holt.config.loader import default_protect
from holt.config.model import Agent
from holt.config.secrets import Secrets
from holt.durations import format_duration
from holt.errors import HoltError
from holt.jobs.driver import Driver
from holt.jobs.job import Job, JobResult
from holt.jobs.objections import protected_paths
from holt.jobs.outcome import Outcome, Task
from holt.jobs.runner import failure_from
from holt.jobs.sandbox import Capabilities
from holt.jobs.workbench import Workbench
from holt.oneshot import inputs, output
from holt.oneshot.choice import choose_agent, project_config
from holt.oneshot.manifest import Report
from holt.oneshot.patch import write_bundle, write_patch
from holt.oneshot.progress import RunProgress
from holt.oneshot.request import RunRequest
from holt.oneshot.snapshot import Snapshot, require_project, snapshot_of, workspace_root
from holt.oneshot.supervisor import Supervisor, signals_interrupt
from holt.parsing.spec import MANIFEST, PATCH, SUMMARY, Spec, read_spec
from holt.text import readable

_HEARTBEAT = 60
_REF = "refs/holt/run"
_USAGE = ("model", "input_tokens", "output_tokens", "cost_is_estimate")
_MOST_WARNINGS = 20


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """What a run came to.

    `outcome` is `success`, `failure` or `needs_human`. `base` is the user's commit, if any.
    """

    outcome: str
    exit_code: int
    out: Path
    base: str
    changed_files: int
    error: str
    cost_usd: float | None
    workspace: Path
    protected: Sequence[str]  # the paths that it changed, of those that `protect` names


def run_once(
    folder: Path, request: RunRequest, say: Callable[[str], None], warn: Callable[[str], None]
) -> RunResult:
    """Run one job for someone in `folder`. Only what is wrong before it starts is raised."""
    with signals_interrupt():
        return _Run(folder, request, say, warn).to_the_end()


class _Run:
    def __init__(
        self,
        folder: Path,
        request: RunRequest,
        say: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._request = request
        self._say = say
        self._show_warning = warn
        self._progress = say if request.log_level != "minimal" else lambda text: None
        self._report = Report({})
        self._protected: Sequence[str] = ()
        self._root = workspace_root(folder, request.workspace)
        self._context = inputs.context_folder(request)
        self._spec = spec = self._read_spec()
        self._environ = inputs.host_environment(request, spec)
        self._report.metadata = {
            "name": spec.name,
            "mode": request.mode or "solve",
            **({"role": request.role} if request.role else {}),
            **({"issue": spec.issue} if spec.issue else {}),
            **request.metadata,
        }
        # Before the output folder is claimed, so that a typing error leaves it as it was.
        require_project(self._root)
        config = project_config(self._root, self._warn)
        lent = [str(self._folder / path.expanduser()) for path in request.mounts]
        self._config = dataclasses.replace(config, mounts=[*config.mounts, *lent])
        self._agent = self._choose_agent()
        self._heartbeat = inputs.seconds_from("HEARTBEAT_SECONDS", self._environ) or _HEARTBEAT

    def _warn(self, text: str) -> None:
        if len(self._report.warnings) < _MOST_WARNINGS:
            self._report.warnings.append(text)
            self._show_warning(text)

    def _while_preparing(self, text: str) -> None:
        """Sort what a driver or a sandbox says into progress and warnings."""
        warning = text.removeprefix("Warning: ")
        (self._progress if warning == text else self._warn)(warning)

    def _read_spec(self) -> Spec:
        request = self._request
        if request.spec and request.goal:
            self._warn(f"--goal replaces the spec, so nothing in {request.spec} is used")
        if request.spec and not request.goal:
            spec = read_spec(request.spec, self._warn)
        else:
            spec = Spec(goal=readable(request.goal))
        return dataclasses.replace(
            spec,
            name=readable(request.name) or spec.name or f"adhoc-{os.getpid()}",
            artifacts={**spec.artifacts, **dict.fromkeys(request.required, True)},
        )

    def _choose_agent(self) -> Agent:
        request, environ = self._request, self._environ
        agent = choose_agent(
            request.agent,
            self._config,
            self._folder,
            sandbox=request.sandbox,
            image=request.image,
            writable=True,
            keys=request.agent_keys,
            environ=environ,
        )
        agent = inputs.instructed(agent, request, self._spec, environ)
        if self._spec.max_steps and not inputs.counts_steps(agent):
            self._warn("holt cannot count this agent's steps, so only it can keep to max_steps")
        self._report.secrets = Secrets.of([agent], environ)
        self._report.metadata |= {"agent": agent.driver, "sandbox": agent.sandbox}
        return agent

    def to_the_end(self) -> RunResult:
        request, report = self._request, self._report
        with output.claim(request.out, self._root, self._context, self._progress) as out:
            out.write(PATCH, "")
            report.write(out, "running")  # all that a killed holt will leave
            try:
                self._work(out)
            except KeyboardInterrupt:
                report.is_interrupted = True
                report.fail("the run was interrupted")
            except Exception as error:
                report.fail(failure_from(error).summary)
                raise
            finally:
                report.write(out, "completed")
        return RunResult(
            outcome=report.outcome,
            exit_code=report.exit_code,
            out=out.path,
            base=report.base.get("commit", ""),
            changed_files=report.changed_files,
            error=report.error,
            cost_usd=report.cost_usd,
            workspace=self._root,
            protected=self._protected,
        )

    def _work(self, out: output.OutputFolder) -> None:
        request, report, agent = self._request, self._report, self._agent
        if request.write_context:
            request.write_context()
        with snapshot_of(self._root, self._say, self._environ, request.commit) as snapshot:
            report.base = {
                "commit": snapshot.head,
                "tree": snapshot.runner.store.tree_of(snapshot.base),
                "directory": snapshot.directory,
                "uncommitted_changes": snapshot.has_uncommitted_changes,
            }
            report.metadata |= snapshot.runner.prepare(agent, self._config, self._while_preparing)
            job = self._job(snapshot, out)
            report.write(out, "running")
            self._collect(snapshot, self._supervise(snapshot, job), out)

    def _supervise(self, snapshot: Snapshot, job: Job) -> JobResult:
        """Run the job. The first interrupt stops it and waits for its work; a second is raised."""
        log = job.log_path if self._request.log_level == "debug" else None
        progress = RunProgress(self._progress, self._heartbeat, log)
        supervisor = Supervisor(snapshot.runner)
        supervisor.submit(job.id, lambda: job, _with_prompts_saved(job.agent.driver))
        try:
            progress.follow(supervisor)
        except KeyboardInterrupt:
            self._report.is_interrupted = True
            supervisor.stop("interrupted")
            progress.show("Stopping the agent, and keeping what it has done...")
            progress.follow(supervisor)
        return supervisor.results.get(job.id) or JobResult(outcome=Outcome.failure("it never ran"))

    def _job(self, snapshot: Snapshot, out: output.OutputFolder) -> Job:
        request, spec, agent, folder = self._request, self._spec, self._agent, snapshot.folder
        redacted = dataclasses.replace(spec, goal=self._report.secrets.redact(spec.goal))
        inputs.fill_input(folder / "input", redacted, self._context, out.path, self._warn)
        (folder / "output").mkdir()
        place = (
            f"{agent.sandbox} {agent.image * Capabilities.of(agent.sandbox).needs_image}".strip()
        )
        self._progress(f"Running {spec.name} with the {agent.driver} driver, sandbox {place}")
        if request.log_level in ("info", "debug"):
            self._say(f"Workspace: {self._root} at {snapshot.head[:12] or 'no commit'}")
            self._say(f"Timeout: {format_duration(agent.timeout)}; log: {out.path / output.LOG}")
        return Job(
            id=folder.name,
            agent=agent,
            # `protect` guards a team's gates. Here the user reads the patch.
            config=dataclasses.replace(self._config, protect=()),
            task=Task(claim_type="exclusive", goal=spec.goal, mode=request.mode, role=request.role),
            base=snapshot.base,
            start=snapshot.base,
            ref=_REF,
            log_path=out.path / output.LOG,
            prompts_stem=out.path / output.PROMPTS_STEM,
            workdir="/holon/workspace",
            input_dir=folder / "input",
            output_dir=folder / "output",
            env=inputs.standard_variables(request, self._root),
        )

    def _collect(self, snapshot: Snapshot, result: JobResult, out: output.OutputFolder) -> None:
        report, agents_output = self._report, snapshot.folder / "output"
        self._note_outcome(result.outcome)
        for warning in out.take_in(agents_output):
            self._warn(warning)
        for warning in result.outcome.details.get("warnings", ()):
            self._warn(warning)
        if aside := [ref for ref in result.refs if ref != _REF]:
            path = out.path / output.SIDE_WORK
            write_bundle(snapshot, aside, path)
            self._warn(f"To get those refs: git fetch {shlex.quote(str(path))} 'refs/*:refs/*'")
        report.summary = untrusted.read_start(agents_output, SUMMARY) or report.summary
        report.metadata = {**_agents_metadata(agents_output), **report.metadata}
        if result.objection:
            report.fail(result.objection)
        if result.commit:
            patterns = self._config.protect if self._config.agents else default_protect({})
            store = snapshot.runner.store
            self._protected = protected_paths(store, snapshot.base, result.commit, patterns)
            try:
                report.changed_files = write_patch(snapshot, result.commit, out.path / PATCH)
            except HoltError as error:
                report.fail(failure_from(error).summary)
        missing = [path for path in self._spec.required if not (out.path / path).exists()]
        if missing and report.outcome == "success":
            report.fail(f"the agent did not write the required {', '.join(missing)}")

    def _note_outcome(self, outcome: Outcome) -> None:
        report = self._report
        report.cost_usd = outcome.cost_usd
        report.usage = {key: outcome.details[key] for key in _USAGE if key in outcome.details}
        report.metadata |= outcome.details.get("bundle", {})
        if image := outcome.details.get("image_digest"):  # a composed one, if it came to that
            report.metadata["image"] = image
        report.is_limited = outcome.status == "limited"
        if outcome.status != "done":
            report.fail(outcome.summary)
            return
        is_message = outcome.artefact_type == "Result" or outcome.structural_type == "Question"
        report.summary = (outcome.payload if is_message else "") or outcome.summary
        if outcome.structural_type == "Failure" or _is_rejection(outcome):
            report.fail(outcome.summary)
        else:
            is_question = outcome.structural_type == "Question"
            report.outcome, report.error = "needs_human" if is_question else "success", ""


def _is_rejection(outcome: Outcome) -> bool:
    return outcome.structural_type == "Review" and (outcome.payload or "").strip() not in (
        "{}",
        "[]",
    )


def _agents_metadata(agents_output: Path) -> dict[str, object]:
    """What the agent's own manifest tells publishers, such as a `branch` or a `title`."""
    with contextlib.suppress(untrusted.UnreadableFile):
        found = (untrusted.read_object(agents_output, MANIFEST) or {}).get("metadata")
        if isinstance(found, dict):
            return {key: value for key, value in found.items() if isinstance(value, str | int)}
    return {}


def _with_prompts_saved(name: str) -> Driver:
    """The driver, made to find the prompts in its input folder even if it compiles none."""

    class Prompted(plugins.load(plugins.DRIVERS, name)):  # type: ignore[misc]
        def run(self, bench: Workbench) -> Outcome:
            bench.prompts().save(bench.input_dir / "prompts")
            outcome: Outcome = super().run(bench)
            return outcome

    return Prompted()
