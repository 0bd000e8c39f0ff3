"""A throwaway certificate for loopback, which is its own authority."""

import subprocess


def self_signed(folder, address="127.0.0.1"):
    certificate, key = folder / f"{address}.pem", folder / f"{address}.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=rounds-check"
    names = ["-addext", f"subjectAltName=IP:{address}"]
    subprocess.run(
        [*request.split(), *names, "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key
