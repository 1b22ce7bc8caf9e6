"""The Linux side of windows/relay.c, which stands in for a tool that has no Windows build here."""

import contextlib
import threading


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def serve(mail, answer_for, finished):
    request, answer = mail / "request", mail / "answer"
    while not finished.wait(0.005):
        if not request.exists():
            continue
        words = request.read_text("utf-16-le").split("\0")[:-1]
        request.unlink()
        answer.write_bytes(b"\1the relay failed")
        try:
            done = answer_for(words)
            answer.write_bytes(bytes([done.returncode]) + (done.stdout + done.stderr).encode())
        finally:
            answer.rename(mail / "reply")


@contextlib.contextmanager
def serving(mail, answer_for):
    """`answer_for` runs the words of each request that comes to the folder `mail`."""
    finished = threading.Event()
    server = threading.Thread(target=serve, args=[mail, answer_for, finished])
    server.start()
    try:
        yield {"RELAY": windows_path(mail)}
    finally:
        finished.set()
        server.join()
