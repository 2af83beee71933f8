import platform
import subprocess
import sys

import pytest

PROGRAM = """
import resource
from pathlib import Path
from unmingle.base.allocator import reusing_memory

def pages():
    return int(Path("/proc/self/statm").read_text().split()[1])

before = pages()
with reusing_memory():
    len(b"x" * 2**26)
    kept = pages()
print(*((each - before) * resource.getpagesize() >> 20 for each in (kept, pages())))
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc is told.")
def test_freed_memory_is_kept_until_the_end():
    printed = subprocess.run([sys.executable, "-c", PROGRAM], check=True, capture_output=True)
    kept, left = map(int, printed.stdout.split())
    assert kept > 60
    assert left < 4
