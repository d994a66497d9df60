"""Sorted views of a list of issues that a test may change at any moment."""

import random
import threading

from .jira_issues import names_of

# Below this, sorting again for every request is cheap and also sees issues edited in place.
_CACHE_FROM = 2000


class Index:
    def __init__(self):
        self._issues = []
        self._views = {}
        self._lock = threading.Lock()
        self._random = random.Random(0)

    def by_id_or_key(self, issues):
        def build(issues):
            return {name: issue for issue in issues for name in names_of(issue)}

        return self._view(issues, "by_id_or_key", build)

    def search(self, issues, query):
        def build(issues):
            return sorted(filter(query.matches, issues), key=query.rank)

        found = self._view(issues, query, build)
        if query.order or not found:
            return found
        turn = self._random.randrange(len(found))  # Unstable, and cheaper than a shuffle.
        return found[turn:] + found[:turn]

    def shuffled(self, issues):
        return self._random.sample(issues, len(issues))

    def _view(self, issues, name, build):
        with self._lock:
            # Lists compare by identity first, so an unchanged one costs almost nothing.
            if len(issues) < _CACHE_FROM or issues != self._issues:
                self._issues, self._views = list(issues), {}
            if name not in self._views:
                self._views[name] = build(self._issues)
            return self._views[name]
