"""The gates as JUnit XML, one test case each."""

from collections.abc import Sequence
from xml.etree import ElementTree

from scoretally.outputs.terminal import one_line
from scoretally.outputs.verdicts import Verdict, is_allowed, place_of


def document(name: str, verdicts: Sequence[Verdict]) -> str:
    """A case's name has no period in it, so that CI can follow the gate from run to run."""
    counts = {
        "tests": len(verdicts),
        "failures": sum(not verdict.row.passed for verdict in verdicts),
        "errors": 0,
        "skipped": sum(is_allowed(verdict.row) for verdict in verdicts),
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", {"name": one_line(name)} | {k: str(n) for k, n in counts.items()})
    for verdict in verdicts:
        row = verdict.row
        case = ElementTree.SubElement(suite, "testcase", classname=one_line(row.model), name=one_line(row.gate))
        message = one_line(f"{place_of(row)}: {row.reason}")
        text = "\n".join([one_line(row.title), message, *map(one_line, verdict.details)])
        if not row.passed:
            ElementTree.SubElement(case, "failure", type=row.verdict, message=message).text = text
        elif is_allowed(row):
            ElementTree.SubElement(case, "skipped", message=message)
        else:
            ElementTree.SubElement(case, "system-out").text = text
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
