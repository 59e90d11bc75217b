"""Writes a bundle as a competition.yaml with its pages and tasks, and lists what it left out."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from competition.base.email_addresses import mailable_email
from competition.base.markdown_links import file_name, image_paths
from competition.organizing.codalab.pages import read_page
from competition.organizing.codalab.paths import in_bundle
from competition.organizing.codalab.settings import Bundle, Phase, TaskFiles
from competition.organizing.codalab.tasks import copy_tasks
from competition.organizing.images import media_type_of, read_image
from competition.specs.competition import QUOTAS
from tasks_data.base.errors import InputError, listing
from tasks_data.base.temporary import temporary_folder
from tasks_data.readers.archives import is_clutter, open_folder
from tasks_data.readers.documents import read_yaml

FILE = "competition.yaml"
_PUBLIC = "public"
_IMAGES = "images"
_NOTHING_TO_CARRY = {"version", "name"}
_ADVICE = {
    "execution_time_limit": "It is for a whole submission, and time_limit_seconds for one model.",
    **dict.fromkeys(
        ("auto_migration", "auto_migrate_to_this_phase"),
        "Organizers carry entries forward on the site, once the phase before has closed.",
    ),
}


class Imported(NamedTuple):
    """`document` is the content of the file that was written."""

    document: dict[str, Any]
    left_out: list[str]


def import_bundle(path: Path, out: Path) -> Imported:
    """`path` is a zip or a folder. `out` must be new or empty, and stays so if this fails."""
    if out.exists() and (not out.is_dir() or any(not is_clutter(p.name) for p in out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Name a new one.")
    with open_folder(path.parent if path.name == FILE else path) as folder:
        root = _find_root(folder, path)
        try:
            bundle = read_yaml(root / FILE, Bundle, unique_keys=False)
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(path))) from error
        out.mkdir(parents=True, exist_ok=True)
        with temporary_folder(out) as draft:
            imported = _Conversion(bundle, root, draft).write()
            for written in list(draft.iterdir()):
                written.rename(out / written.name)
    return imported


def _find_root(folder: Path, path: Path) -> Path:
    """The folder of the competition.yaml, which a zip of a folder has one level down."""
    found = list(folder.glob(FILE)) or sorted(folder.glob(f"*/{FILE}"))
    if len(found) != 1:
        names = listing(each.relative_to(folder) for each in found)
        raise InputError(
            f"{path} has several bundles: {names}." if found else f"{path} has no {FILE}."
        )
    return found[0].parent


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        """One phase closes when the next opens, and each time is to be edited on its own."""
        return True


class _Conversion:
    def __init__(self, bundle: Bundle, root: Path, out: Path) -> None:
        self._bundle, self._root, self._out = bundle, root, out
        self._left_out: list[str] = []

    def write(self) -> Imported:
        bundle = self._bundle
        is_open = bundle.registration_auto_approve or not bundle.has_registration
        self._note_other_keys("Settings", bundle.other_keys)
        document = {
            "slug": _slug(bundle.title) or "competition",
            "title": bundle.title,
            "draft": True,
            "registration": "open" if is_open else "approval",
            **({} if bundle.allow_teams else {"max_team_size": 1}),
            **self._contacts(),
            **self._texts(),
            "public_tasks": self._public_tasks(),
            "phases": [self._phase(*each) for each in enumerate(bundle.phases_in_order(), 1)],
        }
        text = yaml.dump(
            document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, encoding="utf-8"
        )
        (self._out / FILE).write_bytes(text)
        return Imported(document, self._left_out)

    def _contacts(self) -> dict[str, str]:
        if self._bundle.contact_email:
            with self._noting_errors("Settings: contact_email"):
                return {"contact_email": mailable_email(self._bundle.contact_email)}
        return {}

    def _texts(self) -> dict[str, Any]:
        """The rules and the pages. CodaLab's overview comes first, wherever its key stands."""
        html = dict(sorted(self._bundle.html.items(), key=lambda page: page[0] != "overview"))
        terms = html.pop("terms", self._bundle.terms)
        files = [(key.replace("_", " ").capitalize(), file) for key, file in html.items()]
        files += [(page.title, page.file) for page in self._bundle.pages]
        pages: dict[str, str] = {}
        for number, (title, file) in enumerate(files, 1):
            target = f"pages/{number}-{_slug(title) or 'page'}.md"
            if title in pages:
                self._left_out.append(f"The page {title}: {file} has the title of an earlier page.")
            elif self._write_page(f"The page {title}", file, target):
                pages[title] = target
        has_rules = terms and self._write_page("The terms", terms, "rules.md")
        images = [f"{_IMAGES}/{path.name}" for path in sorted(self._out.glob(f"{_IMAGES}/*"))]
        texts = {"rules": has_rules and "rules.md", "pages": pages, "images": images}
        return {key: value for key, value in texts.items() if value or key == "pages"}

    def _write_page(self, what: str, file: str, target: str) -> bool:
        with self._noting_errors(what):
            markdown, losses = read_page(self._root, file)
            (self._out / target).parent.mkdir(exist_ok=True)
            (self._out / target).write_text(markdown, "utf-8")
            self._note(where := f"In {what[0].lower()}{what[1:]}", losses)
            for name in image_paths(markdown):
                with self._noting_errors(where):
                    self._copy_image(posixpath.join(posixpath.dirname(file), name))
        return (self._out / target).exists()

    def _copy_image(self, name: str) -> None:
        content = read_image(in_bundle(self._root, name))
        media_type_of(name, content)
        target = self._out / _IMAGES / file_name(name)
        if target.exists() and target.read_bytes() != content:
            raise InputError(f"{name} has the name of another image.")
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(content)

    def _public_tasks(self) -> list[str]:
        hidden = [each.input_data for each in (*self._bundle.phases, *self._bundle.tasks)]
        hidden_paths = {(self._root / name).absolute() for name in hidden if name}
        for name in dict.fromkeys(p.public_data for p in self._bundle.phases if p.public_data):
            with self._noting_errors("Public data"):
                if (self._root / name).absolute() in hidden_paths:
                    raise InputError(f"{name} is also a phase's input, and cannot be both here.")
                losses = copy_tasks(self._root, name, None, self._out / _PUBLIC, scored=False)
                self._note("Public data", losses)
        return [_PUBLIC] if (self._out / _PUBLIC).exists() else []

    def _phase(self, number: int, phase: Phase) -> dict[str, Any]:
        slug, what = f"phase-{number}", f"Phase {number}"
        settings: dict[str, Any] = {"slug": slug, "title": phase.title, "opens": phase.start}
        if (end := self._bundle.end_of(phase)) and end > phase.start:
            settings["closes"] = end
        elif end:
            self._left_out.append(f"{what}: Its end, {end:%Y-%m-%d}, is not after its start.")
        quotas = {key: getattr(phase, key) for key in QUOTAS}
        settings |= {key: limit for key, limit in quotas.items() if limit}
        if 0 in quotas.values():
            settings["takes_uploads"] = False
        if phase.hides_scores or any(board.hidden for board in self._bundle.leaderboards):
            settings["results"] = "sealed"
        keys = list(phase.other_keys)
        for files in self._data_of(phase, what):
            keys += files.other_keys
            with self._noting_errors(what):
                if not files.input_data:
                    raise InputError("Its data, as the bundle names no input_data.")
                inputs, answers = files.input_data, files.reference_data
                self._note(
                    what, copy_tasks(self._root, inputs, answers, self._out / slug, scored=True)
                )
        self._note_other_keys(what, keys)
        return settings | {"tasks": [slug] if (self._out / slug).exists() else []}

    def _data_of(self, phase: Phase, what: str) -> list[TaskFiles]:
        by_index = {task.index: task for task in self._bundle.tasks}
        self._note(what, (f"There is no task {i}." for i in phase.tasks if i not in by_index))
        return [by_index[i] for i in phase.tasks if i in by_index] if phase.tasks else [phase]

    def _note_other_keys(self, what: str, keys: Iterable[str]) -> None:
        others = sorted(set(keys) - _NOTHING_TO_CARRY)
        if plain := [key for key in others if key not in _ADVICE]:
            self._left_out.append(f"{what}: {', '.join(plain)}.")
        self._note(what, (f"{key}. {_ADVICE[key]}" for key in others if key in _ADVICE))

    def _note(self, what: str, sentences: Iterable[str]) -> None:
        self._left_out += (f"{what}: {sentence}" for sentence in sentences)

    @contextmanager
    def _noting_errors(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._left_out.append(f"{what}: {str(error).replace(f'{self._root}/', '')}")


def _slug(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))[:50].rstrip("-")
