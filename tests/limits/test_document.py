"""contracts/openapi.json says what the gateway does."""

import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator

from tests.services.test_http import REFUSED

PATH = Path(__file__).parents[2] / "contracts/openapi.json"
DOCUMENT = json.loads(PATH.read_text())
WORKSPACE = "/agents/interaction/default"


async def test_the_committed_document_is_current(api, tmp_path):
    for _ in range(2):
        async with api.session.get(f"{api.url}/openapi.json") as response:
            served = await response.json()
        (current := tmp_path / PATH.name).write_text(json.dumps(served, indent=2) + "\n")
        is_current = served == DOCUMENT
        assert is_current, f"The routes have changed. Run: cp {current} {PATH}"


def described(method, path):
    """The responses of the operation that a request reaches, if it reaches one."""
    for template, operations in DOCUMENT["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path.partition("?")[0]):
            return operations.get(method.lower(), {}).get("responses")
    return None


async def test_each_refusal_is_described_with_its_status_code_and_shape(api):
    await api.create("dmd")
    routed = [case for case in REFUSED if described(case[0], WORKSPACE + case[1])]
    assert len(routed) == len(REFUSED) - 2
    for method, path, options, status, _ in routed:
        body = await api.request(method, path, status, **options)
        name = described(method, WORKSPACE + path)[str(status)]["$ref"].rpartition("/")[2]
        response = DOCUMENT["components"]["responses"][name]
        assert f"`{body['error']['code']}`" in response["description"]
        Draft202012Validator(DOCUMENT | response["content"]["application/json"]["schema"]).validate(
            body
        )


def test_every_reference_leads_somewhere():
    for kind, name in re.findall(r'"#/components/(\w+)/([^"]+)"', PATH.read_text()):
        assert name in DOCUMENT["components"][kind]


async def test_the_reference_pages_name_only_files_of_the_gateways_own(api):
    for page in ("/docs", "/redoc"):
        async with api.session.get(api.url + page) as response:
            html = await response.text()
        assert "://" not in html
        files = re.findall(r'(?:src|href)="([^"]+)"', html)
        assert any(file.endswith(".js") for file in files)
        for file in files:
            async with api.session.get(api.url + file) as response:
                assert response.status == 200
