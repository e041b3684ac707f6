"""Writing a file so that a reader finds the old one or the new one, and never a part."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path`` if the block ends without an exception.

    A symbolic link is followed, and an old file's permissions are kept.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write to {os.fspath(path)!r}: it is not a regular file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    draft = target.with_name(f".bayesrule-{secrets.token_hex(8)}.tmp")
    try:
        unnamed = _open_unnamed(target.parent)
        with draft.open("xb") if unnamed is None else open(unnamed, "wb") as file:
            location = draft if unnamed is None else _DESCRIPTORS / str(unnamed)
            if target.exists():
                shutil.copymode(target, location)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed is not None:
                # Only with a descriptor does Python call linkat, which follows the link.
                os.link(location, draft, src_dir_fd=unnamed)
        draft.replace(target)
    except BaseException as error:
        draft.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.filename == str(draft):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def _open_unnamed(folder: Path) -> int | None:
    """A file that vanishes if the process is killed, where the system has such files."""
    if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
