"""What the settings of every kind of source have."""

from datetime import timedelta

from pydantic import PrivateAttr

from jobs.runtime.fields import Section


class Source(Section):
    kind: str
    _name: str = PrivateAttr("")
    _retry_wait: timedelta = PrivateAttr(timedelta())

    def fit(self, name: str, retry_wait: timedelta) -> None:
        """Take what the rest of the settings say of this source."""
        self._name, self._retry_wait = name, retry_wait

    @property
    def name(self) -> str:
        return self._name

    @property
    def where(self) -> str:
        """Its place in the settings, with which its errors begin."""
        return f"sources.{self._name}"

    @property
    def retry_wait(self) -> timedelta:
        return self._retry_wait
