"""One memory budget for the decoded frames of every open series."""

import itertools
import threading
import weakref
from collections import OrderedDict

from thyroview.imaging import limits
from thyroview.imaging.frame import Frame

_SMALLEST_CHARGE = 1 << 16


class FrameCache:
    """One series' decoded frames. They go when it does, or when others were used more recently."""

    _lock = threading.Lock()
    _tokens = itertools.count()
    _charges: "OrderedDict[tuple[int, int], tuple[weakref.ref[FrameCache], int]]" = OrderedDict()  # noqa: RUF012
    _total = 0

    def __init__(self) -> None:
        self._token = next(self._tokens)
        self._frames: dict[int, Frame] = {}

    def __reduce__(self) -> tuple[type["FrameCache"], tuple[()]]:
        return FrameCache, ()

    def get(self, index: int) -> Frame | None:
        """Return a frame if it is held."""
        with self._lock:
            frame = self._frames.get(index)
            if frame is not None:
                self._charges.move_to_end((self._token, index))
            return frame

    def keep(self, index: int, frame: Frame) -> Frame:
        """Hold `frame` and return it, or the twin that another thread decoded first."""
        with self._lock:
            if index in self._frames:
                return self._frames[index]
            self._frames[index] = frame
            # A frame may come to hold its `grey` too.
            charge = max(frame.pixels.nbytes + frame.width * frame.height, _SMALLEST_CHARGE)
            self._charges[self._token, index] = (weakref.ref(self), charge)
            FrameCache._total += charge
            while FrameCache._total > limits.FRAME_CACHE_BYTES and len(self._charges) > 1:
                (_, oldest), (owner, refund) = self._charges.popitem(last=False)
                FrameCache._total -= refund
                if cache := owner():
                    del cache._frames[oldest]
            return frame
