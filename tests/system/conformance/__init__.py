"""
RFC 1812, 8200 and 4443 behaviour of a two-port router, over any transport.

Configure the ports p0 and p1 with ROUTER_MAC and MTU, then ADDRESSING and `icmp rate 100000`.
Give a Tester a transport to them, and call check_case() for CASES and check_shuffle() for SEEDS.
"""

from .cases import CASES
from .plan import ADDRESSING, MTU, ROUTER_MAC
from .tester import SEEDS, Tester

__all__ = ["ADDRESSING", "CASES", "MTU", "ROUTER_MAC", "SEEDS", "Tester"]
