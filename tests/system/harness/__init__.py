"""What system tests are built from. doc/testing.md has an example."""

from .lab import Lab
from .link import LINKS, Link
from .namespace import Namespace, ip, isolate, sysctl
from .process import BUILD, DEADLINE, ROOT, Process, program, run, wait_for
from .router import CommandFailed, Router, eal_options
from .tap import Tap

__all__ = ["BUILD", "DEADLINE", "LINKS", "ROOT", "CommandFailed", "Lab", "Link", "Namespace",
           "Process", "Router", "Tap", "eal_options", "ip", "isolate", "program", "run", "sysctl",
           "wait_for"]
