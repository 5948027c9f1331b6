"""A comparison as the JUnit XML that CI servers show."""

from xml.etree import ElementTree

from framescope.base.messages import printable
from framescope.replay.differences import ComparisonReport


def junit_xml(name: str, outcome: ComparisonReport | Exception, seconds: float) -> bytes:
    """Make one test case for each thing compared. A comparison that could not run is one case with an error."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(name))

    def case(subject: str) -> ElementTree.Element:
        return ElementTree.SubElement(suite, "testcase", classname=printable(name), name=subject)

    if isinstance(outcome, Exception):
        ElementTree.SubElement(case("frames"), "error", message=printable(str(outcome)))
    else:
        for subject in outcome.subjects:
            element = case(subject)
            if differences := [difference for difference in outcome.differences if difference.subject == subject]:
                lines = [outcome.explain(difference) for difference in differences]
                failure = ElementTree.SubElement(element, "failure", message=lines[0], type=differences[0].cause)
                failure.text = "\n".join(lines)
    for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        suite.set(key, str(len(list(suite.iter(tag)))))
    suite.set("time", f"{seconds:.3f}")
    root.attrib = dict(suite.attrib)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"
