"""A process of the pool. Orders come on standard input, and messages go to standard output."""

import faulthandler
import os
import pickle
import signal
import threading
from queue import SimpleQueue
from typing import Any


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    faulthandler.enable()
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a plugin prints must not be taken for a message

    from garbench.execution.remote import Guest, Message
    from garbench.planning.registry import installed
    from garbench.planning.spec import Resources

    def send(message: Message) -> None:
        outbox.write(pickle.dumps(message))
        outbox.flush()

    def listen() -> None:
        try:
            while True:
                if (order := pickle.load(inbox)) is None:
                    guest.stopping.set()
                else:
                    guest.stopping.clear()
                    orders.put(order)
        finally:
            os._exit(0)  # the pipe closes however the parent ends, even by SIGKILL

    guest = Guest(Resources(), send)
    orders: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=listen, daemon=True).start()
    installed()  # imports the plugins while the parent is still preparing
    prepared = None
    while True:
        guest.resources, job, new_task, folder = orders.get()
        prepared = new_task or prepared
        assert prepared
        send(guest.run(job, prepared, folder))


if __name__ == "__main__":
    main()
