"""Names what a router did with a frame: "forward", "icmp 11/0", "drop" and so on."""

import ipaddress
import socket

from .plan import HOST6, HOST_MAC, MTU, ROUTER_MAC

IP4, ARP, VLAN, IP6 = 0x0800, 0x0806, 0x8100, 0x86DD
TIMESTAMP_REPLY = 14
ONWARD_MACS = bytes.fromhex((HOST_MAC[1] + ROUTER_MAC[1]).replace(":", ""))


def ones_sum(data):
    """0 where a checksum holds."""
    return int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF


def word(data, at):
    return int.from_bytes(data[at:at + 2], "big")


def header_length(packet):
    return (packet[0] & 15) * 4


def datagram(frame):
    """The IP packet in a frame, without tag or padding."""
    packet = frame[18:] if word(frame, 12) == VLAN else frame[14:]
    return packet[:40 + word(packet, 4)] if packet[:1] >= b"\x60" else packet[:word(packet, 2)]


def is_announcement(frame):
    """Multicast that a router sends unasked: gratuitous ARP, MLD, duplicate detection."""
    if word(frame, 12) == ARP:
        return frame[28:32] == frame[38:42]
    return (frame[:2] == b"\x33\x33" and frame[20] in (0, 58)
            and frame[22:38] != socket.inet_pton(socket.AF_INET6, HOST6[0]))


def _forwarded4(packet, parts):
    flags, start, payload = word(packet, 6) & 0xE000, word(packet, 6) & 0x1FFF, b""
    for n, part in enumerate(parts):
        header = part[:header_length(part)]
        if ones_sum(header) or part[8] != packet[8] - 1:
            return "forward with a bad checksum or TTL"
        # TOS, identification, protocol, addresses and, in the first part, options
        kept = (1, 2), (4, 6), (9, 10), (12, 20 if n else len(header))
        more = 0x2000 * (n + 1 < len(parts))
        if (any(part[a:b] != packet[a:b] for a, b in kept) or len(payload) % 8
                or word(part, 6) != flags | more | start + len(payload) // 8):
            return "forward, altered"
        payload += part[len(header):]
    if payload != packet[header_length(packet):]:
        return "forward, altered"
    return "forward" if len(parts) == 1 else "fragment"


def forwarded(received, frames):
    packet, parts = datagram(received), [datagram(frame) for frame in frames]
    if any(frame[:12] != ONWARD_MACS for frame in frames):
        return "forward with wrong MAC addresses"
    if len(packet) < 20 or any(not 20 <= len(part) <= MTU[1] for part in parts):
        return "forward with a bad length"
    if packet[0] >> 4 != 6:
        return _forwarded4(packet, parts)
    expected = packet[:7] + bytes([(packet[7] - 1) % 256]) + packet[8:]
    return "forward" if parts == [expected] else "forward, altered"


def _describe(name, message, has_mtu, sound):
    return (f"{name} {message[0]}/{message[1]}" + f" mtu {word(message, 6)}" * has_mtu
            + ", malformed" * (not sound))


def _icmp4(packet, cause):
    header, message = packet[:header_length(packet)], packet[header_length(packet):]
    sound = not ones_sum(message) and not ones_sum(header) and packet[16:20] == cause[12:16]
    if message[0] == 0:
        sound &= message[4:] == cause[24:]
    elif message[0] != TIMESTAMP_REPLY:
        sound &= len(packet) <= 576 and message[20:36] == cause[12:28]
    return _describe("icmp", message, message[:2] == b"\3\4", sound)


def _icmp6(packet, cause):
    message = packet[40:]
    pseudo_header = packet[8:40] + len(message).to_bytes(4, "big") + b"\0\0\0\x3a"
    sound = not ones_sum(pseudo_header + message) and packet[24:40] == cause[8:24]
    if message[0] < 128:
        sound &= len(packet) <= 1280 and message[16:56] == cause[8:48]
    return _describe("icmp6", message, message[0] == 2, sound)


def answered(received, frame):
    if word(frame, 12) == ARP:
        is_ours = word(frame, 20) == 2 and frame[22:28].hex(":") == ROUTER_MAC[0]
        return "arp reply" if is_ours else "other ARP"
    packet = datagram(frame)
    if word(frame, 12) == IP4 and len(packet) >= 28 and packet[9] == 1:
        return _icmp4(packet, datagram(received))
    if word(frame, 12) == IP6 and len(packet) >= 48 and packet[6] == 58:
        return _icmp6(packet, datagram(received))
    return "sent back"


def outcome(received, sent):
    """`sent` holds the (port, frame) pairs that `received`, arriving on port 0, caused."""
    onward = [frame for port, frame in sent if port == 1]
    results = [answered(received, frame) for port, frame in sent if port == 0]
    return " + ".join(results + ([forwarded(received, onward)] if onward else [])) or "drop"


def _addresses(frame):
    return frame[26:34] if word(frame, 12) == IP4 else frame[22:54]


def decision(received, sent):
    """As outcome(), but it names the source of an ICMP message, and allows one to leave by p1."""
    results = []
    for port, frame in sent:
        if word(frame, 12) != ARP and _addresses(frame) == _addresses(received):
            results.append(forwarded(received, [frame]) if port else "sent back")
            continue
        answer, addresses = answered(received, frame), _addresses(frame)
        if answer.startswith("icmp"):
            answer += f" from {ipaddress.ip_address(addresses[:len(addresses) // 2])}"
        results.append(answer + " by p1" * port)
    return " + ".join(results) or "drop"
