"""`make bench`: each figure beside its baseline, as a Markdown table."""

import argparse

from tests.bench import clock, in_process, jira_reads, pacing, rows, serving, ticket_files

BENCHMARKS = {
    "data-center": jira_reads.data_center,
    "cloud": jira_reads.cloud,
    "cloud-histories": jira_reads.cloud_histories,
    "known-histories": jira_reads.known_histories,
    "unchanged-deadlines": jira_reads.unchanged_deadlines,
    "pacing": pacing.two_digests,
    "direct": pacing.direct_digests,
    "due-times": clock.due_times,
    "histories": clock.many_histories,
    "timers": clock.three_timers,
    "try": ticket_files.large_export,
    "tickets": in_process.many_tickets,
    "verdicts": in_process.many_verdicts,
    "activities": in_process.many_activities,
    "rows": rows.many_rows,
    "unchanged": rows.unchanged_rows,
    "commands": serving.commands,
    "idle": serving.idle,
    "help": serving.start_up,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    names, missed = parser.parse_args().only, False
    print("| Work | Measured | Baseline | Target |\n|---|---|---|---|")
    for name in names:
        for figure in BENCHMARKS[name]():
            target = figure.target + ("" if figure.holds else ": **missed**")
            print(
                f"| {figure.work} | {figure.measured} | {figure.baseline} | {target} |", flush=True
            )
            missed |= not figure.holds
    return missed


if __name__ == "__main__":
    raise SystemExit(main())
