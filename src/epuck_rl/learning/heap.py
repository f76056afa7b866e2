"""A priority queue of numbered items, whose keys can be lowered. Places count from 1."""

from epuck_rl.learning.compiled import as_int, helper
from epuck_rl.learning.tables import Tables


@helper
def push(t: Tables, item: int, key: float) -> bool:
    """Add the item, or lower its key. Returns false if it is there with a key as low."""
    agent, heap = t.agent[0], t.heap
    place = as_int(heap[item].place)
    if place == 0:
        agent.heaped += 1
        place = agent.heaped
    elif heap[item].key <= key:
        return False
    heap[item].key = key
    while place > 1 and heap[heap[place // 2].item].key > key:
        heap[place].item = heap[place // 2].item
        heap[heap[place].item].place = place
        place //= 2
    heap[place].item, heap[item].place = item, place
    return True


@helper
def pop(t: Tables) -> int:
    """Take out the item with the lowest key."""
    agent, heap = t.agent[0], t.heap
    first, last, place = heap[1].item, heap[agent.heaped].item, 1
    agent.heaped -= 1
    while 2 * place <= agent.heaped:
        child = 2 * place
        if child < agent.heaped and heap[heap[child + 1].item].key < heap[heap[child].item].key:
            child += 1
        if heap[heap[child].item].key >= heap[last].key:
            break
        heap[place].item = heap[child].item
        heap[heap[place].item].place = place
        place = child
    heap[place].item, heap[last].place = last, place
    heap[first].place = 0
    return as_int(first)


@helper
def clear(t: Tables) -> None:
    agent = t.agent[0]
    for place in range(1, agent.heaped + 1):
        t.heap[t.heap[place].item].place = 0
    agent.heaped = 0
