"""The size of a default install on the disk, beside that of a peer which only trains."""

import subprocess
import sys

from benchmarks.common import HERE, heading, row

UV = HERE.parent / ".tools/bin/uv"


def installed_megabytes(folder, package):
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder, package]
    subprocess.run(install, check=True)
    return int(subprocess.check_output(["du", "-sm", folder]).split()[0])


def run(folder):
    ours = installed_megabytes(folder / "ours", HERE.parent)
    theirs = installed_megabytes(folder / "theirs", "ydf==0.17.0")
    heading("cartserve", "YDF", "Ratio")
    row(f"{ours} MB", f"{theirs} MB", f"{ours / theirs:.1f}")
