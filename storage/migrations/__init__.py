"""The schema, as one SQL file for each migration. A released one is never edited: add another."""

from pathlib import Path

from sqlite_utils import Database, Migrations

migrations = Migrations("duebell")


def _register(script: Path) -> None:
    @migrations(name=script.stem)
    def apply(db: Database) -> None:
        # One statement at a time, because executescript would commit half a migration.
        for statement in script.read_text(encoding="utf-8").split(";\n"):
            db.execute(statement)


for _script in sorted(Path(__file__).parent.glob("m*.sql")):
    _register(_script)
