"""The wheel, built from the source distribution as an installer would, and used outside the checkout."""

import shutil
import sys
import zipfile

import pytest
from manual import python_blocks
from processes import ROOT, output_of, start_python

FOLDERS = {"src/mxsample": "mxsample", **{name: f"mxsample/{name}" for name in ("engine", "ops", "ndarray", "symbol")}}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    ignored = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "*.pyc")
    shutil.copytree(ROOT, source, symlinks=True, dirs_exist_ok=True, ignore=ignored)
    for link in [path for path in (source / "src/mxsample").iterdir() if path.is_symlink()]:
        target = link.readlink()  # Git on Windows checks a link out as a file that holds its target.
        link.unlink()
        link.write_text(target.as_posix())
    output_of(start_python("-m", "build", "--no-isolation", cwd=source))
    (path,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_it_holds_every_source_file_and_nothing_else(wheel):
    expected = {
        f"{installed}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, installed in FOLDERS.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and not path.is_symlink() and path.suffix != ".pyc" and not path.name.startswith(".")
    }
    assert "mxsample/py.typed" in expected
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_it_runs_the_readme_and_writes_nothing_into_the_install(wheel, tmp_path):
    install = tmp_path / "install"
    wheel.extractall(install)
    files = set(install.rglob("*"))
    example = "\n".join(code for _, code in python_blocks(ROOT / "README.md"))
    assert "mxsample" in example
    # Without `site`, the checkout's editable install is not found, but the dependencies still are.
    dependencies = [folder for folder in sys.path if folder.endswith("-packages")]
    source = (
        f"import sys; sys.path[:0] = {[str(install), *dependencies]}\n"
        f"{example}\nimport mxsample; print(mxsample.__file__)"
    )
    output = output_of(start_python("-S", "-B", "-c", source, cwd=tmp_path))
    assert output.splitlines()[-1] == str(install / "mxsample" / "__init__.py")
    assert set(install.rglob("*")) == files
