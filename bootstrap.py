"""Sets garbench up from this checkout, with nothing but Python, and runs it or its tests.

python3 bootstrap.py run [FLAGS]    any garbench command, installed in .venv
python3 bootstrap.py test [ARGS]    tox, installed in .venv-tox
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def environment(name: str, *requirements: str) -> Path:
    """The environment's Python. It is installed anew whenever pyproject.toml changes."""
    folder = ROOT / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, wanted = folder / "installed-for", (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        print(f"Installing into {folder}. The first time takes a few minutes.", file=sys.stderr)
        venv.create(folder, with_pip=True)
        command = [python, "-m", "pip", "install", "--quiet", *requirements]
        if subprocess.call(command, stdout=sys.stderr):
            sys.exit("The installation failed. pip's message is above.")
        stamp.write_bytes(wanted)
    return python


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script runs before pip can check)
        sys.exit("garbench needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        tox = [environment(".venv-tox", "tox"), "-m", "tox", *arguments[1:]]
        return subprocess.call(tox, cwd=ROOT)
    python = environment(".venv", "--editable", str(ROOT))
    return subprocess.call([python, "-m", "garbench", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
