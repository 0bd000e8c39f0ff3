"""The manifests, on a real API server with its controllers. There is no node, so nothing runs."""

import copy
import json
import os
import re
import secrets
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from shutil import which

import pytest
import yaml

from deploy.checks.manifests import DEPLOY, OVERLAYS, build, needs, of_kind, workloads
from rounds.stack.programs import Program
from rounds.stack.run import PACKAGES
from rounds.stack.servers import Server, free_port
from tests.support import credentials

pytestmark = needs("kubectl", "etcd", "kube-apiserver", "kube-controller-manager", "openssl")

CONTROLLERS = "deployment,replicaset,statefulset,serviceaccount,disruption"
STRICTLY = ("--validate=strict", "--warnings-as-errors")


@pytest.fixture(scope="module", params=OVERLAYS)
def overlay(request):
    return request.param


@pytest.fixture(scope="module")
def objects(overlay):
    return build(overlay)


@pytest.fixture(scope="module")
def kubectl(overlay, tmp_path_factory):
    """Of a new cluster, to which the overlay has been applied as the guide says."""
    folder = tmp_path_factory.mktemp("cluster")
    config = f"--kubeconfig={folder}/kubeconfig"

    def kubectl(*arguments, given=()):
        command = ["kubectl", config, f"--cache-dir={folder}/cache", "-n", "rounds", *arguments]
        text = yaml.safe_dump_all(given)
        return subprocess.run(command, input=text, capture_output=True, text=True, check=False)

    with ExitStack() as running:

        def start(name, port, *arguments):
            (folder / name).mkdir()
            server = Server(Program(Path(which(name))), list(arguments), folder / name, port, "")
            running.callback(server.stop)
            server.start()

        _start_api_server(start, folder)
        _until(lambda: kubectl("get", "--raw", "/readyz").returncode == 0)
        port = free_port()
        start(
            "kube-controller-manager",
            port,
            *[config, f"--controllers={CONTROLLERS}", "--leader-elect=false"],
            *["--bind-address=127.0.0.1", f"--secure-port={port}"],
        )
        _create_secrets(overlay, folder)
        applied = kubectl("apply", *STRICTLY, "-k", DEPLOY / "overlays" / overlay)
        assert (applied.returncode, applied.stderr) == (0, "")
        yield kubectl


def _start_api_server(start, folder):
    etcd, peer, port, token = free_port(), free_port(), free_port(), secrets.token_hex()
    store = f"http://127.0.0.1:{etcd}"
    start(
        "etcd",
        etcd,
        *[f"--listen-client-urls={store}", f"--advertise-client-urls={store}"],
        f"--listen-peer-urls=http://127.0.0.1:{peer}",
    )
    certificate = key = credentials.certificate(folder / "server.pem")
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    start(
        "kube-apiserver",
        port,
        *[f"--etcd-servers={store}", f"--secure-port={port}", "--bind-address=127.0.0.1"],
        *["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"],
        *[f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"],
        *[f"--token-auth-file={folder}/tokens", "--authorization-mode=RBAC"],
        *[f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"],
        *["--service-account-issuer=check", "--service-cluster-ip-range=10.0.0.0/24"],
    )
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(certificate)}
    config = {
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": {"token": token}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "current-context": "it",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))


def _create_secrets(overlay, folder):
    """By the guide's own commands."""
    guide = (DEPLOY.parent / "docs/deploy.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)
    script, for_managed = (block for block in blocks if "create secret" in block)
    if overlay == "managed":
        script += "kubectl -n rounds delete secret rounds-servers\n"
        script += f"touch nats-ca.pem redis-ca.pem\n{for_managed}"
    own = {"KUBECONFIG": str(folder / "kubeconfig"), "HOME": str(folder)}
    subprocess.run(["sh", "-ec", script], cwd=folder, env=os.environ | own, check=True)


def _until(check):
    deadline = time.monotonic() + 90
    while not check():
        assert time.monotonic() < deadline, "It did not happen in 90 s."
        time.sleep(0.5)


def listed(kubectl, kind, *arguments):
    return json.loads(kubectl("get", kind, "-o", "json", *arguments).stdout)["items"]


def test_every_workload_gets_its_pods_past_the_restricted_level(kubectl, objects):
    for name, workload in workloads(objects).items():
        wanted, selector = workload["spec"].get("replicas", 1), f"app.kubernetes.io/name={name}"
        _until(lambda: len(listed(kubectl, "pods", "-l", selector)) == wanted)  # noqa: B023
    # With no node, none becomes ready.
    assert "Waiting for" in kubectl("rollout", "status", "deployment", "--watch=false").stdout
    assert listed(kubectl, "events", "--field-selector=reason=FailedCreate") == []


def test_the_guide_makes_every_secret_that_a_pod_needs(kubectl, objects):
    made = {secret["metadata"]["name"]: secret["data"] for secret in listed(kubectl, "secrets")}
    for workload in workloads(objects).values():
        [container] = workload["spec"]["template"]["spec"]["containers"]
        for source in container.get("envFrom", []):
            if secret := source.get("secretRef"):
                assert secret.get("optional") or secret["name"] in made
        for variable in container["env"]:
            if secret := variable.get("valueFrom", {}).get("secretKeyRef"):
                assert secret["key"] in made[secret["name"]]


def test_every_selector_finds_pods(kubectl, objects):
    """The API server takes a misspelt label, which then protects or exposes nothing."""
    kinds = ("Service", "PodDisruptionBudget", "NetworkPolicy")
    found = [s for one in objects if one["kind"] in kinds for s in _selectors(one["spec"])]
    assert len(found) > 10
    for selector in set(found):
        _until(lambda: listed(kubectl, "pods", "-l", selector))  # noqa: B023


def _selectors(value):
    if isinstance(value, list):
        return [found for item in value for found in _selectors(item)]
    if not isinstance(value, dict):
        return []
    selector = value.get("selector") or value.get("podSelector") or {}
    labels = ",".join(map("=".join, selector.get("matchLabels", selector).items()))
    return [labels] * bool(labels) + _selectors(list(value.values()))


def test_every_service_has_a_budget_and_an_autoscaler_and_no_secret_is_included(objects):
    scalers = of_kind(objects, "HorizontalPodAutoscaler").values()
    assert {scaler["spec"]["scaleTargetRef"]["name"] for scaler in scalers} == set(PACKAGES)
    assert set(of_kind(objects, "Deployment")) == set(PACKAGES)
    assert set(of_kind(objects, "PodDisruptionBudget")) >= set(PACKAGES)
    assert of_kind(objects, "Secret") == {}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, None),
        ({"securityContext": {}}, 'violates PodSecurity "restricted'),
        ({"readynessProbe": {}}, "unknown field"),
        ({"volumeMounts": [{"name": "absent", "mountPath": "/x"}]}, "Not found"),
    ],
)
def test_a_broken_pod_is_refused(kubectl, objects, change, complaint):
    spec = copy.deepcopy(workloads(objects)["tool-gateway"]["spec"]["template"]["spec"])
    spec["containers"][0] |= change
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
    created = kubectl("create", "--dry-run=server", *STRICTLY, "-f", "-", given=[pod])
    assert bool(created.returncode) == bool(complaint), created.stderr
    assert (complaint or "") in created.stderr
