"""`config save` replaces a file whole, or not at all."""

import contextlib

import pytest

from harness import CommandFailed, run

pytestmark = pytest.mark.sanitized

CONFIG = "port add p0 net_null0,no-rx=1\naddress add 198.18.0.1/24 dev p0\n"


def routes(count):
    return "".join(f"route add blackhole 198.19.{n // 256}.{n % 256}/32\n" for n in range(count))


@pytest.fixture
def folder(lab):
    (lab.folder / "etc").mkdir()
    return lab.folder / "etc"


def test_the_file_is_what_config_show_prints(lab, folder):
    router = lab.router(CONFIG + routes(5000))
    assert router.weftctl("--json", "config", "save", "a b", cwd=folder).returncode == 0
    assert (folder / "a b").read_text() == router.ctl("config show")
    assert [path.name for path in folder.iterdir()] == ["a b"]


def test_the_file_keeps_its_mode_and_its_link(lab, folder):
    router, real, link = lab.router(CONFIG), folder / "real", folder / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to("real")
    with real.open() as reader:
        router.ctl(f"config save {link}")
        assert reader.read() == "old"
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert real.read_text() == router.ctl("config show")


def test_the_longest_name_can_be_saved(lab, folder):
    router, path = lab.router(), folder / ("x" * 255)
    router.ctl(f"config save {path}")
    assert path.read_text() == router.ctl("config show")


def test_a_failure_leaves_the_old_file(lab, folder):
    with contextlib.ExitStack() as stack:
        run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", folder])
        stack.callback(run, ["umount", "-l", folder])
        (folder / "full").write_text("old")
        (folder / "dangling").symlink_to("nothing")
        router = lab.router(CONFIG)
        for name, message in [("full", "No space left"), ("no/file", "No such file"),
                              (".", "not a regular file"), ("dangling", "not a regular file")]:
            with pytest.raises(CommandFailed, match=message):
                router.ctl(f"config save {folder}/{name}")
        assert sorted(path.name for path in folder.iterdir()) == ["dangling", "full"]
        assert (folder / "full").read_text() == "old"
