from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.doubles.slack import Slack
from tests.promise.world import CASE_NUMBERS, CRASHES, FAULTS, JOBS, World

cases, jobs = st.sampled_from(CASE_NUMBERS), st.sampled_from(JOBS)
rows = st.lists(st.tuples(cases, st.integers(0, 600)), min_size=1, max_size=6)
faults = st.lists(
    st.tuples(st.sampled_from(FAULTS), st.integers(1, 4), st.integers(0, 3)), max_size=3
)


class AnySequence(RuleBasedStateMachine):
    world = None

    @initialize(forgetful=st.booleans(), layout=st.sampled_from(["per_assignee", "single_thread"]))
    def begin(self, forgetful, layout):
        self.stack = ExitStack()
        folder = Path(self.stack.enter_context(TemporaryDirectory()))
        slack = self.stack.enter_context(Slack())
        self.world = World(folder, slack, forgetful=forgetful, layout=layout)

    @rule(rows=rows)
    def an_hour_brings_late_rows(self, rows):
        self.world.an_hour_passes()
        for row in rows:
            self.world.row_lands(*row)

    @rule(case=cases, pending=st.booleans(), position=st.integers(0, 77))
    def the_sources_change(self, case, pending, position):
        self.world.status_changes(case, pending)
        self.world.backlog_moves(position)

    @rule(job=jobs, rows=rows, faults=faults)
    def a_run_meets_faults(self, job, rows, faults):
        self.an_hour_brings_late_rows(rows)
        for fault in faults:
            self.world.slack_misbehaves(*fault)
        self.world.run(job)

    @rule(job=jobs, rows=rows, crash=st.sampled_from(CRASHES), after=st.integers(0, 3))
    def a_run_is_killed(self, job, rows, crash, after):
        self.an_hour_brings_late_rows(rows)
        self.world.run_and_crash(job, crash, after)

    @rule(
        event=st.sampled_from([World.disk_is_wiped, World.backup_is_made, World.backup_is_restored])
    )
    def the_host_restarts(self, event):
        event(self.world)

    @invariant()
    def nothing_is_sent_twice(self):
        assert self.world.repeats() == 0

    def teardown(self):
        if self.world:
            with self.stack:
                self.world.recover()
                assert (self.world.repeats(), self.world.losses()) == (0, 0)
                assert self.world.slack.violations == []


TestAnySequence = AnySequence.TestCase
TestAnySequence.settings = settings(
    derandomize=True,
    database=None,
    max_examples=12,
    stateful_step_count=15,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
