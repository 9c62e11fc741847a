"""Uses the store on the loopback port given through PyTorch's own client, and prints what it answers."""

import sys
import threading
from datetime import timedelta

from torch.distributed import DistStoreError, TCPStore


def connect():
    return TCPStore("127.0.0.1", int(sys.argv[1]), timeout=timedelta(minutes=1))


store = connect()
store.set("a", "1")
answers = [store.get("a"), store.add("a", 41), store.compare_set("a", "42", "x"), store.compare_set("a", "42", "y")]
answers += [store.check(["a"]), store.check(["a", "b"])]
try:
    store.wait(["b"], timedelta(milliseconds=20))
except DistStoreError:
    answers.append("late")
threading.Timer(0.05, lambda: connect().set("b", "2")).start()
store.wait(["a", "b"])
answers += [store.get("b"), store.delete_key("b"), store.delete_key("b")]
print(*answers)
