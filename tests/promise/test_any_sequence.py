import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.doubles.slack import Slack
from tests.promise.sources import SOURCES
from tests.promise.world import CRASHES, EDIT_FAULTS, FAULTS, Day, World

seeds, minutes = st.integers(0, 999), st.sampled_from([70, 35, 5])
faults = st.lists(
    st.tuples(st.sampled_from(FAULTS), st.integers(1, 4), st.integers(0, 2)), max_size=4
)
changes = st.sampled_from(
    [
        (World.disk_is_wiped,),
        (World.the_other_host_takes_over,),
        (World.backup_is_made,),
        (World.backup_is_restored,),
        *((World.leave_changes, seed) for seed in (1, 5)),
        *((World.settings_change, what) for what in ("channel", "route", "direct")),
        *((World.clock_is_set_back, hours) for hours in (0, 3)),
    ]
)


class AnySequence(RuleBasedStateMachine):
    world = None

    def __init__(self, job):
        super().__init__()
        self.job = job

    @initialize(
        hosts=st.sampled_from([1, 2]),
        flags=st.tuples(*[st.booleans()] * 6),
        layout=st.sampled_from(["per_assignee", "single_thread"]),
    )
    def begin(self, hosts, flags, layout):
        keeps_state, has_one_channel, direct, refuses_edits, has_hours, pauses = flags
        day = Day(
            (self.job,), hosts, not keeps_state, not has_one_channel, direct, refuses_edits, layout,
            has_hours, pauses,
        )  # fmt: skip
        self.world = World(day, Slack())

    def work_goes_on(self, seed, minutes):
        self.world.time_passes(minutes)
        self.world.source_changes(self.job, seed, times=5)
        self.world.someone_clicks(self.job, seed)

    @rule(seed=seeds, minutes=minutes, faults=faults, change=changes)
    def a_run_meets_faults(self, seed, minutes, faults, change):
        self.work_goes_on(seed, minutes)
        self.world.run(self.job, faults)
        change[0](self.world, *change[1:])

    @rule(seed=seeds, minutes=minutes, crash=st.sampled_from(CRASHES), after=st.integers(0, 2))
    def a_run_is_killed(self, seed, minutes, crash, after):
        self.work_goes_on(seed, minutes)
        self.world.run_and_crash(self.job, crash, after)

    @rule(seed=seeds, fault=st.sampled_from(EDIT_FAULTS), change=changes)
    def a_click_meets_a_fault(self, seed, fault, change):
        self.world.someone_clicks(self.job, seed, [(fault, 1, 0)])
        change[0](self.world, *change[1:])

    @rule(seed=seeds, minutes=minutes, faults=faults)
    def a_source_lies(self, seed, minutes, faults):
        self.work_goes_on(seed, minutes)
        self.world.source_lies(self.job, seed, 5, faults)

    @rule(seed=seeds, minutes=minutes, way=st.integers(0, 3))
    def a_run_is_unusual(self, seed, minutes, way):
        self.work_goes_on(seed, minutes)
        [
            lambda job: self.world.a_newcomer_overlaps(job, posts=1),
            lambda job: self.world.run_days_ahead(job, days=14),
            self.world.run_with_the_source_down,
            self.world.serve_ticks,
        ][way](self.job)

    @invariant()
    def slack_was_sent_only_what_was_due(self):
        assert not self.world.findings, "\n".join(self.world.diary)

    def teardown(self):
        if self.world:
            with self.world:
                self.world.recover()
                self.slack_was_sent_only_what_was_due()


@pytest.mark.parametrize("job", SOURCES)
@pytest.mark.processes
def test_no_sequence_repeats_a_ping_loses_one_or_leaves_a_wrong_message(job):
    quick = settings(
        database=None,
        max_examples=2,
        stateful_step_count=8,
        deadline=None,
        phases=[Phase.generate],  # shrinking a day would take many minutes
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(job)(lambda: AnySequence(job)), settings=quick)
