"""The schema, as one SQL file for each migration. A released one is never edited: add another."""

from base64 import urlsafe_b64encode
from hashlib import blake2b
from pathlib import Path

from sqlite_utils import Database, Migrations

migrations = Migrations("duebell")


def _digest(*parts: str) -> bytes:
    """Hashes as `jobs.alerts.keys` does, whose recipes never change."""
    return blake2b("\0".join(parts).encode(), digest_size=8).digest()


def _register(script: Path) -> None:
    @migrations(name=script.stem)
    def apply(db: Database) -> None:
        db.conn.create_function("message_key", -1, lambda *parts: _digest(*parts).hex())
        db.conn.create_function(
            "short_hash", -1, lambda *parts: urlsafe_b64encode(_digest(*parts)).decode()[:10]
        )
        # One statement at a time, because executescript would commit half a migration.
        for statement in script.read_text(encoding="utf-8").split(";\n"):
            db.execute(statement)


for _script in sorted(Path(__file__).parent.glob("m*.sql")):
    _register(_script)
