"""The programs of tests/stress: a soak, and start-ups that run out of memory."""

import pytest

from harness import ROOT, eal_options, program, run

pytestmark = pytest.mark.slow

# Not on net_null, whose PMD itself leaks a block for each queue.
# Nothing is sent: a net_ring port is emptied by starting it again, which the test may refuse.
EVERYTHING = """\
neighbor announce off
port add p0 net_ring0 rx-ring 64 tx-ring 64
port add p1 net_ring1 rx-ring 64 tx-ring 64 queues 2
vlan add v7 dev p0 id 7
address add 198.18.0.1/24 dev p0
address add 2001:2::1/64 dev v7
neighbor add 198.18.0.9 lladdr 02:00:00:00:00:09 dev p0
neighbor add 198.18.0.10 lladdr 02:00:00:00:00:0a dev p0
neighbor add 2001:2::9 lladdr 02:00:00:00:00:09 dev v7
route add default nexthop via 198.18.0.9 nexthop via 198.18.0.10
route load routes
qdisc set p0 fq_codel limit 64 flows 16
qdisc set p1 prio limit 64
police set p0 rate 1gbit
policy set p1 mix
policy add latency flow proto udp dport 53
steer add p1 proto tcp dport 22 queue 1
filter add p0 drop src 198.19.0.0/16
filter load p1 rules
bpf attach p0 by_source.o
metrics listen 9469
"""


def test_ten_million_packets_add_up_and_memory_is_flat():
    print(run([program("tests/stress/soak")], timeout=600).stdout)


@pytest.mark.soak
def test_ten_million_connections_take_under_200_bytes_each():
    print(run([program("tests/stress/connections")], timeout=600).stdout)


@pytest.mark.sanitized
def test_each_allocation_of_a_start_up_may_fail(tmp_path):
    (tmp_path / "conf").write_text(EVERYTHING)
    (tmp_path / "routes").write_text("R198.19.0.0/25 1\n2001:2:1::/48 via 2001:2::9 metric 5\n")
    (tmp_path / "rules").write_text("drop proto udp dport 1-9\naccept dst 2001:2::/48\n")
    run(["clang", "-O2", "-target", "bpf", "-mcpu=v2", "-I", ROOT / "include", "-c",
         ROOT / "examples/ebpf/by_source.bpf.c", "-o", tmp_path / "by_source.o"])
    print(run([program("tests/stress/start-up"), "conf", "control", *eal_options(2, 128),
               "--no-telemetry", "--log-level=*:warning"],
              env={"RUNTIME_DIRECTORY": tmp_path}, cwd=tmp_path, timeout=600).stdout)
