"""Builds tiny wheels, and has pip look only at them."""

import os
from zipfile import ZipFile


def write_wheel(folder, name, version="1.0", files=None, requires=(), tag="py3-none-any"):
    """Without `files`, it has one module of its own name, whose VALUE is its version."""
    stem = f"{name.replace('-', '_')}-{version}"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    fields += [f"Requires-Dist: {each}" for each in requires]
    folder.mkdir(parents=True, exist_ok=True)
    with ZipFile(path := folder / f"{stem}-{tag}.whl", "w") as wheel:
        for file, text in (files or {f"{name}.py": f"VALUE = {version}"}).items():
            wheel.writestr(file, text)
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(fields))
        wheel.writestr(f"{stem}.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return path


def use_only(folder, monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
