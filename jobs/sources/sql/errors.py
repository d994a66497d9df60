"""What a warehouse's error means and what to do about it, without the values that it quotes."""

import re

from jobs.runtime.errors import Failure, Transient, root_cause

LONGEST_CAUSE = 300

_SIGN_IN = re.compile(
    r"error 40[13]|authentication failed|no password supplied|\(using password|login failed"
    r"|incorrect username or password|invalid access token",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"access denied|permission denied|command denied|permission was denied"
    r"|insufficient[_ ]p(ermissions|rivileges)|not enough privileges",
    re.IGNORECASE,
)
# These quote the query's own words, which must not be taken for those of another cause.
_ABOUT_THE_QUERY = re.compile(
    r"^(no such|ambiguous|near |column |relation |function |unknown column|table )"
    r"|cannot be resolved|syntax error|sql syntax|mismatched input|^line \d+:\d+"
    r"|^(binder|catalog|parser) error|sql compilation error",
    re.IGNORECASE,
)
# Drivers share no error tree, and Trino's leave DB-API's, so causes are told by their words.
_CAUSES: list[tuple[str, type[Failure], str]] = [
    (r"certificate", Failure, "For a private certificate authority, set {source}.ca_file"),
    (
        r"exceeded.*time limit|statement.* timeout|^interrupt|(execution |statement_)time exceeded"
        r"|query.*timed out|timeout_exceeded|job timed out",
        Failure,
        "Make the query cheaper, or raise {source}.timeout",
    ),
    (r"error 404", Failure, "Check the path in {source}.url"),
    (r"no files found", Failure, "A file's path starts at the folder of the settings"),
    (
        r"set lock on file|locked",
        Transient,
        "Another program is writing to it. Have that close the file between its writes",
    ),
    (
        r"connect|timed out|error (5\d\d|429)|name or service|resolve host|name resolution"
        r"|expecting value|initializing|starting up|shutting down|no nodes|too many|gone away"
        r"|during request to server|retry",
        Transient,
        "Check {source}.url, and that the warehouse is up",
    ),
]
_ABOUT_A_FILE = re.compile(
    r"CSV Error on Line: \d+|Error when sniffing file|CSV Parser state|File is not [\w-]+ encoded"
)
_QUOTATION = re.compile(r"""(?<!\w)(['"`])(.*?)(?:\1|$)""")
_SPARK_CLASS = re.compile(r"\[([A-Z_]{4,}[A-Z0-9_.]*)\]")
_SPARK_STATE = re.compile(r"SQLSTATE: (\w{5})")
_TRINO_VALUE_ERRORS = re.compile(r"INVALID_(CAST|FUNCTION)_ARGUMENT|.*OUT_OF_RANGE|JSON_.*")
_DATA_ERRORS = {"DataError", "InvalidInputException", "TrinoDataError"}


class Denied(Failure):
    def __init__(self, where: str, source: str, query: str, cause: str) -> None:
        super().__init__(
            f"{where}: sources.{source} failed: {cause}. "
            "Ask the warehouse's admin to grant it, or leave it out of the query"
        )
        self.where, self.source, self.query, self.cause = where, source, query, cause


def failure_of(
    where: str, source_name: str, query: str, error: Exception, *, connected: bool = True
) -> Failure:
    """Turns a driver's error into a Failure. Once `connected`, the error may quote a row."""
    driver_error, source = getattr(error, "orig", None) or error, f"sources.{source_name}"
    message = _message(driver_error)
    cause = message.strip().partition("\n")[0]
    if _ABOUT_A_FILE.search(cause):
        return Failure(
            f"{where}: {source} cannot read a file: {cause[:LONGEST_CAUSE].rstrip('.')}. Save it "
            'as "CSV UTF-8", with the header first and as many cells in each row'
        )
    if connected and (about_a_value := _about_a_value(driver_error, message)):
        return Failure(
            f"{where}: {source} refused the query: {about_a_value[:LONGEST_CAUSE]}. "
            "Correct the query, so that it allows for such a value"
        )
    is_about_the_query = bool(_ABOUT_THE_QUERY.search(cause))
    if connected and not is_about_the_query:
        cause = _up_to_a_value(cause, query)
    words, cause = _QUOTATION.sub("", cause), cause[:LONGEST_CAUSE].rstrip(".")
    if _SIGN_IN.search(words) and not is_about_the_query:
        return Failure(
            f"{where}: {source} failed: {cause}. Check the user in {source}.url and the secret "
            "that password_env or token_env names, and that it may use this warehouse"
        )
    if _DENIED.search(words):
        return Denied(where, source_name, query, cause)
    # Trino itself tells a mistake in the query from trouble on its side.
    error_type = getattr(driver_error, "error_type", None)
    for pattern, kind, remedy in () if is_about_the_query else _CAUSES:
        if re.search(pattern, words, re.IGNORECASE):
            if kind is Transient and error_type == "USER_ERROR":
                break
            return kind(f"{where}: {source} failed: {cause}. {remedy.format(source=source)}")
    if error_type in ("EXTERNAL", "INTERNAL_ERROR", "INSUFFICIENT_RESOURCES"):
        return Transient(f"{where}: {source} failed: {cause}. Ask the warehouse's admin")
    if not connected:
        return Failure(f"{where}: {source} failed: {cause}. Check {source}.url")
    return Failure(f"{where}: {source} refused the query: {cause}. Correct the query")


def _message(error: Exception) -> str:
    match error.args:
        case (int(), str(text)):  # MySQL
            return text
        case (int(), bytes(raw)) | ((int(), bytes(raw)),):  # SQL Server
            return raw.decode(errors="replace")
    message = str(getattr(error, "message", None) or root_cause(error))
    context = getattr(error, "context", None)  # where Databricks keeps the HTTP status
    if isinstance(context, dict) and (status := context.get("http-code") or 0) >= 400:
        return f"error {status}: {message}"
    # Snowflake says what it means on the second line.
    return message.replace("error:\n", "error: ", 1)


def _about_a_value(error: Exception, message: str) -> str | None:
    """Describes an error that a row's value caused, without the value. None for any other."""
    spark_class, spark_states = _SPARK_CLASS.search(message), _SPARK_STATE.findall(message)
    if type(error).__name__ == "ServerOperationError" or (spark_class and spark_states):
        # Spark quotes values in any way or none. Only class 42 is about the query's own text.
        if (spark_states or [""])[-1].startswith("42"):
            return None
        if not spark_class and re.match(r"Query .{0,40}timed out", message):
            return None
        return f"{spark_class[1] if spark_class else 'an error'} (see its query history)"
    if message.endswith("attached in read-only mode!") or not (
        _TRINO_VALUE_ERRORS.fullmatch(getattr(error, "error_name", None) or "")
        or str(getattr(error, "sqlstate", None) or getattr(error, "pgcode", "")).startswith("22")
        or _DATA_ERRORS & {each.__name__ for each in type(error).__mro__}
    ):
        return None
    text = re.sub(r"^[\w ]+ Error: ", "", message.partition("\n")[0])  # DuckDB's prefix
    return re.sub(r"""\s*(['"`]|: ).*""", " (a value)", text)


def _up_to_a_value(cause: str, query: str) -> str:
    """Cuts the text at the first quotation that is not from the query, as it may be from a row."""
    if re.search(r"command denied to user|set lock on file|No files found|read-only mode!", cause):
        return cause  # these quote an account or a path
    for quotation in _QUOTATION.finditer(cause):
        if quotation[2].casefold() not in query.casefold():
            return f"{cause[: quotation.start()]}(a value)"
    return cause
