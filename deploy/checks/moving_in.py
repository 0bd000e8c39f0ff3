"""A user's workspace moves from the embedded stack to a deployment, by the command alone."""

import asyncio
import base64
import json
import os
import random
import subprocess
import sys

from deploy.checks.manifests import DEPLOY
from tests.support.api import Api

WORKSPACE = "laptop"
AGENT = "duchenne_muscular_dystrophy"
# Only a workspace's own data, so the same wherever it is.
VIEWS = [
    "/agents",
    "/messages",
    "/library?q=Duchenne",
    "/library?q=noise&limit=3",
    *(f"/agents/{AGENT}/{path}" for path in ("messages", "files", "export")),
    *(f"/agents/{AGENT}/files/reports/findings.md?version={version}" for version in (1, 2)),
]


async def rounds(*arguments, code=0, **settings):
    """Gives all that it printed."""
    done = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-m", "rounds", *arguments],
        env=os.environ | {f"ROUNDS_{name.upper()}": str(v) for name, v in settings.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == code, done.stdout
    return done.stdout


async def move_in(api, key, folder):
    """Gives the workspace at the deployment, once it shows all that it showed at home."""
    backup, moved = folder / "laptop.zip", api.workspace(WORKSPACE)
    at_home = await _work_at_home(api.session, folder, backup)
    assert backup.stat().st_size > 5 * 2**20
    assert "ROUNDS_KEY" in await rounds("restore", backup, "--url", api.url, code=1)
    await rounds("restore", backup, "--url", api.url, key=key)
    assert await _views(moved) == at_home

    await rounds("backup", folder / "again.zip", "-w", WORKSPACE, "--url", api.url, key=key)
    assert (folder / "again.zip").stat().st_size > 5 * 2**20
    return moved


async def _work_at_home(session, folder, backup):
    home = {"data": folder / "home", "port": 0, "sources": "library"}
    files = [*(DEPLOY.parent / "examples").glob("*.md"), _write_noise(folder / "noise.jsonl")]
    try:
        started = await rounds("add", *files, "-w", WORKSPACE, **home)
        url = next(word for word in started.split() if word.startswith("http")).rstrip(".")
        for question in ("Research Duchenne muscular dystrophy treatments", "And side effects?"):
            await rounds("ask", question, "-w", WORKSPACE, **home)
        await rounds("backup", backup, "-w", WORKSPACE, **home)
        return await _views(Api(session, url, WORKSPACE))
    finally:
        await rounds("down", **home)


async def _views(api):
    return [await api.request("GET", path) for path in VIEWS]


def _write_noise(path):
    """Records that do not compress, in rows too large for NATS."""
    chance = random.Random(0)
    texts = (base64.b64encode(chance.randbytes(45_000)).decode() for _ in range(150))
    records = ({"title": f"Noise {number}", "abstract": text} for number, text in enumerate(texts))
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path
