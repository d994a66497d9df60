"""Snowflake's driver is too heavy for the tests, so a dialect on SQLite signs in as strictly."""

import sqlite3

import pytest
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.exc import ArgumentError

from jobs.runtime.errors import SettingsError

KEY, PASSPHRASE = ec.derive_private_key(7**80, ec.SECP256R1()), "Xk3-passphrase"
URL = "snowflake://duebell@account/support?warehouse=small"


def pem(passphrase=None):
    lock = keys.BestAvailableEncryption(passphrase.encode()) if passphrase else keys.NoEncryption()
    return KEY.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.PKCS8, lock).decode()


@pytest.fixture(autouse=True)
def snowflake(team, monkeypatch):
    class Snowflake(SQLiteDialect_pysqlite):
        supports_statement_cache = True

        def create_connect_args(self, url):
            if "private_key_file" in url.query:
                raise ArgumentError("private_key_file is not allowed in the URL")
            return [], {"password": url.password, **url.query}

        def connect(self, *, password, warehouse, private_key, session_parameters, login_timeout):
            given = keys.load_der_private_key(private_key, None)
            assert (password, given.public_key()) == (None, KEY.public_key())
            return sqlite3.connect(team.folder / "warehouse.db")

    monkeypatch.setitem(registry.impls, "snowflake", lambda: Snowflake)
    team.set("sources.warehouse", url=URL)
    team.activity("C-1")


@pytest.mark.parametrize("passphrase", [None, PASSPHRASE])
@pytest.mark.parametrize("place", ["variable", "one line", "file"])
def test_a_key_pair_signs_in(team, place, passphrase):
    text = pem(passphrase)
    if place == "file":
        team.write("key.p8", text)
        team.set("sources.warehouse", url=f"{URL}&private_key_file=key.p8")
    else:
        team.secrets["KEY"] = text if place == "variable" else text.replace("\n", "\\n")
        team.set("sources.warehouse", private_key_env="KEY")
    if passphrase:
        team.secrets["PASSPHRASE"] = passphrase
        team.set("sources.warehouse", password_env="PASSPHRASE")
    assert (team.run().outcome, team.alerted_cases()) == ("ok", ["C-1"])


@pytest.mark.parametrize("text", [pem("another"), pem(), pem()[40:]], ids=["other", "open", "cut"])
def test_a_key_that_cannot_be_unlocked_is_named_and_never_shown(team, text, caplog):
    team.secrets |= {"KEY": text, "PASSPHRASE": PASSPHRASE}
    team.set("sources.warehouse", private_key_env="KEY", password_env="PASSPHRASE")
    result = team.cli("run", "cases")
    assert "the private key cannot be read" in result.output
    state = b"".join(
        each.read_bytes() for each in team.folder.glob("duebell.db*") if each.is_file()
    )
    seen = result.output + caplog.text + state.decode("latin-1")
    assert [each for each in (PASSPHRASE, text.splitlines()[1]) if each in seen] == []


def test_a_missing_key_file_is_named(team):
    team.set("sources.warehouse", url=f"{URL}&private_key_file=key.p8")
    assert "url: private_key_file: No such file" in team.cli("run", "cases").output


def test_a_key_is_never_silently_ignored(team):
    team.set("sources.warehouse", url="sqlite:///warehouse.db", private_key_env="KEY")
    with pytest.raises(SettingsError, match="private_key_env is for snowflake"):
        team.settings()
