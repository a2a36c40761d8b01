"""Pattern files: a line for each layer from the bottom up, with R, G or B for each brick."""

import re
import unicodedata
from pathlib import Path

from ...core.errors import InputError
from .brick import COLORS, Color
from .pattern import Pattern

MOST_BYTES, MOST_LAYERS, MOST_BRICKS = 100_000, 20, 1000

_NAMES: dict[str, Color] = {color: color for color in COLORS}
_LETTERS: dict[str, Color] = {color[0]: color for color in COLORS}
_WORD = re.compile(r"""[^\s,;|"'‘’“”\[\]()\-–—\u200b\ufeff]+""")  # noqa: RUF001
_LABEL = re.compile(r"[\s|]*(?:(?:layer|row|course|l) ?)?(\d{1,3}) ?[:.)=,;|\t ]", re.I)
_CELLS = re.compile(r"[,;\t]")
_LEGEND = re.compile(r"\b(r\s*[=:]\s*red|g\s*[=:]\s*green|b\s*[=:]\s*blue)\b", re.I)
_TOP_DOWN = re.compile(r"top[\s-]+(down|first|to[\s-]+bottom|layer first)|from (the )?top", re.I)


def read_pattern(path: Path) -> Pattern:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise InputError(f"{path}: a pattern file may have at most {MOST_BYTES:,} bytes")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    return parse_pattern(text, str(path))


def parse_pattern(text: str, source: str = "the pattern") -> Pattern:
    """A line of other words above the layers is a title. A slash also ends a layer."""
    layers: list[tuple[Color, ...]] = []
    for number, whole in enumerate(unicodedata.normalize("NFKC", text).splitlines(), start=1):
        where = f"{source}, line {number}"
        if _TOP_DOWN.search(whole):
            raise InputError(f"{where}: layers are listed from the bottom up, not from the top")
        line = re.split("#|//", whole)[0]
        if _LEGEND.search(line) or (not layers and _is_title(line)):
            continue
        parts = [part for part in line.split("/") if _WORD.search(part)]
        if len(parts) > 1 and re.search(r"(^|/) ?\w ?/\w(/|$)", line.strip()):
            raise InputError(
                f"{where}: a slash ends a layer; put spaces between bricks, and round it"
            )
        for part in parts:
            layers.append(_layer(part, len(layers) + 1, where))
            if len(layers) > MOST_LAYERS or sum(map(len, layers)) > MOST_BRICKS:
                raise InputError(f"{where}: at most {MOST_LAYERS} layers and {MOST_BRICKS} bricks")
    if not layers:
        raise InputError(f"{source}: no bricks; write a line such as `R G B R` for each layer")
    return Pattern(tuple(layers))


def _colors(word: str) -> list[Color]:
    """Of a colour's name, or of a run of letters. Nothing for any other word."""
    word = word.lower().rstrip(".")
    if word in _NAMES:
        return [_NAMES[word]]
    return [_LETTERS[letter] for letter in word] if set(word) <= _LETTERS.keys() else []


def _is_title(line: str) -> bool:
    """Unless it could be a mistyped layer, which must not be skipped in silence."""
    words = _WORD.findall(line.lower().replace("/", " "))
    bricks = [word for word in words if _colors(word) or word == "orange"]
    if len(bricks) == 1 and words[0] in ("wall", "pattern") and not re.search("[:=]", line):
        return True  # As in "Wall B".
    letters = [letter for word in words for letter in word if letter.isalpha()]
    lettered = 0 < len(letters) == sum(len(word) == 1 and word.isalpha() for word in words)
    return not (
        bricks or lettered or sum(letter in "rgbo" for letter in letters) > 0.6 * len(letters)
    )


def _has_gap(line: str) -> bool:
    """An empty cell before a brick, or a dash among bricks that spaces otherwise part."""
    cells = _CELLS.split(line.strip("\t ").rstrip(",;\t "))
    if not all(_WORD.search(cell) for cell in cells):
        return True
    parts = re.split(r"[-–—]", line.lstrip("- "))
    return len(parts) > 1 and any(len(_WORD.findall(part)) > 1 for part in parts)


def _layer(line: str, layer: int, where: str) -> tuple[Color, ...]:
    if label := _LABEL.match(line):
        if int(label[1]) != layer:
            raise InputError(
                f"{where}: this is layer {layer}, not {int(label[1])}; "
                "list the layers from the bottom up, counting from 1"
            )
        line = line[label.end() :]
    colors: list[Color] = []
    for word in _WORD.findall(line):
        if word.lower() in ("o", "orange"):
            raise InputError(f"{where}: bricks are missing: there are no orange ones")
        if not (own := _colors(word)):
            raise InputError(
                f"{where}: {word[:20]!r} is no brick; write R, G or B, and start a remark with #"
            )
        colors += own
    if not colors:
        raise InputError(f"{where}: layer {layer} has no bricks")
    if _has_gap(line):
        raise InputError(f"{where}: an empty place in a layer; bricks lie end to end, with no gaps")
    return tuple(colors)
