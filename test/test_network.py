"""No command reaches beyond this machine, as its system calls show."""

import ipaddress
import os
import re
import shutil
import subprocess
import sys

import pytest

from test.stripes import CALIBRATION, write_stripes

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")

ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\),[^}]*?"([^"]+)"')
# Name services that answer over a local socket, and ask the network for their callers.
RESOLVER = re.compile(r'sun_path="[^"]*(?:systemd/resolve|avahi)[^"]*"')
DNS_PORT = 53
OPT_OUT = re.compile(r"^CI$|_CI$|JENKINS|TF_BUILD|GITHUB_ACTIONS|TELEMETRY|TRACK|OFFLINE|_PROXY$")


def outward(trace):
    """List the lines of a trace that address another machine or ask for a name."""
    return [
        line
        for line in trace.splitlines()
        if RESOLVER.search(line)
        or any(
            int(port) == DNS_PORT or not is_local(ipaddress.ip_address(address))
            for port, address in ADDRESS.findall(line)
        )
    ]


def is_local(address):
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def traced(folder, *arguments):
    """Run Python as a new user would: an empty home, and nothing that turns telemetry off."""
    environment = {k: v for k, v in os.environ.items() if not OPT_OUT.search(k.upper())}
    home, log = folder / "home", folder / "trace"
    home.mkdir()
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache")}
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "--follow-forks", "--seccomp-bpf", "-e", calls, "-s", "1", "-o", log]
    result = subprocess.run(
        [*strace, sys.executable, *arguments],
        env=environment,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    if "strace:" in result.stderr and "not permitted" in result.stderr:
        pytest.skip("this machine forbids tracing")
    assert result.returncode == 0, result.stderr
    return log.read_text()


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return write_stripes(tmp_path_factory.mktemp("dataset"))


def test_demo(tmp_path):
    pytest.importorskip("rclpy")
    trace = traced(tmp_path, "-m", "confseg_ros", "demo", "--frames", "5")
    assert 'inet_addr("127.0.0.1")' in trace
    assert outward(trace) == []


def test_segment(tmp_path, dataset):
    ride = dataset / "images" / "ride0"
    assert outward(traced(tmp_path, "-m", "confseg_ros", "segment", ride, "--out", "masks")) == []


def test_calibrate(tmp_path, dataset, tiny_model):
    options = ["--model", tiny_model, *CALIBRATION, "--out", "out.yaml"]
    assert outward(traced(tmp_path, "-m", "confseg_ros", "calibrate", dataset, *options)) == []


def test_the_trace_shows_where_a_child_process_connects(tmp_path):
    child = (
        "import socket; server = socket.create_server(('127.0.0.1', 0)); "
        "socket.create_connection(server.getsockname())"
    )
    parent = (
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}], check=True)"
    )
    trace = traced(tmp_path, "-c", parent)
    assert outward(trace) == []
    assert len(outward(trace.replace("127.0.0.1", "192.0.2.1"))) == 1
    assert len(outward(re.sub(r"htons\(\d+\)", "htons(53)", trace))) == 1


@pytest.mark.parametrize(
    ("address", "count"), [("::1", 0), ("::ffff:127.0.0.1", 0), ("2001:db8::1", 1)]
)
def test_ipv6_is_read_too(address, count):
    line = (
        "7 connect(3, {sa_family=AF_INET6, sin6_port=htons(443), sin6_flowinfo=htonl(0), "
        f'inet_pton(AF_INET6, "{address}", &sin6_addr), sin6_scope_id=0}}, 28) = 0'
    )
    assert len(outward(line)) == count
