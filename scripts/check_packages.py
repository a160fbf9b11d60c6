"""Builds the sdist and the wheel, installs strew into clean environments, and runs it there.

CMAKE_ARGS in the environment reaches each build.
"""

import argparse
import email
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# What any Linux machine with GCC's run-time libraries has. PyTorch's OpenMP is libgomp.so.1 too, so
# a process loads only one of the two.
SYSTEM_LIBRARIES = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|gomp)|ld-linux.*)\.so\.\d+")
PACKAGING_TOOLS = {"pip", "setuptools"}


def output_of(*command: str | Path, cwd: Path = ROOT) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    require(done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {complaint}")


def build(python: str, folder: Path) -> tuple[Path, Path]:
    """The sdist, and a wheel that is built from it."""
    print(f"Building the sdist, and the wheel from it, with {python}", flush=True)
    tools = folder / "tools" / "bin" / "python"
    output_of(python, "-m", "venv", folder / "tools")
    output_of(tools, "-m", "pip", "install", "build")
    output_of(tools, "-m", "build", "--outdir", folder / "dist", ROOT, cwd=folder)
    (sdist,), (wheel,) = folder.glob("dist/*.tar.gz"), folder.glob("dist/*.whl")
    return sdist, wheel


def check_wheel(wheel: Path, python: str, folder: Path) -> None:
    print(f"Checking {wheel.name}, {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    sources = output_of("git", "ls-files", "strew", cwd=ROOT / "python").splitlines()
    missing = [name for name in sources if not (folder / name).exists()]
    require(not missing, f"the wheel lacks {missing}")

    (metadata,) = folder.glob("*.dist-info/METADATA")
    needs = email.message_from_bytes(metadata.read_bytes()).get_all("Requires-Dist", [])
    require([re.split(r"\W", need)[0] for need in needs] == ["numpy"], f"the wheel needs {needs}")

    stable = output_of(python, "-c", "import sys; print(sys.version_info >= (3, 12))") == "True"
    require(("-cp312-abi3-" in wheel.name) == stable, "the wheel has the wrong tag")
    require(list(folder.glob("strew/_core.abi3.so" if stable else "strew/_core.*.so")), "no module")
    for binary in folder.rglob("*.so*"):
        require(not binary.name.startswith("lib"), f"the wheel carries {binary.name}")
        dynamic = output_of("readelf", "--dynamic", binary)
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
            require(SYSTEM_LIBRARIES.fullmatch(name), f"{binary.name} needs {name}")
        require(not re.search(r"\((RUN|R)PATH\)", dynamic), f"{binary.name} names a build folder")


def check_install(source: str | Path, python: str, folder: Path) -> None:
    print(f"Installing {source} with {python}, and running the README's first example", flush=True)
    installed = folder / "bin" / "python"
    output_of(python, "-m", "venv", "--clear", folder)
    # Else pip would keep the wheel that it builds, and the next check would build nothing.
    cache = [] if str(source).endswith(".whl") else ["--no-cache-dir"]
    output_of(installed, "-m", "pip", "install", *cache, source, cwd=folder)
    packages = set(
        re.findall(r"^[\w-]+", output_of(installed, "-m", "pip", "list", "--format=freeze"), re.M)
    )
    require(packages - PACKAGING_TOOLS == {"numpy", "strew"}, f"pip installed {packages}")

    example = re.findall(r"^```pycon\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)[0]
    (folder / "example.txt").write_text(example)
    output_of(installed, "-I", "-m", "doctest", "example.txt", cwd=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="install only the wheel")
    parser.add_argument(
        "pythons",
        nargs="*",
        default=[sys.executable],
        help="the first builds; the others install its wheel too, so all must be 3.12 or later",
    )
    args = parser.parse_args()
    builder = args.pythons[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sdist, wheel = build(builder, folder)
        check_wheel(wheel, builder, folder / "wheel")
        for python in args.pythons:
            check_install(wheel, python, folder / "clean")
        if not args.quick:
            check_install(sdist, builder, folder / "clean")
            commit = output_of("git", "rev-parse", "HEAD")
            check_install(f"git+{ROOT.as_uri()}@{commit}", builder, folder / "clean")
        shutil.copytree(folder / "dist", ROOT / "dist", dirs_exist_ok=True)
    print(f"Passed. dist/ has {sdist.name} and {wheel.name}")


if __name__ == "__main__":
    main()
