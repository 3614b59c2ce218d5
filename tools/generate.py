"""Write the stubs and docs/operators.md from the registry. With --check, only list those that are out of date."""

import argparse
import sys
from pathlib import Path

from tools.reference import reference
from tools.stubs import stubs

ROOT = Path(__file__).parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    files = {ROOT / name: text for name, text in (stubs() | {"docs/operators.md": reference()}).items()}
    stale = [path for path, text in files.items() if not path.exists() or path.read_text("utf-8") != text]
    if check and stale:
        sys.exit(f"out of date: {', '.join(str(path.relative_to(ROOT)) for path in stale)}. Run `make generate`.")
    for path in stale:
        path.write_text(files[path], "utf-8")
        print(f"wrote {path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
