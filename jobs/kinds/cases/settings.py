"""The settings of a cases job."""

from datetime import timedelta
from itertools import combinations
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from jobs.kinds.job import CLOSED_STATUSES
from jobs.kinds.window import WindowJob
from jobs.runtime.fields import Duration, Names, OneOrMore, Text, WebAddress, matching
from jobs.runtime.values import fold_all


class CasesJob(WindowJob):
    id_column: ClassVar[str] = "activity_id"

    kind: Literal["cases"]
    ignore_replies_within: Duration = timedelta(minutes=5)
    """An email that follows one from the other side sooner than this is an automatic reply."""
    team: Text | None = None
    """Watches only the people who have this `team` in the people file."""
    queue: OneOrMore = ("COMMERCIAL_SUPPORT",)
    """The owner of a case that nobody has yet."""
    case_url: Annotated[WebAddress, matching(r".*\{case\}.*", "must hold {case}")] | None = None
    """The address of a case, with `{case}` in place of its number."""
    inbound: OneOrMore = ("Email - Inbound",)
    """The activity type of a customer's email."""
    outbound: OneOrMore = ("Email - Outbound",)
    """The activity type of your team's email."""
    open_status: OneOrMore = ("Open",)
    """The status of a case that waits for your team."""
    pending_status: OneOrMore = ("Pending Customer Reply",)
    """The status of a case that waits for the customer."""
    closed_status: OneOrMore | None = None
    """The status of a case that is over. By default it is Closed, Resolved, Solved, Done, Cancelled
    or Canceled, unless you call that open or pending.
    """
    reassignments: bool = False
    """Whether a case that passes from a person to a team member raises Case Reassigned."""
    fields: Names = Field((), max_length=10)
    """Up to ten further columns of the query that each alert shows."""

    @property
    def lead_in(self) -> timedelta:
        return self.ignore_replies_within

    @property
    def closed(self) -> frozenset[str]:
        """The statuses that end a case, folded."""
        return fold_all(self.closed_status or CLOSED_STATUSES) - fold_all(
            self.open_status + self.pending_status
        )

    @model_validator(mode="after")
    def _gives_each_word_one_meaning(self) -> Self:
        statuses = combinations(("open_status", "pending_status", "closed_status"), 2)
        for one, other in (("inbound", "outbound"), *statuses):
            if both := fold_all(getattr(self, one)) & fold_all(getattr(self, other) or ()):
                raise ValueError(f'"{min(both)}" is in both {one} and {other}. Keep it in one')
        return self

    def fit(self) -> None:
        super().fit()
        if not self.around.has_people:
            raise ValueError(f'people: jobs.{self.name} needs a team. Add people = "people.csv"')
