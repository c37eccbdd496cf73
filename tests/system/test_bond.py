"""Bonds: LACP with Open vSwitch as the partner, and the modes that need none."""

import contextlib
import re
import time

import pytest
from scapy.contrib.lacp import LACP, MarkerProtocol, SlowProtocol
from scapy.layers.inet import UDP
from scapy.layers.l2 import ARP, Dot1Q, Ether

from harness import DEADLINE, LINKS, ROOT, CommandFailed, ip, run, wait_for
from harness.frames import carries, has, udp

SLOW_GROUP, BOND_MAC = "01:80:c2:00:00:02", LINKS[0].router_mac


def reasons(router):
    return [member["reason"] for member in router.json("bond show bond0")[0]["members"]]


def wait_reasons(router, *wanted):
    seen = []

    def reached():
        seen[:] = reasons(router)
        return all(want is got or want and got and want in got for want, got in zip(wanted, seen))

    wait_for(reached, [wanted, seen])


def open_vswitch(lab):
    """Starts a switch with a userspace datapath. Returns a function that runs its tools."""
    env = {f"OVS_{name}DIR": lab.folder for name in ("RUN", "LOG", "DB", "SYSCONF")}

    def ovs(command):
        return run(["env", *(f"{name}={path}" for name, path in env.items()),
                    *f"ovs-{command}".split()]).stdout

    run(["ovsdb-tool", "create", lab.folder / "conf.db"])
    lab.spawn(["ovsdb-server", lab.folder / "conf.db", f"--remote=punix:{lab.folder}/db.sock"],
              env=env)
    ovs("vsctl --retry --no-wait init")
    lab.spawn(["ovs-vswitchd", "--disable-system", "--pidfile"], env=env)
    ovs("vsctl add-br switch -- set bridge switch datapath_type=netdev")
    return ovs


def test_the_sample_aggregates_with_open_vswitch(lab):
    router = lab.router((ROOT / "config/bond.conf").read_text())
    for port in "p0", "p1", "p2":
        router.ctl(f"policy set {port} cpu")
    far = lab.host(LINKS[2], "weft2")
    for n in 0, 1:
        ip(f"link set weft{n} address 02:00:00:00:0f:0{n} arp off up")
    wait_reasons(router, "no LACP partner", "no LACP partner")
    ovs = open_vswitch(lab)
    ovs("vsctl add-bond switch uplink weft0 weft1 lacp=active bond_mode=balance-tcp "
        "other_config:lacp-time=fast")
    ip("link set switch up\naddress add 198.18.0.9/24 dev switch\n"
       "route add 198.18.2.0/24 via 198.18.0.1")

    def in_use():
        return len(re.findall(r"^member: \w+: current attached", ovs("appctl lacp/show"), re.M))

    def check(*wanted):
        wait_reasons(router, *wanted)
        wait_for(lambda: in_use() == wanted.count(None), "Open vSwitch to agree")
        far.ping("198.18.0.9")
        for _ in range(4):
            far.transfer(lab.net, "198.18.0.9", 1 << 15)

    lab.spawn(["ping", "-q", "-i", "0.01", "-w", "120", "198.18.0.9"], far)
    check(None, None)
    ip("link set weft0 down")
    check("link is down", None)
    ip("link set weft0 up")
    check(None, None)
    assert router.json("bond show")[0]["failovers"] >= 1
    router.ctl("interface set p1 nomaster")
    wait_for(lambda: "synchronized" not in re.findall(
        r"partner state:.*", ovs("appctl lacp/show"))[1], "the partner to hear of it")
    far.ping("198.18.0.9")


@pytest.mark.slow
def test_an_idle_bond_keeps_up_the_fast_rate_while_its_workers_sleep(lab):
    bond = "policy set p0 cpu\nbond add bond0 mode lacp lacp-rate fast\n" \
           "interface set p0 master bond0\n"
    routers = [lab.router(f"port add p0 {device} mac 02:00:00:00:0f:0{n}\n{bond}")
               for n, device in enumerate([LINKS[0].device, "net_af_packet0,iface=h0"])]

    def members(field):
        return [router.json("bond show bond0")[0]["members"][0][field] for router in routers]

    def stays_up():
        """Frames come a second apart, and a partner is given up after three seconds."""
        wait_for(lambda: members("state") == [63, 63], "both ends to agree")
        flaps, heard, start = members("flaps"), members("lacpdus_rx"), time.monotonic()
        wait_for(lambda: time.monotonic() > start + 4 and all(
            now >= then + 4 for now, then in zip(members("lacpdus_rx"), heard)), "LACP frames")
        return members("flaps") == flaps and all(members("active"))

    # A machine that stalls for seconds makes a flap too, but not at each try.
    assert any(stays_up() for _ in range(3))
    assert all(router.json("worker show")[0]["sleeps"] for router in routers)


def bonded(lab, options, members=2):
    """The bond has VLAN 7, which leads to link 0's host. The host of the last link sends to it."""
    link = LINKS[0]
    router = lab.router(
        "".join(f"port add {each.port} {each.device} mac {each.router_mac}\n"
                for each in LINKS[:members]) + LINKS[members].config(static=True)
        + f"neighbor announce off\nbond add bond0 {options}\n"
        + "".join(f"interface set p{n} master bond0\n" for n in range(members))
        + f"vlan add v7 dev bond0 id 7\naddress add {link.router4}/24 dev v7\n"
        f"neighbor add {link.host4} lladdr {link.host_mac} dev v7\n")
    return router, [lab.tap(each.tap) for each in LINKS[:members + 1]]


def paths(taps, count=90):
    """The member that each of some flows leaves by."""
    found = {}
    taps[-1].send(*(udp(LINKS[len(taps) - 1], LINKS[0].host4, sport=n) for n in range(count)))

    def all_came():
        for member, tap in enumerate(taps[:-1]):
            with contextlib.suppress(OSError):
                for got in map(Ether, tap.drain()):
                    if UDP in got:
                        assert (got.src, got[Dot1Q].vlan) == (BOND_MAC, 7)
                        found[got[UDP].sport] = member
        return len(found) == count

    wait_for(all_came, ["all flows", found])
    return found


def test_only_the_flows_of_a_failed_member_move(lab):
    router, taps = bonded(lab, "mode balance min-links 2", members=3)
    wait_reasons(router, None, None, None)
    before = paths(taps)
    assert set(before.values()) == {0, 1, 2}
    ip("link set h1 down")
    wait_reasons(router, None, "link is down", None)
    after = paths(taps)
    assert all(after[flow] == member for flow, member in before.items() if member != 1)
    assert set(after.values()) == {0, 2}
    router.ctl("interface set p2 down")
    wait_reasons(router, "min-links", "link is down", "set down")
    assert not router.json("interface show v7")[0]["link"]


def test_a_backup_takes_over_and_announces_itself(lab):
    router, taps = bonded(lab, "mode active-backup")
    wait_for(lambda: set(reasons(router)) == {None, "it is a backup"}, "both links")
    active = reasons(router).index(None)
    for member in 1 - active, active:
        taps[member].send(udp(LINKS[0], LINKS[2].host4, b"by %d" % member, vlan=7))
    assert len(taps[2].until(carries(b"by %d" % active))) == 1
    wait_for(lambda: router.drops().get("inactive-member") == 1, "the backup's frame")
    ip(f"link set h{active} down")
    announcement = Ether(taps[1 - active].expect(has(ARP)))
    assert (announcement.src, announcement.vlan, announcement.psrc, announcement.pdst) == (
        BOND_MAC, 7, LINKS[0].router4, LINKS[0].router4)
    assert set(paths(taps).values()) == {1 - active}


def answer(taps, member, system="02:00:00:00:aa:01", state=0x3f):
    heard = Ether(taps[member].expect(has(LACP)))[LACP]
    taps[member].send(Ether(src=system, dst=SLOW_GROUP) / SlowProtocol() / LACP(
        actor_system=system, actor_key=9, actor_port_number=member + 1, actor_state=state,
        **{f"partner_{field}": getattr(heard, f"actor_{field}") for field in (
            "system_priority", "system", "key", "port_priority", "port_number", "state")}))


def test_lacp_tells_the_partner_not_to_send_below_min_links(lab):
    router, taps = bonded(lab, "mode lacp min-links 2")

    def states():
        return [member["state"] for member in router.json("bond show bond0")[0]["members"]]

    answer(taps, 0)
    wait_reasons(router, "min-links", "no LACP partner")
    assert states()[0] == 0x05  # Active and aggregatable, but neither in sync nor collecting.
    answer(taps, 1)
    wait_reasons(router, None, None)
    assert states() == [0x3d, 0x3d]
    ip("link set h1 down")
    wait_reasons(router, "min-links", "link is down")
    assert states()[0] == 0x05


def test_show_says_why_lacp_leaves_a_member_out(lab):
    router, taps = bonded(lab, "mode lacp")
    answer(taps, 0)
    wait_reasons(router, None, "no LACP partner")
    answer(taps, 1, system="02:00:00:00:bb:01")
    wait_reasons(router, None, "system or key differs")
    answer(taps, 1, state=0x07)
    wait_reasons(router, None, "not in sync")
    taps[1].send(taps[0].expect(has(LACP)))
    wait_reasons(router, None, "loops back")
    assert set(paths(taps).values()) == {0}

    marker = Ether(dst=SLOW_GROUP, src=LINKS[0].host_mac) / SlowProtocol() / MarkerProtocol(
        marker_type=1, requester_transaction_id=77)
    taps[0].send(bytes(marker)[:60], marker)
    response = Ether(taps[0].expect(has(MarkerProtocol)))
    assert (response.marker_type, response.requester_transaction_id) == (2, 77)
    assert router.drops()["slow-protocol"] == 1


def test_wrong_commands_change_nothing(lab):
    router, _ = bonded(lab, "mode lacp lacp-rate fast min-links 2")
    router.ctl("bond add bond1 mode balance")
    router.ctl("vlan add v8 dev p2 id 8")
    saved = router.ctl("config show")
    for line, message in {
        "interface set p0 master bond1": "p0 is a member of bond0",
        "interface set v8 master bond1": "must be ports",
        "interface set p2 master bond1": "has the VLAN v8",
        "vlan add v9 dev p0 id 9": "p0 is a member of bond0",
        "interface set bond0 mtu 9000": "raise that first",
        "bond del bond0": "has the member p0",
        "bond add bond2 mode balance lacp-rate fast": "needs `mode lacp`",
        "bond add bond2": "mode",
    }.items():
        with pytest.raises(CommandFailed, match=message):
            router.ctl(line)
    assert router.ctl("config show") == saved
    assert "bond add bond0 mode lacp lacp-rate fast min-links 2" in saved
    router.stop()
    assert lab.router(saved).ctl("config show") == saved


@pytest.mark.slow
def test_lacp_frames_leave_a_saturated_member(lab):
    router, taps = bonded(lab, "mode lacp", members=1)
    router.ctl("qdisc set p0 fifo rate 32kbit limit 2")
    flood = [bytes(udp(LINKS[1], LINKS[0].host4, bytes(1000)))] * 4
    heard = []

    def partner():
        """It asks for a frame every second, and answers each one."""
        for frame in taps[0].drain():
            if frame[12:14] == b"\x88\x09":
                ours = Ether(frame)[LACP]
                heard.append(router.drops().get("qdisc-full", 0))
                taps[0].send(Ether(src=LINKS[0].host_mac, dst=SLOW_GROUP) / SlowProtocol() / LACP(
                    actor_system=LINKS[0].host_mac, actor_key=1, actor_port_number=1,
                    actor_state=63, **{f"partner_{field}": getattr(ours, f"actor_{field}") for field
                                       in ("system_priority", "system", "key", "port_priority",
                                           "port_number", "state")}))
        taps[1].send(*flood)
        time.sleep(0.002)
        return sum(map(bool, heard)) >= 4

    # wait_for() would pause for long enough to leave room in the queue.
    deadline = time.monotonic() + DEADLINE
    while not partner():
        assert time.monotonic() < deadline, f"too few LACP frames got through: {heard}"
