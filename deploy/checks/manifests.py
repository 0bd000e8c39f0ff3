"""The overlays, as Kustomize builds them."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

DEPLOY = Path(__file__).parents[1]
OVERLAYS = sorted(path.name for path in (DEPLOY / "overlays").iterdir())


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)} on PATH")


def build(overlay):
    built = subprocess.check_output(["kubectl", "kustomize", DEPLOY / "overlays" / overlay])
    return list(yaml.safe_load_all(built))


def of_kind(objects, *kinds):
    return {one["metadata"]["name"]: one for one in objects if one["kind"] in kinds}


def workloads(objects):
    return of_kind(objects, "Deployment", "StatefulSet")


def volumes_of(workload):
    """With those that a StatefulSet's controller would add."""
    names = [
        claim["metadata"]["name"] for claim in workload["spec"].get("volumeClaimTemplates", [])
    ]
    claimed = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names]
    return workload["spec"]["template"]["spec"].get("volumes", []) + claimed
