"""Finished workflows move to SQLite, and every reader sees one record."""

import json
from unittest import mock

from holt.api import Artefact, HoltError
from holt.blackboard import archiving, notices, user_messages
from holt.blackboard.archive import Archive
from holt.blackboard.messages import TeamChanged
from holt.blackboard.records import new_id
from holt.pup.archivist import Archivist
from tests import engine
from tests.blackboard.test_saved_instance import RECORD
from tests.blackboard.test_transfer import IDLE, records
from tests.pup.base import CrashTest
from tests.support import check, writer

TEAM = {"Coder": writer("date +%N > file-$$-$(date +%N)"), "Tests": check("true")}


class ArchiveTest(CrashTest):
    def keep(self, count, agents=IDLE, **top):
        self.team(agents, archive={"keep": count}, **top)
        self.holt("up", "--reload")

    def in_redis(self, name=None):
        board = self.board(name)
        return board._redis.zrange(board._keys.workflows_by_time, 0, -1)

    def await_archived(self, *ids):
        board = self.board()
        keys = [board._keys.workflow(each) for each in ids]
        self.eventually(lambda: not board._redis.exists(*keys), "the move to the archive")

    def key_counts(self):
        keys = [it.split(":")[2] for it in set(self.board()._redis.scan_iter())]
        return {kind: keys.count(kind) for kind in keys}


class OneRecord(ArchiveTest):
    def setUp(self):
        super().setUp()
        self.up(IDLE)
        self.holt("import", RECORD)
        listed = list(self.board().workflows())
        self.ended = [it.id for it in listed if not it.is_open]
        self.waiting = [it.id for it in listed if it.is_open]

    def readings(self):
        board, oldest = self.board(), self.ended[-1]
        artefacts, events = list(board.artefacts()), list(board.events(timeout=0))
        middle = artefacts[len(artefacts) // 2].created_at_ms
        job = self.json("status", oldest)["jobs"][0]
        return {
            "export": records(self.holt("export").stdout),
            "status": [
                self.json("status", *it) for it in ([], *([each[:7]] for each in self.ended))
            ],
            "hoard": [self.json("hoard", *it) for it in ([], ["--limit", 30], [oldest[:7]])],
            "job": self.holt("logs", job["job_id"][:8], status=None).stderr,
            "spans": [
                list(board.artefacts(newest_first=is_back, **{end: middle}))
                for is_back in (False, True)
                for end in ("since_ms", "until_ms")
            ],
            "by artefact": [(board.workflow(it.id), board.claim_for(it.id)) for it in artefacts],
            "events": [list(board.events(it.cursor, timeout=0)) for it in events[::25]],
            "notices": notices.notices_after(board, "0"),
            "prefixes": [board._stores.ids_starting_with(it, 3) for it in "0123456789abcdef"],
            "cursor": board.cursor(),
        }

    def test_every_reader_gets_the_same_before_and_after_and_only_live_keys_stay(self):
        before, counts = self.readings(), self.key_counts()
        self.assertFalse((self.folder() / "archive.sqlite").exists())
        self.keep(2)
        self.await_archived(*self.ended[2:])
        self.assertCountEqual(self.in_redis(), self.ended[:2] + self.waiting)
        self.assertEqual(self.readings(), before)
        self.keep(0)
        self.await_archived(*self.ended)
        board = self.board()
        self.eventually(lambda: board._redis.xlen(board._keys.events) < 20, "the events' move")
        self.assertEqual(self.readings(), before)
        states, left = [board._state(each) for each in self.waiting], self.key_counts()
        self.assertEqual(left["artefact"], sum(len(it.nodes) for it in states))
        self.assertEqual(left["workflow"], len(states))
        for kind in ("claim", "claim_by_artefact", "thread"):
            self.assertLess(left[kind], counts[kind], kind)
        self.assertIn("nothing new", self.holt("import", RECORD).stderr)

    def test_a_workflow_comes_back_with_the_keys_that_it_had(self):
        def dump():
            read = {"hash": redis.hgetall, "string": redis.get}
            own = (it for it in redis.scan_iter() if not it.endswith((":events", ":has_archive")))
            return {
                key: read.get(redis.type(key), lambda it: redis.zrange(it, 0, -1, False, True))(key)
                for key in own
                if redis.type(key) in (*read, "zset")
            }

        connection = self.board()._connection
        redis = connection.redis
        before = dump()
        (page,) = self.board()._stores.pages("workflow")
        moves = [archiving.prepare(connection, it) for it in page if it[1] in self.ended]
        self.assertEqual(archiving.move_workflows(connection, moves), len(self.ended))
        self.assertLess(len(dump()), len(before) * 0.6)
        for each in self.ended:
            self.assertEqual(archiving.restore(connection, each), each)
        self.assertEqual(dump(), before)
        self.assertIsNone(archiving.restore(connection, new_id()))

    def test_a_stop_after_any_write_loses_and_doubles_nothing(self):
        before, connection = self.readings(), self.board()._connection
        self.enterContext(mock.patch("holt.blackboard.retention.keep", return_value=0))
        self.enterContext(mock.patch("holt.pup.archivist._AT_ONCE", 2))
        self.enterContext(mock.patch.object(archiving, "_EVENTS_AT_ONCE", 20))
        add, stops = Archive.add, 0

        def add_and_stop(archive, rows):  # every other time, so that each sweep gets further
            nonlocal stops
            add(archive, rows)
            if (stops := stops + 1) % 2:
                raise KeyboardInterrupt

        with mock.patch.object(Archive, "add", add_and_stop):
            while True:
                try:
                    Archivist(self.instance(), connection).sweep()
                    break
                except KeyboardInterrupt:
                    self.assertEqual(records(self.holt("export").stdout), before["export"])
        self.assertGreater(stops, 6)
        self.assertCountEqual(self.in_redis(), self.waiting)
        self.assertEqual(self.readings(), before)

    def test_a_listing_misses_nothing_that_moves_while_it_is_read(self):
        board = self.board()
        connection, whole = board._connection, [it.id for it in board.artefacts()]
        (page,) = board._stores.pages("workflow")
        due = [it for it in page if it[1] in self.ended]
        for is_back in (False, True):
            found, moves = [], [archiving.prepare(connection, it) for it in due]
            with mock.patch("holt.blackboard.stores.PAGE", 3):
                for page in board._stores.pages("artefact", newest_first=is_back, size=3):
                    found += [each for _, each in page]
                    archiving.move_workflows(connection, moves and [moves.pop()])
            self.assertEqual(found, whole[:: -1 if is_back else 1])
            self.assertCountEqual(self.in_redis(), self.waiting)
            for each in self.ended:
                archiving.restore(connection, each)

    def test_nothing_is_deleted_that_has_changed_or_that_a_message_may_be_about(self):
        board = self.board()
        connection = board._connection
        (page,) = board._stores.pages("workflow")
        moves = [archiving.prepare(connection, it) for it in page if it[1] in self.ended[:2]]
        orchestrator = self.victims.process("orchestrator")
        orchestrator.suspend()
        try:
            connection.send(TeamChanged())
            self.assertEqual(archiving.move_workflows(connection, moves), 0)
        finally:
            orchestrator.resume()
        self.holt("discard", "--yes", self.ended[0])
        self.eventually(lambda: not board._redis.xlen(board._keys.inbox))
        self.assertEqual(archiving.move_workflows(connection, moves), 1)
        self.assertIn(self.ended[0], self.in_redis())
        self.assertEqual(board.workflow(self.ended[0]).phase, "discarded")

    def test_a_damaged_workflow_stays_in_redis_and_a_damaged_file_is_named(self):
        board, (damaged, *others) = self.board(), self.ended
        board._redis.hset(board._keys.artefact(damaged), "version", "one")
        self.keep(0)
        self.await_archived(*others)
        self.assertIn(damaged, self.in_redis())
        self.assertIn(f"workflow {damaged} stays in Redis", self.log("pups"))
        self.holt("down")
        (file := self.folder() / "archive.sqlite").rename(kept := self.scratch / "kept")
        self.assertIn("archive.sqlite is missing", self.holt("up").stderr)
        file.write_bytes(b"rubbish" * 1000)
        self.assertIn(".recover", self.fails("cannot use the archive", "status"))
        kept.replace(file)
        self.assertEqual(len(self.json("status")), len(self.ended + self.waiting))

    def test_redis_is_made_to_drop_from_its_file_what_has_left(self):
        redis = self.board()._redis
        redis.set("gone", "x" * (20 << 20))
        redis.delete("gone")
        self.keep(0)
        self.eventually(lambda: redis.info()["aof_current_size"] < 1 << 20, "a smaller file")

    def test_an_import_goes_straight_to_the_archive_and_can_be_run_again(self):
        before = self.readings()
        self.holt("down")
        self.team(IDLE, archive={"keep": 1})
        self.holt("up", "--name", "new")
        loading = "holt.blackboard.transfer.load.Loader._load_artefacts"
        with mock.patch(loading, side_effect=KeyboardInterrupt):
            self.holt("import", RECORD, status=130)
        # Bound for Redis: the open ones, the one that arrives cancelled, and one more to keep.
        self.assertEqual((self.in_redis(), len(self.json("status"))), ([], len(self.ended) - 2))
        self.assertEqual(self.json("import", RECORD)["workflows"], len(self.waiting) + 2)
        self.await_archived(*self.ended[1:])
        self.assertCountEqual(self.in_redis(), self.ended[:1] + self.waiting)
        self.assertEqual({**self.readings(), "job": ""}, {**before, "job": ""})
        other = RECORD.read_bytes().replace(b'"payload":"reworked"', b'"payload":"other"')
        self.fails("instance 'new' already holds other records", "import", stdin=other)


class ComingBack(ArchiveTest):
    def archived(self, goal="do it", **wanted):
        result = self.forage(goal, **wanted)
        self.await_archived(result["workflow_id"])
        return result["workflow_id"]

    def test_revise_land_resume_and_after_work_on_archived_workflows(self):
        failing = writer("test -e ready; echo x > x", {"GoalDefined": "exclusive"})
        self.up(TEAM, archive={"keep": 0})
        goal = self.archived()
        first = self.json("status", goal)["commit"]
        self.holt("revise", goal, "once more", "--wait")
        self.await_archived(goal)
        self.assertNotEqual(self.json("status", goal)["commit"], first)
        later = self.forage("and then", "--after", goal)
        self.await_archived(goal, later["workflow_id"])
        self.assertEqual([it["status"] for it in self.json("land", "--all")], ["landed"] * 2)
        self.keep(0, {"Coder": failing})
        failed = self.archived(state="failed")
        self.keep(0, TEAM)
        self.holt("resume", failed, "--reload", "--wait")
        self.await_archived(failed)
        self.assertEqual(self.json("status", failed)["state"], "succeeded")

    def test_an_artefact_joins_the_archived_workflow_of_its_source(self):
        self.up(IDLE, archive={"keep": 0})
        self.joins_by_post_and_by_hand()

    @engine.needs_docker
    def test_an_orchestrator_in_a_container_gets_it_from_the_pups(self):
        self.team(IDLE, archive={"keep": 0}, services=engine.SERVICES)
        name = self.scratch.name.replace("_", "-").strip("-")
        self.holt("up", "--runtime", "docker", "--name", name)
        self.joins_by_post_and_by_hand()

    def joins_by_post_and_by_hand(self):
        goal, board = self.archived(state="unclaimed"), self.board()
        with self.assertRaisesRegex(HoltError, "already exists"):
            board.post(Artefact(id=goal, type="Note"))
        board.post(posted := Artefact(type="Note", source_artefacts=[goal]))
        self.eventually(lambda: board.claim_for(posted.id), "a claim")
        self.await_archived(goal)
        fields = {"id": (by_hand := new_id()), "type": "Note", "structural_type": "Standard"}
        fields |= {"produced_by_role": "user", "source_artefacts": json.dumps([posted.id])}
        board._redis.hset(board._keys.artefact(by_hand), mapping=fields)
        board._redis.publish(board._keys.artefact_channel, json.dumps({"id": by_hand}))
        self.eventually(lambda: by_hand in board._state(goal).nodes, "its adoption")
        self.assertEqual([it.id for it in board.workflows()], [goal])

    def test_messages_move_with_their_workflow_and_an_open_parent_keeps_its_tasks(self):
        block, release, mounts = self.gate()
        coder = writer(
            f'case $input in *\'"payload":"slow"\'*) {block};; esac; date +%N > $$.$(date +%N)'
        )
        self.up({"Coder": coder}, archive={"keep": 0}, mounts=mounts)
        tasks = [{"id": "a", "goal": "quick"}, {"id": "b", "goal": "slow", "after": ["a"]}]
        (path := self.scratch / "tasks.yml").write_text(json.dumps(tasks))
        parent = self.json("forage", "both", "--tasks", path)["artefact_id"]
        self.await_event("child_changed", key="a", state="succeeded")
        board = self.board()
        message = user_messages.post(board, parent, "mind the gap")
        Archivist(self.instance(), board._connection).sweep()
        self.assertEqual(len(family := self.in_redis()), 3)
        release()
        self.holt("wait", parent)
        self.await_archived(*family)
        self.assertNotIn("artefact", self.key_counts())
        self.assertEqual(user_messages.read(board, [parent]), [message])


class Settings(ArchiveTest):
    def test_a_new_instance_keeps_2000_and_a_bad_number_is_refused(self):
        self.up(IDLE)
        board = self.board()
        self.assertEqual(board._redis.get(board._keys.keep), "2000")
        self.keep(5)
        self.assertEqual(board._redis.get(board._keys.keep), "5")
        self.team(IDLE)
        self.holt("up", "--reload")
        self.assertEqual(board._redis.get(board._keys.keep), "2000")
        with open(self.root / "holt.yml", "a") as file:
            file.write("archive: {keep: 2,000}\n")
        self.assertIn("a comma ends a number", self.holt("up", "--reload").stderr)
        for bad in ({"keep": -1}, {"keep": "all"}, {"kepp": 5}, 5):
            with self.subTest(bad):
                self.team(IDLE, archive=bad)
                self.assertIn("archive", self.fails("", "up", "--reload"))

    def test_records_of_one_instant_are_each_listed_once(self):
        self.up(IDLE)
        board, ids = self.board(), sorted(new_id() for _ in range(450))
        transaction = board._connection.transaction()
        for each in ids:
            transaction.do("ZADD", board._keys.artefacts_by_time, 5, each)
        transaction.commit()
        for is_back in (False, True):
            pages = board._stores.pages("artefact", newest_first=is_back)
            self.assertEqual([it for page in pages for _, it in page], sorted(ids, reverse=is_back))
