"""Assigning a ticket, which is all that Duebell ever writes to Jira."""

from contextlib import suppress
from urllib.parse import quote

from jobs.runtime import waiting
from jobs.runtime.errors import Failure, Transient
from jobs.runtime.values import as_text, fold
from jobs.sources.jira.client import Jira, NotAllowed, NotFound, Refused
from jobs.sources.jira.fields import person
from jobs.sources.table import Unreadable
from storage.tickets import UNASSIGNED, Assignee

MOST_WRITES = 3
NEEDS = "Its owner needs the permission Assign Issues, and a scoped token the scope write:jira-work"


def assign(jira: Jira, ticket: str, account: str, expected: str) -> Assignee:
    """Does what `TicketSource.assign` describes. A read of the ticket precedes every write."""
    if not jira.may_assign:
        raise Failure(f'{jira.where}: assigning is off. Add allow = ["assign"] to turn it on')
    path = f"/rest/api/2/issue/{quote(ticket, safe='')}"
    new = Assignee(account, account) if jira.is_cloud else _data_center_user(jira, account)
    body = {"accountId": new.id} if jira.is_cloud else {"name": new.login}
    for writes in range(MOST_WRITES + 1):
        present = _assignee(jira, path)
        if fold(present.id) == fold(new.id):
            return present
        if present.id and present.id != expected:
            raise Failure(f"Jira has meanwhile assigned it to {present.name}, so it was left alone")
        if writes == MOST_WRITES:
            break
        try:
            jira.put(f"{path}/assignee", body)
        except Transient:
            waiting.sleep(jira.retry_wait.total_seconds() * 2**writes)
        except Refused as error:
            raise Failure(
                f"Jira refuses to assign it to {account}: {error.reason or 'it gave no reason.'} "
                "Check that jira_id, and that the account is an Assignable User of the project"
            ) from None
        except NotAllowed:
            raise Failure(f"{jira.where}: the token may not assign this ticket. {NEEDS}") from None
        else:
            with suppress(Failure):  # it is done, and the read would only add the name
                if fold((present := _assignee(jira, path)).id) == fold(new.id):
                    return present
            return new
    raise Failure(f"{jira.where}: Jira does not confirm the assignment. Look at the ticket")


def has_permission(jira: Jira) -> bool:
    """Whether the token's owner may assign tickets in at least one project."""
    answer = jira.call("/rest/api/2/mypermissions?permissions=ASSIGN_ISSUES")
    with suppress(LookupError, TypeError):
        return bool(answer["permissions"]["ASSIGN_ISSUES"]["havePermission"])
    return False


def _assignee(jira: Jira, path: str) -> Assignee:
    """Reads the ticket itself, since a search may lag."""
    try:
        return person(jira.call(f"{path}?fields=assignee")["fields"]["assignee"]) or UNASSIGNED
    except NotFound:
        raise Failure("Jira no longer shows this ticket to Duebell. It may be deleted") from None
    except (Unreadable, LookupError, TypeError):
        raise Failure("Jira does not say who has this ticket, so it was left alone") from None


def _data_center_user(jira: Jira, account: str) -> Assignee:
    """Finds a user by key or by name. A jira_id may be either, and a write takes only the name."""
    found = set()
    for by in ("key", "username"):
        with suppress(NotFound, Unreadable):
            found.add(person(jira.call(f"/rest/api/2/user?{by}={quote(account, safe='')}")))
    users = [each for each in found if each and each.login]
    if len(users) != 1:
        how_many = "two users" if users else "no user"
        raise Failure(f'Jira has {how_many} known as "{as_text(account)}". Correct that jira_id')
    return users[0]
