"""Runs Schemathesis against a private stack. Start it with scripts/fuzz-api."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from rounds.stack.run import PACKAGES
from tests.limits.apart import running_apart
from tests.limits.seeding import seed
from tests.support.sources import approval, label, paper

DOCUMENT = Path(__file__).parents[2] / "contracts/openapi.json"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)
# Deletions come last, so that the rest find what was seeded. Schemathesis would wait for the end
# of the event stream, so that route is left to test_odd_input.py.
ROUNDS = (
    ["--exclude-method", "DELETE", "--exclude-path-regex", "/events$"],
    ["--include-method", "DELETE"],
)


def configuration(known):
    """Most requests name what exists, and the others whatever Schemathesis makes up."""
    reply_to = known.pop("reply_to")
    often = {f"path.{name}": [value] for name, value in known.items()} | {
        "body.reply_to": [reply_to],
        "body.model": ["rounds", "rounds/default/dmd", "scripted"],
        "body.cron": ["0 8 * * 1", "0 0 31 2 *", "* * * * * *", "0 0 L * 5#5"],
        "body.timezone": ["UTC", "Europe/Berlin", "Europe", "../zone.tab"],
        "query.id": ["PMID:1"],
    }
    lines = ["[parameters]"]
    for number, name in enumerate(often):
        lines.append(f'"{name}" = {{ dictionary = "d{number}", probability = 0.8 }}')
    for number, values in enumerate(often.values()):
        lines += [f"[dictionaries.d{number}]", f"values = {json.dumps(values)}"]
    return "\n".join(lines)


async def fuzz(program, options):
    # ClinicalTrials.gov's rate limit would set the pace. A key raises PubMed's.
    sources = "library,pubmed,europepmc,openfda"
    async with running_apart(sources=sources, pubmed_key="any") as stack:
        stack.pubmed.add(2, "Gout in girls", "It had 80 girls.")
        stack.outside.papers = [paper(3, "Gout")]
        stack.outside.labels, stack.outside.approvals = [label()], [approval()]
        known = await seed(stack.api, stack.model)
        (stack.folder / "schemathesis.toml").write_text(configuration(known))
        failed = False
        for selection in ROUNDS:
            process = await asyncio.create_subprocess_exec(
                *[program, "run", DOCUMENT, "--url", stack.api.url, "--checks", CHECKS],
                *["--max-redirects", "0", "--generation-database", "none", "--continue-on-failure"],
                *["--request-timeout", "90", "--warnings", "off"],
                *["--suppress-health-check", "all", *selection, *options],
                cwd=stack.folder,
            )
            failed |= bool(await process.wait())
        # A tool, a watch or a stream can fail behind a reply that looks well.
        for service in PACKAGES:
            if "Traceback" in (log := stack.log(service).read_text()):
                print(f"{service} logged an exception:\n{log[-20_000:]}")
                failed = True
        return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "scripts/fuzz-api", epilog="Other options go to `schemathesis run`."
    )
    parser.add_argument("program", help=argparse.SUPPRESS)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--max-examples", default="100", help="for each operation")
    given, rest = parser.parse_known_args()
    options = ["--seed", given.seed, "--max-examples", given.max_examples, *rest]
    sys.exit(asyncio.run(fuzz(given.program, options)))
