"""The toolkit's jars for `--official`: in a fixed locale, under a time-out, and never left behind."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Timer

from paracap.errors import ParacapError

# METEOR reads numbers by the locale's rules, and older JVMs take their encoding from it.
FIXED_LOCALE = ("-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8")


@contextmanager
def jvm(arguments: Sequence[str], timeout: float) -> Iterator[subprocess.Popen[bytes]]:
    """A Java program behind pipes. A broken pipe or a ValueError in the block counts as its failure."""
    with tempfile.TemporaryFile() as errors:  # a pipe that nobody reads would fill up and stall the program
        try:
            process = subprocess.Popen(
                ["java", *FIXED_LOCALE, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except OSError as error:
            raise ParacapError(
                f"--official needs Java, and no `java` on the PATH runs ({error.strerror}); "
                "install one, as by `apt install default-jre-headless`, or drop --official"
            ) from error
        timer = Timer(timeout, process.kill)
        timer.start()
        try:
            yield process
        except (OSError, ValueError) as error:
            cause = f"no answer in {timeout:g} s" if timer.finished.wait(0.5) else str(error)
            errors.seek(0)
            stderr = " ".join(errors.read().decode(errors="replace").split())[:500]
            raise ParacapError(f"--official failed: {cause}. Java said: {stderr or 'nothing'}") from None
        finally:
            timer.cancel()
            with suppress(OSError), process:  # closes the pipes, and waits
                process.kill()
