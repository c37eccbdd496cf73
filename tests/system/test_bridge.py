"""Bridges, beside Linux's and between real hosts."""

import random
import time

import pytest

from harness import LINKS, ROOT, CommandFailed, ip, program, run, wait_for

BROADCAST, EXPERIMENTAL = b"\xff" * 6, b"\x88\xb5"


def station(n):
    return bytes([2, 0, 0, 7, n >> 8, n & 255])


def frame(dst, src, text=b"", tag=b""):
    return dst + src + tag + EXPERIMENTAL + text.ljust(46, b".")


def switch(lab, options="", ports=3):
    router = lab.router("".join(f"port add {link.port} {link.device} mac {link.router_mac}\n"
                                for link in LINKS[:ports]) + f"bridge add br0 {options}\n"
                        + "neighbor announce off\n"
                        + "".join(f"interface set p{n} master br0\n" for n in range(ports)))
    taps = [lab.tap(link.tap) for link in LINKS[:ports]]
    wait_for(lambda: all(member["link"] for member in router.json("bridge show")[0]["members"]),
             "the members' links")
    return router, taps


def outcome(taps, port, sent):
    """What the other ports get. A broadcast that follows shows when nothing more will come."""
    last = frame(BROADCAST, station(1000 + port), b"last")
    taps[port].send(sent, last)
    return [tap.until(last.__eq__)[:-1] for tap in taps if tap is not taps[port]]


def test_it_forwards_as_linux_does(lab):
    router, ours = switch(lab)
    ip("link add oracle up type bridge mcast_snooping 0\n" + "".join(
        f"link add in{n} master oracle up type veth peer name out{n}\n" for n in range(3)))
    theirs = [lab.tap(f"out{n}") for n in range(3)]
    wait_for(lambda: lab.net.run("bridge link").stdout.count("forwarding") == 3, "Linux's bridge")
    router.ctl(f"fdb add {station(0).hex(':')} dev p2")
    lab.net.run(f"bridge fdb add {station(0).hex(':')} dev in2 master static sticky")
    rng, stations = random.Random(1), [station(n) for n in range(12)]
    groups = [BROADCAST, bytes.fromhex("01005e000001"), bytes(6),
              *(bytes.fromhex(f"0180c20000{n:02x}") for n in (0, 1, 2, 3, 14, 15, 16))]
    copies = set()
    for step in range(400):
        src = rng.choice(groups[:3] if rng.random() < 0.05 else stations)
        port = rng.randrange(3) if rng.random() < 0.1 else src[5] % 3
        sent = frame(rng.choice(groups if rng.random() < 0.3 else stations), src, b"%d" % step,
                     rng.choice([b"", b"\x81\x00\xa0\x07"]))
        expected = outcome(theirs, port, sent)
        assert outcome(ours, port, sent) == expected, f"{sent.hex()} into port {port}"
        copies.add(sum(map(len, expected)))
    assert copies == {0, 1, 2} and not any(tap.drain() for tap in ours)


def test_the_sample_switches_and_routes(lab):
    router = lab.router((ROOT / "config/bridge.conf").read_text())
    left, right, far = (lab.host(link, f"weft{n}") for n, link in enumerate(LINKS[:3]))
    right.ip("address add 198.18.0.10/24 dev weft1\naddress add 2001:2::10/64 dev weft1 nodad")
    for peer, address in ((right, "198.18.0.10"), (right, "2001:2::10"),
                          (far, LINKS[2].host4), (far, LINKS[2].host6)):
        assert f"ttl={64 if peer is right else 63}" in left.ping(address)
        left.transfer(peer, address, 1 << 17)
    assert {(row["mac"], row["dev"]) for row in router.json("fdb show dev br0")} >= {
        (LINKS[0].host_mac, "p0"), (LINKS[1].host_mac, "p1")}


def test_stations_age_and_flapping_is_logged(lab):
    router, taps = switch(lab, "ageing 1")
    router.ctl(f"fdb add {station(0).hex(':')} dev p2")

    def flap():
        for port in 0, 1:
            taps[port].send(frame(station(0), station(1)))
            taps[2].expect(lambda got: got[6:12] == station(1))
        return "02:00:00:07:00:01 is flapping" in router.output

    wait_for(flap, "the warning")
    last_heard = time.monotonic()
    taps[0].send(frame(station(0), station(2), b"aged"))
    taps[2].expect(lambda got: b"aged" in got)
    wait_for(lambda: [row["state"] for row in router.json("fdb show")] == ["static"], "ageing")
    assert time.monotonic() - last_heard >= 1


def test_a_saved_jumbo_vlan_follows_the_members_of_its_bridge():
    def saved(config):
        return run([program("weft-l3fwd"), "--check", "-f", "-"],
                   input=config + "config show\n").stdout

    config = saved("port add p0 net_null0 mtu 9000\nbridge add br0\nvlan add top dev br0 id 5\n"
                   "vlan add low dev p0 id 6\ninterface set low master br0\n"
                   "interface set top mtu 8000\n")
    assert "interface set top mtu 8000" in config and saved(config) == config


def test_wrong_commands_change_nothing(lab):
    router, _ = switch(lab, "ageing 20 mac 02:00:00:00:00:77", ports=2)
    for line in ("bridge add br1", "vlan add up dev br0 id 5", "interface set up master br1",
                 "vlan add upper dev br1 id 6", "fdb add 02:00:00:00:00:01 dev p1"):
        router.ctl(line)
    saved = router.ctl("config show")
    for line, message in {
        "interface set upper master br0": "built on it",
        "interface set br1 master br1": "built on it",
        "interface set p0 master br1": "p0 is a member of br0",
        "bridge del br0": "has the member p0",
        "bridge del p0": "expected a bridge",
        "fdb add 01:00:5e:00:00:01 dev p0": "expected a unicast",
        "fdb add 02:00:00:00:00:02 dev upper": "not a member of a bridge",
        "fdb add 02:00:00:00:00:02 dev p0 dst 198.18.0.9": "needs a tunnel",
        "fdb del 02:00:00:00:00:01 dev p0": "has no station",
    }.items():
        with pytest.raises(CommandFailed, match=message):
            router.ctl(line)
    assert router.ctl("config show") == saved
    assert "fdb add 02:00:00:00:00:01 dev p1" in saved and "ageing 20 mac" in saved
    router.stop()
    assert lab.router(saved).ctl("config show") == saved
