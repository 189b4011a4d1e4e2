# The built-in specialists. Terms are separated by commas, and match in any inflection unless
# they start with `=`, which allows only a plural. The longest phrase wins. weights.json is fitted
# to these lists: docs/forge.md says how to fit it again.
#
#   topics    name the subject beyond doubt
#   related   usually mean it
#   hints     count only in numbers
#   headings  mean it in a title, but not in running text

security:
  perspective: >-
    What an attacker could do. Trust boundaries, authentication, authorisation, secrets, injection,
    and the privacy of personal data.
  topics: >-
    security, insecure, authentication, unauthenticated, =authorization, =authorisation,
    unauthorized, auth, authn, authz, oauth, oidc, saml, sso, jwt, rbac, acl, access control,
    password, credential, encryption, unencrypted, decrypt, cryptography, crypto, tls, mtls, ssl,
    vulnerability, cve, attack, threat, malicious, xss, csrf, ssrf, sql injection,
    command injection, prompt injection, path traversal, privilege, least privilege, untrusted,
    privacy, pii, gdpr, hipaa, tamper, spoof, phishing, api key, private key, access token,
    refresh token, mfa, 2fa, bcrypt, argon2, hmac, seccomp, selinux, apparmor, redact,
    denial of service, supply chain, exfiltrate, kms, cipher, brute force, key rotation, owasp,
    kerberos, ldap, active directory, pki, x509, buffer overflow, man in the middle, replay attack,
    side channel, zero trust, =authorize, =authorized, aes, rsa, ecdsa, pgp, gpg, jwks, pkce, idp,
    identity provider, sbom, signing key, secret key, secure, row level security, unprivileged
  related: >-
    secret, permission, certificate, sandbox, exploit, sanitize, sanitise, trust, sensitive, login,
    audit, cors, csp, firewall, allowlist, whitelist, confidential, harden, revoke, impersonate,
    non root, compromise, abuse, service account, public key, personal data, iam, bearer, captcha,
    =identity, memory safety, unsound, soundness, keychain, vault, nonce, checksum database,
    admission control, pod security, network policy, user namespace, root user, rootless,
    signature verification, sudo, denylist, scrub, obfuscate, superuser, access right, passphrase,
    entropy
  hints: >-
    token, isolation, cookie, =signed, signing, compliance, bypass, =admin, escalate, consent,
    forbid, unsafe, protect, restrict, deny, policy, grant

performance:
  perspective: >-
    What it costs to run. Latency, throughput, memory, caching, the cost of each query, and how
    these grow with load.
  topics: >-
    =performance, =performant, latency, throughput, benchmark, microbenchmark, bottleneck,
    scalability, speedup, speed up, slowdown, slow down, overhead, qps, rps, tps, iops, p50, p95,
    p99, hot path, hotspot, hot spot, memory usage, memory consumption, memory footprint, cpu usage,
    cpu time, resource usage, cache hit, cache miss, write amplification, read amplification,
    time complexity, flame graph, =profiler, perf, zero copy, pause time, binary size, bundle size,
    faster, slower
  related: >-
    optimize, optimise, cache, slow, efficient, inefficient, expensive, cpu, speed, =profiling,
    allocation, bandwidth, memoize, prefetch, millisecond, microsecond, nanosecond, amortize,
    quadratic, simd, =vectorize, cheap, cheaper, =costly, waste, compile time cost,
    garbage collector, gc, per second, high load, heavy load, round trip, =utilization, =inlining,
    footprint, load test, cold start, startup time, build time, response time, fast path, lazy load,
    =utilisation, =inlined, load balance, compile time, execution time, time consuming,
    memory pressure, memory leak, slowness, scale up, scale out, jitter, ns op, =throttling,
    =batching, code size, stack size, heap size, disk io, network traffic, memory overhead,
    pushdown, push down, page weight, page size, cost model, expensive operation
  hints: >-
    fast, cost, memory, batch, scale, ms, ns, heap, reduce, compress, buffer, pool, lazy, mb, gb,
    kb, io, linear, tune, measure, workload, large, improve, traffic, capacity, quickly, peak
  headings: cost, scale, efficiency

architecture:
  perspective: >-
    How the parts fit. Responsibilities, boundaries, dependencies and the flow of control, held
    against the patterns that this codebase already follows.
  topics: >-
    architecture, separation of concerns, microservice, monolith, =coupling, decouple, modular,
    subsystem, design pattern, system design, high level design, single responsibility,
    dependency injection, circular dependency, data flow, control flow diagram, event driven,
    sequence diagram, abstraction layer, package structure, project structure, module structure,
    directory structure, component interaction, =hexagonal, bounded context, service boundary,
    pluggable, event sourcing, cqrs, =layering, =architectural, architecture diagram,
    component diagram, god object, extension point, service layer, layer of indirection,
    code organization, repository structure, folder structure
  related: >-
    =abstraction, =responsibility, =responsible, boundary, refactor, plugin, =adapter, orchestrator,
    =coordinator, state machine, =extensibility, =extensible, topology, diagram, pub sub,
    message bus, message queue, broker, encapsulate, delegate, middleware, sidecar, control plane,
    source of truth, stateless, centralized, restructure, mermaid, facade, =internals, =composition,
    modularity, tightly coupled, loosely coupled, new component, new module, new service,
    entry point, =ownership, =coordination, =layer, =layered, separate service, separate process,
    separate module, separate package, standalone, in process, =indirection, flowchart, subgraph,
    spi, =executor, =dispatcher, =coupled, depend directly, business logic, building block, talk to,
    =centralize, reusable, shared library, new class, base class, process flow, high level overview,
    design decision, =decomposition
  hints: >-
    component, module, service, =dependency, =structure, =engine, pipeline, =controller, =manager,
    scheduler, worker, separate, interact, communicate, lifecycle, flow, framework, backend,
    runtime, system, integrate, dispatch, core, subscribe, split, consist, workflow, role, owner,
    own, host, process, stage, phase, actor, unified, internal, provider, processor, proxy, server,
    central, mechanism, connector, registry, extend, reuse, logic, move, wrapper, upstream,
    downstream, hierarchy
  headings: component, =structure, module, layout

testing:
  perspective: >-
    How we will know that it works. The tests that are missing, their level, their fixtures, and
    what would make them flaky.
  topics: >-
    unit test, integration test, e2e, end to end test, test plan, test case, test suite,
    test coverage, code coverage, regression test, smoke test, =testing, testability, tdd, fuzz,
    flaky, flake, pytest, jest, junit, playwright, cypress, selenium, testcontainers, qa,
    property based, conformance test, test harness, acceptance test, golden file, go test,
    test strategy, test runner, vitest, mocha, qunit, unittest, rspec, line coverage,
    branch coverage, cargo test, snapshot test, contract test
  related: >-
    test, mock, fixture, coverage, stub, fake, assert, acceptance criteria, chaos, testdata,
    evaluation, eval, corpus, test data, test run, manual verification, dry run
  hints: >-
    verify, ci, regression, scenario, simulate, reproduce, expect, =passing, validate, baseline,
    suite, pass, correctness
  headings: test, verification, acceptance, definition of done, success criteria, validation

data:
  perspective: >-
    What is stored. Schemas, migrations, integrity constraints, encodings, retention, and what
    happens to the records that exist already.
  topics: >-
    database, data model, data migration, schema migration, schema change, sql, postgres,
    postgresql, mysql, sqlite, mongodb, dynamodb, cassandra, rocksdb, foreign key, primary key,
    backfill, orm, ddl, denormalize, data integrity, storage engine, storage format, on disk,
    file format, data format, column family, alter table, create table, etl, parquet,
    data warehouse, key value store, data layout, datastore, data store, secondary index,
    =compaction, sst, lsm, database schema, schema evolution, clickhouse, elasticsearch, alembic,
    prisma
  related: >-
    schema, storage, persist, column, serialize, serialise, deserialize, retention, =db, redis,
    data structure, encoding, decode, mvcc, wal, ttl, shard, dataset, blob, key value, kv, =stored,
    row, index, backup, s3, etcd, uuid, csv, =entity, transaction, =record, data type, data loss,
    history table, new table, binary format, representation, data file, write batch, key range,
    log entry, raft log, bloom filter, b tree, nullable, unique constraint, query plan, reindex,
    upsert, =persistence, seed data, materialized view
  hints: >-
    data, table, store, query, migration, key, metadata, snapshot, disk, hash, timestamp, byte,
    partition, field, json, format, volume, insert, scan, prefix, immutable, write, read, file,
    entry, range, save, version
  headings: data, migration, format, model

api:
  perspective: >-
    What callers see. The shape and naming of interfaces, commands and settings, their errors, and
    compatibility with those who use them today.
  topics: >-
    api, endpoint, =rest api, =restful, grpc, graphql, openapi, swagger, sdk, cli, command line,
    subcommand, backward compatible, backwards compatible, breaking change, public interface,
    function signature, method signature, type signature, status code, query parameter,
    request body, response body, syntax, abi, semver, wire format, new method, new field, new flag,
    new option, return type, return value, pagination, =new function, calling convention,
    type parameter, type system, language change, language feature, configuration schema
  related: >-
    interface, flag, parameter, argument, deprecate, compatibility, incompatible, rpc, protobuf,
    proto, protocol, webhook, http, trait, signature, caller, keyword, =versioning, ergonomic,
    grammar, macro, standard library, exit code, =method, stdin, stdout, opt in,
    environment variable, config file, configuration option, func, fn, pub, impl, constructor,
    callback, expose, overload, annotation, payload, =naming, =optional, =generic, =semantics,
    iterator, type check, type inference, closure, new type, getter, setter, named argument,
    lifetime, =programmer, positional argument, default value, help output, output format,
    json output, config option, request parameter, type alias, associated type
  hints: >-
    function, option, field, type, return, request, response, command, call, client, struct, enum,
    string, config, configuration, default, specify, accept, export, import, attribute, header,
    route, usage, library, name, declare, expression, json, yaml, spec, output, input, value, bool,
    alias, hook, prop, package, variable, property, public, language, contract, class, compile,
    literal, =operator, parse, convention, user code, behavior, define, wrapper
  headings: interface, command, usage, configuration, option, specification, guide level explanation

reliability:
  perspective: >-
    What happens when something fails. Error handling, timeouts, retries, recovery after a crash,
    and the edge cases that the plan leaves out.
  topics: >-
    reliability, resilience, fault tolerance, fault tolerant, failover, retry, backoff,
    circuit breaker, error handling, failure mode, edge case, corner case, recovery, idempotent,
    idempotency, high availability, outage, crash, graceful, data loss, disaster, dead letter,
    single point of failure, split brain, network partition, self healing, backpressure,
    failure handling, handle error, handle failure, partial failure, fail fast
  related: >-
    failure, timeout, time out, recover, fallback, fall back, unavailable, =availability, robust,
    corrupt, restart, panic, fault, durable, heartbeat, quorum, degrade, oom, out of memory, stuck,
    hang, orphan, unreachable, stale, inconsistent, reconnect, =overloaded, exhaust, shutdown,
    unhealthy, malformed, interrupt, downtime, rate limit, error message, =errors, throw,
    error code, catch up, mismatch, invariant, give up, abnormal, safeguard, data corruption,
    unrecoverable, fail closed, fail open, at least once, exactly once, node failure,
    leader election, lost update, watchdog, go wrong, =exception, unhandled, go down, replay,
    checkpoint, on failure
  hints: >-
    fail, error, exception, =lost, lose, invalid, risk, mitigate, replica, =consistency, abort,
    resume, cleanup, leak, unexpected, guarantee, missing, deadline, detect, leader, raft, safe,
    wrong, catch, break, reject, handle, stable, stability, broken, reset
  headings: error, risk, failure, mitigation

concurrency:
  perspective: >-
    What happens at the same time. Races, locks, ordering, atomicity, deadlocks and cancellation.
  topics: >-
    race condition, data race, deadlock, livelock, mutex, semaphore, thread safe, thread safety,
    multithreaded, multi threaded, lock free, critical section, compare and swap, happens before,
    memory ordering, memory model, synchronization primitive, isolation level, linearizable,
    optimistic lock, pessimistic lock, distributed lock, toctou, rwlock, spinlock, =atomicity,
    lock contention, thread pool, write conflict, =concurrency, =parallelism, multithread,
    single threaded, worker thread, skip locked, read write lock, lock ordering, acquire lock,
    hold lock, shared state, shared mutable, sendable, actor isolation, async await, task pool,
    threadpool, wait group, condition variable, concurrent access, concurrent write,
    concurrent request, concurrent update, racy, snapshot isolation
  related: >-
    race, thread, lock, atomic, goroutine, coroutine, parallel, =contention, async, asynchronous,
    await, =synchronize, starvation, preempt, interleave, simultaneous, reentrant, event loop,
    latch, cas, =concurrent, =concurrently, =synchronization, =synchronized, at the same time,
    mutual exclusion, =parallelize, =parallelization, main thread, background thread, non blocking,
    tokio, asyncio, =sequentially, out of order, =cancellation, unlock
  hints: >-
    channel, queue, worker, blocking, conflict, barrier, lease, sync, wait, acquire, cancel,
    ordering, spawn, overlap, task, executor, order

operations:
  perspective: >-
    Running it in production. Deployment, configuration, rollout and rollback, monitoring, logs, and
    what the person on call needs.
  topics: >-
    deployment, rollout, roll out, =monitoring, =observability, =alerting, runbook, on call, oncall,
    prometheus, grafana, datadog, opentelemetry, telemetry, terraform, helm, ansible, ci cd, devops,
    sre, slo, sli, sla, canary, blue green, feature gate, feature flag, health check, healthz,
    =operational, troubleshoot, downgrade, version skew, dockerfile, docker compose, github actions,
    =logging, log level, structured log, rolling update, rolling upgrade, release process, systemd,
    production readiness, autoscaling, incident, cluster admin, cluster operator, container image,
    docker image, continuous deployment, continuous integration, continuous delivery, ci pipeline,
    ci job, ci workflow, release schedule, release cadence, release channel, distributed tracing,
    error tracking, log aggregation, pagerduty, jaeger, statsd, jenkins, dependabot, argocd,
    upgrade path, zero downtime, post mortem, postmortem, redeploy
  related: >-
    metric, rollback, roll back, upgrade, docker, =production, infrastructure, install, provision,
    =staging, =tracing, administrator, =liveness, =readiness, ci, =ops, =logs, kubectl, =packaging,
    =graduation, cron, dashboard, load balancer, nginx, aws, gcp, diagnose, makefile, =alert,
    =monitor, =monitored, log message, log file, log line, release workflow, release cycle,
    cluster upgrade, homebrew, resource limit, =logger, sentry, puppet, lts, backport, end of life,
    installer, self hosted, =hosting, dns, cdn, kustomize, build system, build script, env var,
    =instrumentation, sysadmin
  hints: >-
    release, container, cluster, kubernetes, log, =operator, environment, image, enable, disable,
    configuration, pod, node, debug, beta, alpha, ga, host, port, cloud, build, daemon, startup,
    mount, maintenance, registry, setup, publish, migrate, machine, instance, automate, notify,
    infra
  headings: =operations, release, setup, environment, distribution

frontend:
  perspective: >-
    What people see and use. Components and their state, rendering, accessibility, and the loading,
    empty and error states of each flow.
  topics: >-
    frontend, front end, ui, gui, user interface, react, jsx, tsx, vue, angular, svelte, css, dom,
    =accessibility, a11y, aria, wcag, screen reader, browser, modal, dropdown, tooltip, sidebar,
    navbar, viewport, tailwind, redux, ssr, hydration, re render, rerender, dark mode, wireframe,
    mockup, responsive design, use state, use effect, set state, class component,
    function component, server component, client component, stylesheet, figma, web page, spinner,
    jquery, htmx, pwa, design system, landing page, single page app, typography
  related: >-
    render, html, button, ux, click, widget, =animation, screen, scroll, keyboard, dialog, =props,
    div, user experience, theme, font, icon, menu, mobile, javascript, unmount, =suspense, toast,
    hover, checkbox, webpack, vite, i18n, =navigation, web app, =accessible, =animated,
    event handler, child component, parent component, component tree, react native, devtools,
    form field, empty state, loading state, drag and drop, =panel, popover, =banner, admin interface
  hints: >-
    page, component, layout, form, view, display, style, color, colour, tab, visual, web, hook,
    focus, children

documentation:
  perspective: >-
    What people need to be told. Guides, reference pages, examples and release notes, and which
    existing pages this makes untrue.
  topics: >-
    =documentation, readme, tutorial, changelog, release note, docstring, doc comment, user guide,
    migration guide, how we teach, teach, rustdoc, godoc, javadoc, sphinx, mkdocs, man page,
    quickstart, quick start, getting started, api reference, undocumented, style guide, update docs,
    update the docs, user manual, api docs, docs site, contributing guide, contributor guide,
    upgrade guide, docusaurus, readthedocs
  related: >-
    =documented, =documenting, =doc, faq, glossary, onboarding, help text, blog post, wiki,
    newcomer, beginner, educate, =docs, =announcement, how to guide, learning curve, handbook,
    cookbook, walkthrough, be documented, changelog entry
  hints: guide, =document, explain, learn, terminology, reader, book, comment, website
  headings: doc

simplicity:
  perspective: >-
    What could be left out. Needless scope, abstractions and options, duplication, and the simplest
    design that meets the need.
  topics: >-
    simplicity, simplify, simplification, yagni, over engineer, overengineer, dead code,
    technical debt, tech debt, unnecessary complexity, cognitive load, scope creep, overkill
  related: >-
    simpler, =complexity, boilerplate, =duplication, complicated, =maintainability, mvp, non goal,
    out of scope, maintenance burden, =unused, consolidate, redundant, unnecessary, simplest,
    verbose
  hints: >-
    simple, complex, minimal, remove, duplicate, legacy, confusing, easier, trade off, tradeoff,
    unify, obsolete

practice:
  tier: research
  perspective: >-
    How others have solved this. Established practice, standards, prior art and known pitfalls.
  topics: best practice, prior art, industry, convention, state of the art, related work, case study
  related: >-
    standard, =alternative, pattern, strategy, trade off, tradeoff, compliance, algorithm, protocol,
    rfc
  hints: approach, design, security, performance, architecture, testing, api, deployment, migration

frameworks:
  tier: research
  perspective: >-
    What the documentation of the libraries and services involved says, for the versions that this
    codebase uses. Their limits, deprecations and recommended usage.
  topics: >-
    framework, library, third party, sdk, django, flask, fastapi, =rails, spring, react, vue,
    angular, next js, tokio, kubernetes, terraform, postgres, redis, kafka, stripe
  related: =dependency, upgrade, deprecate, package, crate, gem, npm, pip, plugin, vendor
  hints: version, integration, configuration, client, driver

# It has no words of its own: it gives a second opinion on the plan's best match.
oracle:
  perspective: >-
    A second opinion from another model. Mistaken assumptions, risks and better approaches that the
    plan's author and the other specialists are likely to miss. Report only what you are at least
    80% sure of.
