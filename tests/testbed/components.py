"""First-party plugins under other digests, to stand for a third party's."""

from pathlib import Path

TARGET = Path(__file__).parents[2] / "target"


def variant(plugin: str, mark: str) -> bytes:
    """The component that the last build embedded, with a custom section added."""
    built = TARGET.glob(f"*/build/mortise-*/out/{plugin}.wasm")
    component = max(built, key=lambda path: path.stat().st_mtime).read_bytes()
    section = bytes([len(mark)]) + mark.encode()
    return component + bytes([0, len(section)]) + section
