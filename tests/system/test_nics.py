"""weft-l3fwd on DPDK's own ixgbe, i40e and sfc PMDs, over the models in tests/models."""

import collections
from pathlib import Path

import pytest
from scapy.layers.inet import TCP, UDP
from scapy.layers.l2 import Dot1Q

from conformance import CASES, MTU, ROUTER_MAC, SEEDS, Tester
from conformance.cases import eth, ip4, ip6
from conformance.judge import is_announcement
from harness import LINKS, Lab, wait_for
from harness.nics import MODELS, Lost, modelled
from nic_rig import Rig, packet

A, B = LINKS[:2]
every_pmd = pytest.mark.parametrize("pmd", MODELS)
intel_pmds = pytest.mark.parametrize("pmd", ["ixgbe", "i40e"])

QUIET = "neighbor announce off\n"  # Announcements could be counted among the drops.
STEERED = {ip: f"src {source} dst {destination} proto udp sport 5000 dport 7"
           for ip, source, destination in ((ip4, A.host4, B.host4), (ip6, A.host6, B.host6))}


@pytest.fixture(scope="class", params=MODELS)
def tester(request):
    with Lab() as lab:
        yield Tester(Rig(lab, request.param, [f"mtu {mtu} queues 1" for mtu in MTU],
                         "icmp rate 100000\n"))


class TestConformance:
    @pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
    def test_alone(self, tester, case):
        tester.check_case(case)

    @pytest.mark.parametrize("seed", SEEDS)
    def test_shuffled_into_full_batches(self, tester, seed):
        tester.check_shuffle(seed)


@every_pmd
def test_the_nic_spreads_flows_over_four_queues(lab, pmd):
    rig = Rig(lab, pmd, ("queues 4", ""))
    assert rig.port("p0")["driver"] == pmd
    total = collections.Counter()
    for ip in (ip4, ip6):
        for transport in (UDP, TCP):
            # The flows differ in one port alone, so a hash of addresses would not do.
            flows = [packet(1000 + n, ip=ip, transport=transport) for n in range(64)]
            queues = rig.forward(*flows)
            spread = collections.Counter(queues)
            assert sorted(spread) == [0, 1, 2, 3] and min(spread.values()) >= 8
            total += spread
    assert rig.polled(total.total()) == total


def test_the_82599_is_given_no_more_queues_than_its_rss_reaches(lab):
    rig = Rig(lab, "ixgbe", ("queues 20 rx-ring 128", ""))
    assert "RSS" in rig.port("p0")["in_software"]
    flows = [packet(1000 + n) for n in range(256)]
    assert max(rig.forward(*flows)) == 15
    assert sorted(+rig.polled(len(flows))) == list(range(20))


@every_pmd
@pytest.mark.parametrize("ip", [ip4, ip6], ids=["ip4", "ip6"])
def test_one_flow_is_steered_to_a_chosen_queue(lab, pmd, ip):
    rig = Rig(lab, pmd, ("queues 4", ""))
    flow, others = packet(5000, ip=ip), [packet(5001 + n, ip=ip) for n in range(32)]
    hashed, *spread = rig.forward(flow, *others)
    chosen = (hashed + 1) % 4
    rule = f"p0 {STEERED[ip]} queue {chosen}"
    # The 82599 could match IPv6 only with its flow director, which costs vector RX.
    offloaded = pmd != "ixgbe" or ip is ip4

    rig.router.ctl(f"steer add {rule}")
    assert [rule["offloaded"] for rule in rig.router.json("steer show")] == [offloaded]
    expected = rig.polled(1 + len(others)) + collections.Counter([chosen] * 8 + spread)
    assert rig.forward(*[flow] * 8, *others) == [chosen if offloaded else hashed] * 8 + spread
    assert rig.polled(expected.total()) == expected

    rig.router.ctl(f"steer del {rule}")
    assert rig.forward(flow) == [hashed]


@pytest.mark.slow
@every_pmd
def test_a_pf_receives_its_vlans_and_every_group_but_not_other_hosts_frames(lab, pmd):
    rig = Rig(lab, pmd, ("queues 1", ""), "vlan add v dev p0 id 10\n")
    for destination, fate in ((ROUTER_MAC[0], 0), ("01:00:5e:00:00:05", 0),
                              ("33:33:ff:12:34:56", 0), (ROUTER_MAC[1], Lost.FILTERED)):
        for header in eth(destination), eth(destination) / Dot1Q(vlan=10):
            assert rig.left.send(header / bytes(46)) == [fate]


@every_pmd
def test_jumbo_frames(lab, pmd):
    rig = Rig(lab, pmd, ("mtu 9000", "mtu 9000"))
    rig.forward(*(packet(size=mtu - 28) for mtu in (1501, 2048, 4096, 8193, 9000)),
                packet(size=9000 - 48, ip=ip6))
    assert rig.left.send(packet(size=9500)) == [Lost.TOO_LONG]
    if pmd != "sfc":
        rig.assert_vector()


@pytest.mark.slow
@every_pmd
def test_the_mtu_changes_while_running(lab, pmd):
    rig = Rig(lab, pmd)
    jumbo = packet(size=9000 - 28)
    assert rig.left.send(jumbo) == [Lost.TOO_LONG]
    for name in ("p0", "p1"):
        rig.router.ctl(f"port set {name} mtu 9000")
        rig.wait_link(name, "up")
    rig.forward(jumbo, packet())


@every_pmd
def test_link_down_and_up(lab, pmd):
    rig = Rig(lab, pmd, config=QUIET)
    assert rig.port("p1")["speed_mbps"] == 10000
    rig.forward(packet())

    rig.right.set_link(False)
    rig.wait_link("p1", "down")
    rig.left.send(*[packet(1)] * 8)
    wait_for(lambda: sum(rig.router.drops().values()) == 8, "what has no link to be dropped")
    rig.left.set_link(False)
    rig.wait_link("p0", "down")

    for name, nic in zip(("p0", "p1"), rig.nics):
        nic.set_link(True)
        rig.wait_link(name, "up")
    rig.forward(packet(2), packet(3, ip=ip6))


def flood(rig, count):
    """Sends numbered frames, as fast as the router takes them. Returns them."""
    first = packet(size=22)
    frames = [first[:-4] + n.to_bytes(4, "big") for n in range(count)]
    received = rig.port("p0")["rx_packets"]
    for start in range(0, count, 256):
        received += len(rig.left.send(*frames[start:start + 256]))
        wait_for(lambda: rig.port("p0")["rx_packets"] == received, "the router to take a burst")
    return frames


def back_up(rig):
    """Stalls p1, which has a ring of 512, and sends it more than that. Returns the frames."""
    rig.right.set_stall(True)
    sent = rig.port("p1")["tx_packets"]
    frames = flood(rig, 640)
    assert rig.port("p1")["tx_packets"] - sent < len(frames)
    return frames


def wait_for_no_backlog(rig):
    wait_for(lambda: rig.router.wait_balanced()["totals"]["held"] == 0, "the backlog to go")


@every_pmd
def test_a_stalled_port_resumes_in_order_and_frees_its_mbufs_at_exit(lab, pmd):
    rig = Rig(lab, pmd, ("queues 1", "tx-ring 512"), QUIET)
    frames = back_up(rig)
    rig.right.set_stall(False)
    wait_for_no_backlog(rig)
    # On a machine slow enough, the watchdog has dropped the backlog by now.
    kept = len(frames) - rig.router.drops().get("tx-stalled", 0)
    sent = rig.right.collect(kept)
    numbers = [int.from_bytes(frame[-4:], "big") for frame in sent]
    assert len(numbers) == kept and numbers == sorted(set(numbers))

    back_up(rig)
    rig.router.stop()


@pytest.mark.slow
@every_pmd
def test_a_busy_port_changes_its_address_and_goes_down_and_up(lab, pmd):
    rig = Rig(lab, pmd, ("queues 1", "tx-ring 512"))
    mac = "02:00:00:00:02:00"
    # With a backlog, the worker is inside the PMD when the command comes.
    for change, link in ((f"mac {mac}", "up"), ("down", "down")):
        back_up(rig)
        rig.router.ctl(f"port set p1 {change}")
        rig.right.set_stall(False)
        rig.wait_link("p1", link)
        wait_for_no_backlog(rig)
    rig.router.ctl("port set p1 up")
    rig.wait_link("p1", "up")
    rig.right.drain()
    rig.forward(packet())
    old, new = (rig.right.send(eth(to) / bytes(46))[0] for to in (ROUTER_MAC[1], mac))
    assert (old, new) == (Lost.FILTERED, 0)


def test_a_mellanox_nic_on_vfio_is_sent_back_to_its_kernel_driver(lab):
    (_, nic), options = lab.enter_context(modelled("i40e", "i40e"))
    for name, value in ("vendor", "0x15b3"), ("device", "0x1017"):
        (Path(options["env"]["SYSFS_PCI_DEVICES"]) / nic.address / name).write_text(value + "\n")
    router = lab.router("icmp rate 1\n", **options)
    assert "its PMD needs mlx5_core" in router.weftctl("port", "add", "p0", nic.address).stderr


def test_sfc_sends_frames_from_another_pool(lab):
    # ef10_simple frees all that it has sent to one pool, and these MTUs call for two.
    rig = Rig(lab, ("i40e", "sfc"), ("mtu 9000 queues 1", ""))
    assert "use ef10_simple Tx datapath" in rig.router.output
    rig.expect(flood(rig, 4096))


@intel_pmds
@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_an_idle_worker_wakes_on_an_interrupt_from_any_queue(lab, pmd, workers):
    pins = "".join(f"queue pin p0 {queue} lcore {queue % workers}\n" for queue in range(4))
    rig = Rig(lab, pmd, ("queues 4", ""), "policy set p0 cpu\npolicy set p1 cpu\n" + pins, workers)
    flows = [packet(1000 + n) for n in range(64)]
    by_queue = dict(zip(rig.forward(*flows), flows))
    assert len(by_queue) == 4
    for queue, frame in by_queue.items():
        wait_for(lambda: rig.interrupts(frame), f"an interrupt from queue {queue}")


@pytest.mark.parametrize("pmd", ["sfc", "ixgbevf"])
def test_only_the_first_queue_sleeps_on_a_shared_vector(lab, pmd):
    rig = Rig(lab, pmd, ("queues 2", "queues 1"), "policy set p0 cpu\npolicy set p1 cpu\n")
    assert "port p0: RX queue 1 has no interrupt of its own" in rig.router.output
    assert set(rig.forward(*(packet(1000 + n) for n in range(32)))) == {0, 1}
    rig.router.ctl("port set p0 queues 1")
    rig.wait_link("p0", "up")
    wait_for(lambda: rig.interrupts(packet()), "an interrupt")


@intel_pmds
def test_vector_paths_under_every_policy_and_after_a_restart_with_steering(lab, pmd):
    rig = Rig(lab, pmd, ("queues 4", ""))
    for policy in ("bulk", "cpu", "latency", "mix"):
        for name in ("p0", "p1"):
            rig.router.ctl(f"policy set {name} {policy}")
            rig.wait_link(name, "up")
        rig.forward(*(packet(1000 + n) for n in range(40)))
        rig.assert_vector()

    rig.router.ctl(f"policy add latency flow {STEERED[ip4]}")
    steered, starts = rig.forward(packet(5000)), len(rig.pmd_choices("rx"))
    rig.router.ctl("port set p0 rx-ring 256")
    rig.wait_link("p0", "up")
    assert len(rig.pmd_choices("rx")) > starts, "the port has not restarted"
    assert rig.forward(packet(5000)) == steered
    rig.assert_vector()


@pytest.mark.slow
@intel_pmds
@pytest.mark.parametrize("policy", ["cpu", "latency", "mix"])
def test_vector_paths_when_started_under_a_policy(lab, pmd, policy):
    rig = Rig(lab, pmd, config=f"policy set p0 {policy}\npolicy set p1 {policy}\n")
    rig.forward(packet())
    rig.assert_vector()


@pytest.mark.slow
@intel_pmds
def test_the_loss_of_the_vector_paths_is_reported(lab, pmd):
    rig = Rig(lab, pmd, eal=["--force-max-simd-bitwidth=64"])
    rig.forward(*(packet(1000 + n) for n in range(40)))
    assert not rig.on_vector_path("rx") and not rig.on_vector_path("tx")


@pytest.mark.parametrize("pmd, doorbells", [("ixgbe", 2), ("i40e", 1), ("sfc", 1)])
def test_doorbells_for_64_packets(lab, pmd, doorbells):
    rig = Rig(lab, pmd, ("queues 1", ""))
    frames = [packet(1000 + n) for n in range(64)]

    def count():
        """Returns None if the router's own announcements rang doorbells too."""
        rig.right.drain()
        before = rig.right.counts().doorbells
        rig.left.send(*frames)
        sent = rig.right.collect(64)
        rung = rig.right.counts().doorbells - before
        return None if any(map(is_announcement, sent + rig.right.drain())) else rung

    assert [wait_for(count) for _ in range(3)] == [doorbells] * 3


@pytest.mark.slow
@pytest.mark.parametrize("mtu", [1500, 9000])
def test_a_bridge_floods_whole_copies(lab, mtu):
    """Raising the MTU adds a pool under fast free. The router's exit demands every buffer back."""
    nics, options = lab.enter_context(modelled("i40e", "sfc", "ixgbe", "i40e", memory=1024))
    router = lab.router(QUIET + "bridge add br0\n" + "".join(
        f"port add p{n} {nic.address} queues 1\ninterface set p{n} master br0\n"
        for n, nic in enumerate(nics)), **options)
    for n in range(3):
        router.ctl(f"port set p{n} mtu {mtu}")
    wait_for(lambda: all(port["link"] == "up" for port in router.json("port show")), "the links")

    # The last port holds its copies while the others' rings wrap and their buffers are reused.
    held = []
    nics[3].set_stall(True)
    for turn in range(96):
        source = nics[turn % 3]
        header = b"\xff" * 6 + bytes([2, 0, 0, 0, 9, turn % 3]) + b"\x88\xb5"
        sizes = [46, 1500] + [mtu - n for n in range(30)] if turn < 6 or mtu > 1500 else [46] * 32
        frames = [header + bytes([turn, n]) * (size // 2) for n, size in enumerate(sizes)]
        assert source.send(*frames) == [0] * len(frames)
        for nic in nics[:3]:
            if nic is not source:
                assert sorted(nic.collect(len(frames))) == frames
        held += [frame for frame in frames if len(frame) <= 1514]
        if len(held) >= 128 or turn == 95:
            nics[3].set_stall(False)
            assert sorted(nics[3].collect(len(held))) == sorted(held)
            nics[3].set_stall(True)
            held = []
    assert not any(nic.drain() for nic in nics)
    # The bridge itself gets a copy of each broadcast, and has no use for this EtherType.
    wait_for(lambda: router.drops() == {"ethertype": 96 * 32}, "the bridge's own copies")
