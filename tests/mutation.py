"""`make mutate`: mutmut on the files that pyproject.toml names, with each survivor shown."""

import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path

MUTMUT = Path(sys.executable).with_name("mutmut")
DEAD = ("killed", "timeout")
LEAST_DEAD = 0.95
MOST_MEMORY = 2 * 1024**3


def mutmut(*arguments):
    return subprocess.run([MUTMUT, *arguments], check=True, capture_output=True, text=True).stdout


def main():
    # A mutant that loops while appending would take the whole machine's memory.
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    subprocess.run([MUTMUT, "run"], check=True)
    lines = mutmut("results", "--all", "true").splitlines()
    fates = dict(line.strip().split(": ") for line in lines if "__mutmut_" in line)
    for name in (name for name, fate in fates.items() if fate not in DEAD):
        changed = [line for line in mutmut("show", name).splitlines() if line[:2] in ("- ", "+ ")]
        print(name, *changed, sep="\n")
    counts = Counter(fates.values())
    share = sum(counts[fate] for fate in DEAD) / len(fates)
    print(f"{share:.1%} of {len(fates):,} mutants died: {dict(counts)}")
    return share < LEAST_DEAD


if __name__ == "__main__":
    raise SystemExit(main())
