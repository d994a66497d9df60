"""The settings of a cases job."""

from datetime import timedelta
from itertools import combinations
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from jobs.kinds.job import CLOSED_STATUSES
from jobs.kinds.window import WindowJob
from jobs.runtime.fields import ONE_OR_A_LIST, Duration, OneOrMore, Text, WebAddress, matching
from jobs.runtime.values import fold_all


class CasesJob(WindowJob):
    id_column: ClassVar[str] = "activity_id"

    kind: Literal["cases"]
    ignore_replies_within: Duration = timedelta(minutes=5)
    team: Text | None = None
    queue: OneOrMore = ("COMMERCIAL_SUPPORT",)
    case_url: Annotated[WebAddress, matching(r".*\{case\}.*", "must hold {case}")] | None = None
    inbound: OneOrMore = ("Email - Inbound",)
    outbound: OneOrMore = ("Email - Outbound",)
    open_status: OneOrMore = ("Open",)
    pending_status: OneOrMore = ("Pending Customer Reply",)
    closed_status: OneOrMore | None = None
    reassignments: bool = False
    fields: Annotated[tuple[Text, ...], ONE_OR_A_LIST, Field(max_length=10)] = ()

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
