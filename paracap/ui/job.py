"""Captioning a folder in the background. It goes on when the browser is closed."""

from collections.abc import Callable
from pathlib import Path
from threading import Thread

from paracap.captioning.captioner import Captioner
from paracap.captioning.review import Review
from paracap.errors import ParacapError
from paracap.text.display import counted
from paracap.ui import markup

_FAILURES_SHOWN = 5
_STOPPING = "Stopping after the photos that are begun…"


class Job:
    def __init__(self, review: Review, captioner: Callable[[], Captioner]) -> None:
        self.review, self.captioner = review, captioner
        self.is_running, self._remark, self._fault = False, "", ""
        self._done = 0

    def start(self) -> None:
        if not self.is_running:
            self.is_running, self._remark, self._fault = True, "Loading the model…", ""
            Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        if self.is_running:
            self._remark = _STOPPING
            self.review.stop()

    def status(self) -> str:
        total, table = len(self.review), self.review.table
        place = Path(table).name if table else "a .txt file"
        return markup.progress(min(self._done, total), total, place, self._remark) + self._fault

    def _run(self) -> None:
        try:
            captioner = self.captioner()
            self.review.reload()
            if self._remark != _STOPPING:
                self._remark = "Captioning…"
                if failures := self.review.caption(captioner, self._advance).failures:
                    lines = [
                        f"{counted(len(failures), 'photo')} got no paragraph:",
                        *failures[:_FAILURES_SHOWN],
                    ]
                    self._fault = markup.fault("\n".join(lines))
            self.count()
        except Exception as error:
            self._fault = markup.fault(error)
            if not isinstance(error, ParacapError | OSError):
                raise
        finally:
            self.is_running, self._remark = False, ""

    def _advance(self, *_: str) -> None:
        self._done += 1

    def count(self) -> None:
        self._done = sum(item.state != "no paragraph" for item in self.review)
