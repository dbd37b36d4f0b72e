"""One small kernel is compiled in a process of its own, with a cache that is then spoiled."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cartserve
from cartserve.compiled.cache import sources_of
from tests.support.server import environment

PROGRAM = """
import numpy as np
from cartserve.training.cart.kernels.routing import sum_subtrees
sums = np.array([0.0, 1.0, 2.0])
sum_subtrees(np.array([2, -1, -1], np.int32), sums)
print(sums[0], "loaded" if sum_subtrees.stats.cache_hits else "compiled")
"""
SPOILERS = {
    ".nbi": lambda content: b"",
    ".nbc": lambda content: content[:2000] + bytes(200) + content[2200:],
}


def run(folder):
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.check_output(command, env=environment({"kernel_dir": folder}), text=True)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SPOILERS)
def test_a_damaged_file_is_compiled_again_and_replaced(tmp_path, suffix):
    assert run(tmp_path) == "3.0 compiled\n"
    (file,) = tmp_path.rglob(f"*{suffix}")
    file.write_bytes(SPOILERS[suffix](file.read_bytes()))
    assert [run(tmp_path), run(tmp_path)] == ["3.0 compiled\n", "3.0 loaded\n"]


def test_kernels_run_where_no_cache_can_be_made(tmp_path):
    (tmp_path / "a file").touch()
    assert run(tmp_path / "a file" / "kernels") == "3.0 compiled\n"


def test_the_terminal_is_told_of_a_compilation_but_not_of_a_load(tmp_path):
    command, settings = [sys.executable, "-c", PROGRAM], environment({"kernel_dir": tmp_path})
    first, second = (subprocess.run(command, env=settings, capture_output=True) for _ in range(2))
    assert b"compiling its kernels" in first.stderr
    assert second.stderr == b""


def test_the_cache_is_named_by_the_file_of_each_constant_that_kernels_import():
    for package in Path(cartserve.__file__).parent.rglob("kernels"):
        sources = sources_of(package)
        texts = [path.read_text() for path in sources]
        own = "".join(path.read_text() for path in package.glob("*.py"))
        imports = "".join(
            re.findall(r"^from cartserve\S+ import (\([^)]*\)|.*\n)", own, re.MULTILINE)
        )
        for constant in set(re.findall(r"\b[A-Z][A-Z_]+\b", imports)):
            is_set = re.compile(rf"^(\w+(,| =) )*{constant}(, \w+)*(: \S+)? = ", re.MULTILINE)
            assert any(map(is_set.search, texts)), (package, constant)
        assert any(path.name == "leaves.py" for path in sources) or "MOST_TERMS" not in own


@pytest.mark.skipif(platform.machine() != "x86_64", reason="It hides a feature of such processors")
def test_the_images_kernels_are_used_only_on_a_processor_that_can_run_them():
    def chosen(**variables):
        script = Path(__file__).parents[2] / "scripts/with_kernels.sh"
        command = [script, "sh", "-c", "echo $NUMBA_CPU_NAME $CARTSERVE_KERNEL_DIR"]
        variables |= {"PATH": os.defpath, "CARTSERVE_KERNEL_DIR": "/data/kernels"}
        return subprocess.check_output(command, env=variables, text=True).split()

    assert chosen(GLIBC_TUNABLES="glibc.cpu.hwcaps=-AVX2") == ["/data/kernels"]
    if " avx2 " in Path("/proc/cpuinfo").read_text():
        assert chosen() == ["x86-64-v3", "/opt/cartserve/kernels"]
