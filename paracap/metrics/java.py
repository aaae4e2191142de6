"""Running pycocoevalcap's jars: in a fixed locale, under a time-out, and never left behind."""

import subprocess
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import resources
from typing import IO, TypeVar

from paracap.errors import ParacapError

# METEOR reads numbers by the locale's rules, and older JVMs take their encoding from it.
FIXED_LOCALE = ("-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8")
INSTALL_JAVA = "Install a Java runtime, such as `apt install default-jre-headless`."
TIMEOUT_SECONDS = 300.0

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class JavaError(ParacapError):
    """Java is missing, or a JVM failed."""


def toolkit_jar(name: str) -> str:
    """Return the path of a jar inside the installed pycocoevalcap."""
    return str(resources.files("pycocoevalcap").joinpath(name))


class Jvm:
    """A Java program behind pipes. It ends on `close`, when it fails, or with Python.

    If Python is killed outright, the program ends on finding its input closed.
    """

    def __init__(self, name: str, arguments: Sequence[str]) -> None:
        self.name = name
        # A pipe that nobody reads would fill up and stall the program.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self.process = subprocess.Popen(
                ["java", *FIXED_LOCALE, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
            )
        except OSError as error:
            self._errors.close()
            cause = f"no `java` on the PATH runs ({error.strerror})"
            raise JavaError(f"{name} needs Java, and {cause}. {INSTALL_JAVA}") from error
        self.close = weakref.finalize(self, _end, self.process, self._errors)

    def run_to_end(self, text: str) -> str:
        """Give the program all its input, and return all its output."""
        (output,) = self.converse(self._communicate, [text])
        self.close()
        return output

    def _communicate(self, text: str) -> str:
        output = self.process.communicate(text.encode(errors="replace"))[0].decode(errors="replace")
        if self.process.returncode != 0:
            raise ValueError(f"it ended with status {self.process.returncode} {output[-300:]}")
        return output

    def ask(self, line: str) -> str:
        """Send one line and return the next. Call this within `converse`, which bounds the wait."""
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        self.process.stdin.write(f"{line}\n".encode(errors="replace"))
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        if not reply:
            raise BrokenPipeError
        return reply.decode(errors="replace").strip()

    def converse(
        self,
        exchange: Callable[[Request], Reply],
        requests: Iterable[Request],
        timeout: float = TIMEOUT_SECONDS,
    ) -> list[Reply]:
        """Return `exchange(request)` for each request. An exchange rejects a reply with a ValueError."""
        with ThreadPoolExecutor(max_workers=1) as worker:
            try:
                return [worker.submit(exchange, request).result(timeout) for request in requests]
            except TimeoutError:
                raise self._failure(f"no answer in {timeout:g} s") from None
            except OSError:
                raise self._failure("its JVM has ended") from None
            except ValueError as error:
                raise self._failure(str(error)) from None
            except BaseException:
                self.close()  # or the worker would wait on its pipe for ever
                raise

    def _failure(self, cause: str) -> JavaError:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=0.5)  # let a dying JVM finish writing to stderr
        self._errors.seek(0)
        stderr = " ".join(self._errors.read().decode(errors="replace").split())[:500]
        self.close()
        return JavaError(
            f"{self.name} failed: {' '.join(cause.split())}" + (f". Java said: {stderr}" if stderr else "")
        )


def _end(process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
    process.kill()
    process.wait()
    for stream in filter(None, (process.stdin, process.stdout, errors)):
        with suppress(OSError):
            stream.close()
