"""The release number, stored in every result."""

VERSION = "0.2.0"
