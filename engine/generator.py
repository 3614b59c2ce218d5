"""The process's one generator. It hands each random call a ticket: the 64-bit Philox key of that call's stream."""

import hashlib
import os
import sys
import threading

_WORD_MASK = 2**64 - 1
# Odd, so the keys repeat only after 2**64 tickets. Philox needs its keys to differ, not to be scattered.
KEY_STEP = 0xD1342543DE82EF95


def hash_to_key(purpose: str, *numbers: int) -> int:
    """64 bits that depend on every bit of some integers, of any size and sign."""
    text = " ".join([purpose, *map(hex, numbers)])
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def key_after(key: int, count: int) -> int:
    """The key that is handed out `count` tickets after `key`."""
    return (key + count * KEY_STEP) & _WORD_MASK


class Generator:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._key = int.from_bytes(os.urandom(8), "little")
        self._forks = 0

    def seed(self, seed: int) -> None:
        self.restore(hash_to_key("seed", seed), 0)

    def take(self) -> int:
        """The next ticket's key. A lock would add a sixth to the time of a small draw.

        No thread loses the GIL within a statement that has no call in it, so each change of the key is such a one.
        """
        key = self._key = (self._key + KEY_STEP) & _WORD_MASK
        return key

    def _take_with_lock(self) -> int:
        return self.reserve(1)

    if not getattr(sys, "_is_gil_enabled", lambda: True)():
        take = _take_with_lock

    def reserve(self, count: int) -> int:
        """Take the next tickets, with no other thread's among them, and return the key of the first."""
        with self._lock:
            last = self._key = (self._key + count * KEY_STEP) & _WORD_MASK
        return (last - (count - 1) * KEY_STEP) & _WORD_MASK

    def give_back(self, first: int, count: int, unused: int) -> None:
        """Hand out a reservation's keys from `unused` on again, unless some other call has taken a ticket since."""
        last, before_unused = key_after(first, count - 1), key_after(unused, -1)
        with self._lock:
            self._key = before_unused if self._key == last else self._key

    def snapshot(self) -> tuple[int, int]:
        """The last key handed out, and the number of children forked since seeding."""
        with self._lock:
            return self._key, self._forks

    def restore(self, key: int, forks: int) -> None:
        with self._lock:
            self._key, self._forks = key, forks

    def _before_fork(self) -> None:
        self._lock.acquire()
        self._forks += 1

    def _after_fork_in_child(self) -> None:
        self._key, self._forks = hash_to_key("fork", self._key, self._forks), 0
        self._lock.release()


generator = Generator()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=generator._before_fork,
        after_in_parent=generator._lock.release,
        after_in_child=generator._after_fork_in_child,
    )
