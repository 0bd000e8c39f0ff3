"""Runs the manifests' containers as plain processes, with their commands, variables and files.

Each pod gets a loopback address and a folder, which replace its name and its mount paths. Nothing
else of a pod is imitated: no image, user, limit or network policy.
"""

import asyncio
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import aiohttp

from deploy.checks.manifests import DEPLOY, of_kind, volumes_of, workloads
from rounds.stack import programs
from tests.support.api import eventually

_ADDRESSES = (f"127.0.77.{number}" for number in count(1))
_IMAGE_LINE = re.findall(r"^ENV (.*)", (DEPLOY.parent / "Dockerfile").read_text(), re.MULTILINE)
IMAGE_SETTINGS = dict(re.findall(r"(ROUNDS_\w+)=(\S+)", " ".join(_IMAGE_LINE)))


@dataclass
class Pod:
    address: str
    folder: Path
    container: dict
    process: asyncio.subprocess.Process | None = None
    environment: dict | None = None

    @property
    def log(self):
        return (self.folder / "log").read_text()

    async def kill(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()


class Pods:
    def __init__(self, objects, secrets, settings, folder, session):
        """`settings` are what an operator would add to the `rounds` ConfigMap."""
        self._workloads, self._session = workloads(objects), session
        self._maps = {
            name: one["data"] | (settings if name.startswith("rounds-") else {})
            for name, one in of_kind(objects, "ConfigMap").items()
        }
        self._secrets, self._folder = secrets, folder
        self._pods, self._hosts = {}, {}
        for name, workload in of_kind(objects, "StatefulSet").items():
            for number in range(workload["spec"]["replicas"]):
                host = f"{name}-{number}.{workload['spec']['serviceName']}"
                self._hosts[host] = self[f"{name}-{number}"].address

    def __getitem__(self, name):
        """By its workload's name and a number, such as nats-0."""
        if name not in self._pods:
            [container] = self._workload(name)["spec"]["template"]["spec"]["containers"]
            self._pods[name] = Pod(next(_ADDRESSES), self._folder / name, container)
        return self._pods[name]

    async def start(self, *names):
        """Returns once each passes its own readiness probe."""
        for name in names:
            await self._spawn(name)
        for name in names:
            await eventually(lambda name=name: self._comes_up(name), 120)

    async def stop(self, name):
        """As Kubernetes does it. Gives the exit code."""
        pod, spec = self[name], self._workload(name)["spec"]["template"]["spec"]
        async with asyncio.timeout(spec.get("terminationGracePeriodSeconds", 30)):
            if hook := pod.container.get("lifecycle"):
                assert await self._execute(pod, hook["preStop"]["exec"]["command"])
            pod.process.terminate()
            return await pod.process.wait()

    async def passes(self, name, probe):
        pod = self[name]
        probe = pod.container[probe]
        if "exec" in probe:
            return await self._execute(pod, probe["exec"]["command"])
        ports = {port["name"]: port["containerPort"] for port in pod.container["ports"]}
        url = f"http://{pod.address}:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
        timeout = aiohttp.ClientTimeout(probe.get("timeoutSeconds", 1))
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._session.get(url, timeout=timeout) as response:
                return response.ok
        return False

    async def aclose(self):
        await asyncio.gather(*(pod.kill() for pod in self._pods.values() if pod.process))

    async def _comes_up(self, name):
        assert self[name].process.returncode is None, self[name].log
        return await self.passes(name, "readinessProbe")

    async def _execute(self, pod, command):
        command = [part.replace("redis-cli", f"redis-cli -h {pod.address}") for part in command]
        process = await asyncio.create_subprocess_exec(
            *command, env=pod.environment, stderr=asyncio.subprocess.DEVNULL
        )
        return await process.wait() == 0

    def _workload(self, name):
        return self._workloads[name.rpartition("-")[0]]

    async def _spawn(self, name):
        pod = self[name]
        pod.folder.mkdir(parents=True, exist_ok=True)
        mounts = {mount["name"]: mount["mountPath"] for mount in pod.container["volumeMounts"]}
        # Where no volume is mounted, the root is read-only.
        places = {"/data": "/dev/null/data", "0.0.0.0": pod.address, **self._hosts}
        places |= {path: f"{pod.folder}{path}" for path in mounts.values()}
        pattern = rf"(?<![\w/.])({'|'.join(map(re.escape, places))})\b"

        def moved(text):
            return re.sub(pattern, lambda found: places[found[0]], text)

        for volume in volumes_of(self._workload(name)):
            (folder := Path(moved(mounts[volume["name"]]))).mkdir(parents=True, exist_ok=True)
            for file, content in self._files(volume).items():
                (folder / file).write_text(moved(content))
        variables = self._variables(name, pod.container)
        pod.environment = {key: moved(value) for key, value in variables.items()}
        command = [*pod.container.get("command", []), *pod.container.get("args", [])]
        command = [moved(_expanded(part, variables)) for part in command]
        found = programs.obtain([programs.NATS, programs.REDIS])
        folders = [str(program.path.parent) for program in found.values()]
        pod.environment["PATH"] = os.pathsep.join([*folders, os.environ["PATH"]])
        if "command" in pod.container:
            program = found[command[0]]
            command[0], pod.environment = program.path, pod.environment | program.environment
        else:
            command = [sys.executable, "-m", "rounds", *command]
        with (pod.folder / "log").open("ab") as log:
            pod.process = await asyncio.create_subprocess_exec(
                *command, env=pod.environment, cwd=pod.folder, stdout=log, stderr=log
            )

    def _files(self, volume):
        if secret := volume.get("secret"):
            return self._secret(secret["secretName"], secret.get("optional"))
        return self._maps[volume["configMap"]["name"]] if "configMap" in volume else {}

    def _secret(self, name, optional):
        return self._secrets.get(name, {}) if optional else self._secrets[name]

    def _variables(self, name, container):
        variables = {} if "command" in container else dict(IMAGE_SETTINGS)
        for source in container.get("envFrom", []):
            if secret := source.get("secretRef"):
                variables |= self._secret(secret["name"], secret.get("optional"))
            else:
                variables |= self._maps[source["configMapRef"]["name"]]
        for variable in container.get("env", []):
            source = variable.get("valueFrom", {})
            if secret := source.get("secretKeyRef"):
                value = self._secrets[secret["name"]][secret["key"]]
            elif field := source.get("fieldRef"):
                value = {"metadata.name": name}[field["fieldPath"]]
            else:
                value = _expanded(variable["value"], variables)
            variables[variable["name"]] = value
        return variables


def _expanded(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)
