"""Results as JUnit XML, which CI services display."""

import re
from pathlib import Path
from xml.etree import ElementTree

from ...core.errors import InputError
from ...core.whole_file import write_whole
from .suite import SuiteResult, report

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "error": "error"}


def check_junit_path(path: Path) -> None:
    """Before the runs: `--junit a.yaml b.yaml` is an easy slip, and would cost a scenario."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is a folder or a device, and is not replaced")
        if path.exists():
            with path.open("rb") as file:
                start = file.read(1000)
            if start and b"<testsuite" not in start:
                raise InputError(f"{path}: is not a JUnit report, so it is not overwritten")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def write_junit(path: Path, suite: SuiteResult) -> None:
    check_junit_path(path)
    statuses = [result.status for result in suite.results]
    root = ElementTree.Element("testsuites")
    cases = ElementTree.SubElement(
        root,
        "testsuite",
        name="twinyard regress",
        tests=str(len(statuses)),
        failures=str(statuses.count("failed")),
        errors=str(statuses.count("error")),
        skipped="0",
        time=f"{sum(result.wall_time_s for result in suite.results):.3f}",
    )
    for result in suite.results:
        attributes = {"name": result.scenario, "time": f"{result.wall_time_s:.3f}"}
        case = ElementTree.SubElement(cases, "testcase", attributes, classname="twinyard.regress")
        if tag := _TAGS.get(result.status):
            ElementTree.SubElement(case, tag, message=result.problems[0]).text = report(result)
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    write_whole(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n')
