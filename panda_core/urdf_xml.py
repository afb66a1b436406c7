"""Parses a URDF's XML, for the IK library and for objects alike."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat


def parse_urdf(xml: str | bytes) -> Element:
    """The root element. Raises ValueError, with the line, if the XML is malformed."""
    # Namespaces stay off, as in ROS's parser: Gazebo tags often have undeclared prefixes.
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(xml.lstrip(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(str(error)) from None
    return builder.close()
