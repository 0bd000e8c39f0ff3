"""A real S3 server on loopback: SeaweedFS, whose program is `weed`."""

import json
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from rounds.stack.programs import Program
from rounds.stack.servers import Server, free_port

needs_weed = pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS's weed on PATH")
BUCKET = "rounds-test"
FILES_URL = f"s3://{BUCKET}/prefix"


class S3:
    def __init__(self, server, secret):
        self.server = server
        # With all of these given, no client looks for credentials anywhere else.
        self.environment = {
            "AWS_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": "rounds",
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }
        self.store = S3Store.from_url(
            FILES_URL,
            endpoint=server.url,
            access_key_id="rounds",
            secret_access_key=secret,
            region="us-east-1",
            client_options={"allow_http": True},
        )

    def paths(self, folder=None):
        return sorted(found["path"] for found in self.store.list(folder).collect())

    def wait_until_writable(self):
        deadline = time.monotonic() + 60
        while True:
            try:
                self.store.put("probe", b"probe")
                return self.store.delete("probe")
            except (BaseError, OSError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)


@contextmanager
def seaweed(folder):
    secret = secrets.token_hex(16)
    credentials = [{"accessKey": "rounds", "secretKey": secret}]
    user = {"name": "rounds", "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    arguments = [
        *["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"],
        *["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64"],
        *["-volume.max=100", "-volume.preStopSeconds=0"],
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    weed, port = Program(Path(shutil.which("weed"))), ports["s3.port"]
    server = Server(weed, arguments, folder, port, f"http://127.0.0.1:{port}")
    server.start()
    try:
        master = f"-master=127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
        create = f"s3.bucket.create -name {BUCKET}\n".encode()
        subprocess.run(
            [weed.path, "shell", master], input=create, cwd=folder, check=True, timeout=60
        )
        s3 = S3(server, secret)
        s3.wait_until_writable()
        yield s3
    finally:
        server.process.kill()
        server.stop()
