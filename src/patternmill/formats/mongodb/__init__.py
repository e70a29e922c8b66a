"""MongoDB collections, as sources and as targets."""

from patternmill.formats.mongodb.source import MongoSource, open_source
from patternmill.formats.mongodb.target import check_target, write_parts

__all__ = ["MongoSource", "check_target", "open_source", "write_parts"]
