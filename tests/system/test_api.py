"""What a program that is built on the library can rely on."""

import json
import os
import re

import pytest

from harness import BUILD, ROOT, program, run

HEADERS = sorted(path.name for path in (ROOT / "include/weft").glob("*.h"))


def symbols(*arguments):
    listing = run(["nm", "--defined-only", "--format=just-symbols", *arguments]).stdout
    return {name for name in listing.split() if not name.startswith("__")}  # a sanitizer's


@pytest.fixture(scope="module")
def flags():
    dpdk = run("pkg-config --cflags libdpdk").stdout.replace("-I/", "-isystem/")
    return [f"-I{ROOT}/include", *dpdk.split()]


@pytest.mark.once
@pytest.mark.parametrize("compiler", ["gcc -x c -std=gnu11", "clang -x c -std=gnu17",
                                      "g++ -x c++ -std=c++11", "clang++ -x c++ -std=c++20"])
def test_each_header_compiles_alone(compiler, flags, tmp_path):
    for header in HEADERS:
        (tmp_path / f"{header}.c").write_text(f"#include <weft/{header}>\nint not_empty;\n")
    run([*compiler.split(), "-fsyntax-only", "-Wall", "-Wextra", "-Wshadow", "-pedantic",
         "-Werror", *flags, *tmp_path.iterdir()])


def test_weft_h_includes_the_others():
    included = re.findall(r"#include <weft/(.*)>", (ROOT / "include/weft/weft.h").read_text())
    assert set(HEADERS) - set(included) == {"weft.h", "common.h", "bpf_program.h"}


def test_the_library_exports_what_the_headers_declare(flags, tmp_path):
    """By way of C++, in which a declaration that lacks C linkage comes out under another name."""
    run(["gcc", "-fsyntax-only", "-aux-info", tmp_path / "declared", *flags, "-x", "c", "-"],
        input="#include <weft/weft.h>\n")
    declared = re.findall(r"/include/weft/.* extern .*?\b(weft_\w+) \(",
                          (tmp_path / "declared").read_text())
    run(["g++", "-c", "-o", tmp_path / "user.o", *flags, "-x", "c++", "-"],
        input="#include <weft/weft.h>\nvoid *all[] = {"
        + "".join(f"(void *){name}, " for name in declared) + "};")
    needed = run(["nm", "--undefined-only", "--format=just-symbols", tmp_path / "user.o"]).stdout
    assert set(needed.split()) == symbols("--dynamic", program("./libweft.so"))


def test_the_static_library_keeps_to_its_prefix():
    names = symbols("--extern-only", program("./libweft.a"))
    assert "weft_create" in names
    assert {name for name in names if not name.startswith("weft_")} == set()


def test_the_abi_is_as_recorded():
    run([ROOT / "usertools/update-abi.py", "--check"], env={"WEFT_BUILD": BUILD})


def test_build_sh_builds_all_that_is_installed():
    script = (ROOT / "usertools/build.sh").read_text().replace("\\\n", "")
    asked = re.search(r'ninja -C "\$build" (.*)', script)[1]
    commands = run(["ninja", "-C", BUILD, "-t", "commands", *asked.split()]).stdout
    installed = [os.path.relpath(name, BUILD)
                 for target in json.loads(run(["meson", "introspect", "--targets", BUILD]).stdout)
                 if target["installed"] for name in target["filename"]]
    assert "libweft.a" in installed
    assert [name for name in installed if f" {name} " not in commands] == []
