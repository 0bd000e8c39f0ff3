"""Real NATS and Redis: in containers where a Docker engine answers, else as local programs."""

import warnings
from contextlib import ExitStack, contextmanager

import docker
from docker.errors import DockerException
from testcontainers.core.container import DockerContainer
from testcontainers.core.wait_strategies import LogMessageWaitStrategy

from rounds.stack import programs, servers

NATS_IMAGE, REDIS_IMAGE = "nats:2.11-alpine", "redis:7.4-alpine"


@contextmanager
def real_servers(folder):
    """Gives the settings that point at them."""
    with ExitStack() as stack:
        yield _containers(stack) if _docker_has_images() else _programs(stack, folder)


def _docker_has_images():
    try:
        engine = docker.from_env(timeout=5)
        engine.ping()
    except (DockerException, OSError):
        return False
    try:
        for image in (NATS_IMAGE, REDIS_IMAGE):
            engine.images.list(image) or engine.images.pull(image)
    except (DockerException, OSError) as error:
        warnings.warn(f"Using local programs, as Docker cannot get {image}: {error}", stacklevel=1)
        return False
    return True


def _containers(stack):
    def start(image, port, ready):
        container = DockerContainer(image).waiting_for(LogMessageWaitStrategy(ready))
        # They have no password, and `with_exposed_ports` would open them to the network.
        container.ports[f"{port}/tcp"] = ("127.0.0.1", None)
        stack.enter_context(container)
        return f"{container.get_container_host_ip()}:{container.get_exposed_port(port)}"

    return {
        "nats_url": f"nats://{start(NATS_IMAGE, 4222, 'Server is ready')}",
        "redis_url": f"redis://{start(REDIS_IMAGE, 6379, 'Ready to accept connections')}",
    }


def _programs(stack, folder):
    made = stack.enter_context(local_servers(folder))
    return {setting: server.url for setting, server in made.items()}


@contextmanager
def local_servers(folder):
    """Gives the servers themselves, by their settings."""
    found = programs.obtain([programs.NATS, programs.REDIS])
    made = {
        "nats_url": servers.nats(found[programs.NATS], folder / "nats"),
        "redis_url": servers.redis(found[programs.REDIS], folder / "redis"),
    }
    with ExitStack() as stack:
        for server in made.values():
            stack.callback(server.stop)
            server.start()
        yield made
