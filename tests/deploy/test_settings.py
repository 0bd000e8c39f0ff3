"""A setting that is added or renamed must not be forgotten in Compose or the manifests."""

import re
from pathlib import Path

import yaml

from rounds.stack.run import PACKAGES
from rounds_shared.settings import Settings

ROOT = Path(__file__).parents[2]
SETTINGS = {f"ROUNDS_{name.upper()}" for name in Settings.model_fields}
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]

LEFT_OUT_OF_COMPOSE = {
    "the image sets it": "DATA HOST PROBE_PORT",
    "it is the published port": "PORT",
    "only the command reads it": "URL KEY",
    "Compose's NATS is private, and has no TLS": "NATS_CA NATS_CERT NATS_KEY NATS_CREDS",
}
LEFT_OUT = {f"ROUNDS_{name}" for names in LEFT_OUT_OF_COMPOSE.values() for name in names.split()}


def passed_to(service):
    return {name for name in SERVICES[service]["environment"] if name.startswith("ROUNDS_")}


def test_every_setting_is_passed_on_or_deliberately_left_out():
    assert set().union(*map(passed_to, PACKAGES)) == SETTINGS - LEFT_OUT
    assert LEFT_OUT <= SETTINGS


def test_a_service_is_passed_each_setting_that_its_own_code_reads():
    for service in PACKAGES:
        code = "".join(path.read_text() for path in ROOT.glob(f"services/{service}/**/*.py"))
        read = {f"ROUNDS_{name.upper()}" for name in re.findall(r"\bsettings\.(\w+)", code)}
        assert read & SETTINGS - LEFT_OUT <= passed_to(service), service


def test_only_the_gateway_is_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"tool-gateway": ["127.0.0.1:${ROUNDS_PORT:-8787}:8787"]}


def test_the_manifests_name_only_settings_that_exist():
    text = "".join(path.read_text() for path in ROOT.glob("deploy/**/*.yaml"))
    named = set(re.findall(r"ROUNDS_\w+", text))
    assert "ROUNDS_REDIS_URL" in named
    assert named <= SETTINGS
