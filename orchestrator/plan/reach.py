"""Which tasks wait for which, at any remove. Sets of tasks are the bits of an int, so large plans stay quick."""

from collections.abc import Sequence

from orchestrator.plan.graph import prerequisites_first
from orchestrator.plan.model import Task


class Reach:
    def __init__(self, tasks: Sequence[Task]) -> None:
        known = {task.id for task in tasks}
        self._edges = {task.id: [id for id in task.after if id in known] for task in tasks}
        self.order = prerequisites_first(self._edges)
        self._position = {id: position for position, id in enumerate(self.order)}
        self._before: list[int] = []
        for id in self.order:
            before = 0
            for position in map(self._position.__getitem__, self._edges[id]):
                before |= self._before[position] | 1 << position
            self._before.append(before)

    def waits(self, id: str, other: str) -> bool:
        return bool(self._before[self._position[id]] >> self._position[other] & 1)

    def nearest(self, id: str) -> list[str]:
        """A task's prerequisites, without those that another of them waits for anyway."""
        implied = 0
        for other in self._edges[id]:
            implied |= self._before[self._position[other]]
        return [other for other in self._edges[id] if not implied >> self._position[other] & 1]

    def longest_chain(self) -> list[str]:
        length: dict[str, int] = {}
        for id in self.order:
            length[id] = 1 + max(map(length.__getitem__, self._edges[id]), default=0)
        chain, choices = [], self.order
        while choices:
            chain.append(max(choices, key=length.__getitem__))
            choices = self._edges[chain[-1]]
        return chain[::-1]

    def width(self) -> int:
        """The most tasks of which none waits for another.

        By Dilworth's theorem that is the fewest chains that cover the tasks, which a largest matching gives.
        """
        chains = _Chains(self._before)
        while chains.join():
            pass
        return len(chains.starts)


class _Chains:
    """Starts with each task as a chain of its own, and joins chains along augmenting paths."""

    def __init__(self, before: Sequence[int]) -> None:
        self._before = before
        self._follower: dict[int, int] = {}
        self._ends = self._unseen = (1 << len(before)) - 1
        self.starts = list(range(len(before)))

    def join(self) -> bool:
        count, self._unseen = len(self.starts), (1 << len(self._before)) - 1
        self.starts = [start for start in self.starts if not self._attach(start)]
        return len(self.starts) < count

    def _attach(self, start: int) -> bool:
        moving, taken = [start], list[int]()
        while moving:
            before = self._before[moving[-1]]
            if choices := before & self._ends or before & self._unseen:
                taken.append(choices.bit_length() - 1)
                self._unseen &= ~(1 << taken[-1])
                if taken[-1] not in self._follower:
                    self._ends &= ~(1 << taken[-1])
                    self._follower.update(zip(taken, moving, strict=True))
                    return True
                moving.append(self._follower[taken[-1]])
            else:
                del moving[-1], taken[-1:]
        return False
