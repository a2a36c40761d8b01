"""Imports a user's module from beside a scenario, and says where in it a fault arose."""

import importlib
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from ..core.errors import InputError, TwinyardError

_last_folder: Path | None = None  # Only one stands in `sys.path`: two may hold modules of one name.
_imported_before: set[str] = set()


def find_module(name: str, folders: Iterable[Path]) -> Path | None:
    """The file or package folder of the module's first part, in the first folder that has it."""
    top = name.partition(".")[0]
    for folder in folders:
        for path in (folder / f"{top}.py", folder / top):
            if path.is_file() if path.suffix else path.is_dir():
                return path.resolve() if path.resolve().name == path.name else path.absolute()
    return None


def import_afresh(name: str, found: Path | None) -> ModuleType:
    """As its files are now, or as installed if `found` is None. Its neighbours import by name."""
    if found is not None:
        _enter(found.parent)
        taken = sys.modules.get(found.stem)
        if taken is not None and found not in _places_of(taken):
            raise InputError(f"{found}: a module called {found.stem} is in use already; rename it")
    # Cached bytecode would hide an edit made within the same second, and litter the user's folder.
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with blamed_on(found):
            return importlib.import_module(name)
    finally:
        sys.dont_write_bytecode = writes


def files_beside(found: Path) -> list[Path]:
    """The source of every module imported so far from the same folder."""
    files = (getattr(module, "__file__", None) for module in _modules_in(found.parent).values())
    return sorted(Path(file) for file in files if file)


@contextmanager
def blamed_on(found: Path | None) -> Iterator[None]:
    """Turns an exception into one line that names the deepest place in the user's own code."""
    try:
        yield
    except TwinyardError:
        raise
    except SyntaxError as error:
        raise InputError(f"{error.filename}:{error.lineno}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        own = set(map(str, files_beside(found))) | {str(found)} if found else set()
        frames = traceback.extract_tb(error.__traceback__)
        places = [f"{each.filename}:{each.lineno}: " for each in frames if each.filename in own]
        raise InputError(f"{''.join(places[-1:])}{type(error).__name__}: {error}") from error


def _enter(folder: Path) -> None:
    global _last_folder, _imported_before
    if _last_folder is not None:
        for name in _modules_in(_last_folder).keys() - _imported_before:
            del sys.modules[name]
        if str(_last_folder) in sys.path:
            sys.path.remove(str(_last_folder))
    _last_folder, _imported_before = folder, set(sys.modules)
    sys.path.insert(0, str(folder))
    PathFinder.invalidate_caches()


def _modules_in(folder: Path) -> dict[str, ModuleType]:
    """Those found through this folder, and not through a virtual environment inside it."""
    tops = {
        name
        for name, module in list(sys.modules.items())
        if "." not in name and name not in ("twinyard", "__main__")
        if {folder / name, folder / f"{name}.py"} & set(_places_of(module))
    }
    return {name: each for name, each in sys.modules.items() if name.partition(".")[0] in tops}


def _places_of(module: ModuleType) -> list[Path]:
    places = [*getattr(module, "__path__", ()), getattr(module, "__file__", None)]
    return [Path(each).parent.resolve() / Path(each).name for each in places if each]
