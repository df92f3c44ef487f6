"""Runs a conversation's Python cells. It needs Python 3.8, and nothing but the standard library.

The host writes requests to descriptor 3, and reads messages from it, as one JSON text a line. The process forks at
once: the child runs the cells, and the parent relays what they print. So the output of C code and of child processes
is caught too, and a crash loses none of it.
"""

from __future__ import annotations

import ast
import base64
import importlib.util
import io
import json
import linecache
import os
import select
import signal
import subprocess
import sys
import threading
import traceback
import types
import warnings
from importlib.machinery import ModuleSpec
from typing import Any, Callable, NoReturn

CHANNEL = 3
# Not SIGINT, which `os.system` ignores, so that the rest of a stopped cell would run.
INTERRUPT = signal.SIGUSR1
# No pipe holds more, so one read takes all that was written before it.
PIPE_BYTES = 1024 * 1024
LONGEST_VALUE = 1_000_000
LONGEST_SIDE = 2000
IMAGE_TYPES = ["image/png", "image/jpeg"]
CELL_NAMES = ("<cell ", "<ipython-input-")


def message(kind: str, data: bytes) -> bytes:
    # The first line end closes off a message that an interrupt has cut.
    return f"\n{json.dumps({'kind': kind, 'data': base64.b64encode(data).decode()})}\n".encode()


def ignore(*_args: object, **_options: object) -> None:
    pass


def leave(code: object = 0) -> NoReturn:
    os._exit(code if isinstance(code, int) else 0 if code is None else 1)


def relay(child: int, outputs: dict[int, str], reports: int) -> NoReturn:
    """Sends the child's messages on, each after all that was printed before it, and exits as the child does."""
    wakes, wake = os.pipe()
    sources = [wakes, reports, *outputs]
    for descriptor in [wake, *sources]:
        os.set_blocking(descriptor, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, ignore)
    host = open(CHANNEL, "wb")
    unfinished = bytearray()

    def read(source: int) -> bytes:
        try:
            return os.read(source, PIPE_BYTES)
        except BlockingIOError:
            return b""

    while True:
        read(wakes)
        ended, status = os.waitpid(child, os.WNOHANG)
        whole, end, rest = read(reports).rpartition(b"\n")
        for source, kind in outputs.items():
            if data := read(source):
                host.write(message(kind, data))
        if end:
            host.write(unfinished + whole + end)
            unfinished.clear()
        unfinished += rest
        host.flush()
        if ended:
            leave(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))
        select.select(sources, [], [])


class Reporter:
    """Tells the host what a cell gives, apart from its output."""

    def __init__(self, descriptor: int) -> None:
        self.pipe = open(descriptor, "wb")

    def send(self, kind: str, data: str | bytes = b"") -> None:
        self.pipe.write(message(kind, data.encode(errors="backslashreplace") if isinstance(data, str) else data))
        self.pipe.flush()

    def value(self, text: str) -> None:
        self.send("value", text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]} [cut here]")

    def error(self, error: BaseException | None) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            return
        trace = error.__traceback__
        while trace and str(trace.tb_frame.f_globals.get("__name__")).split(".")[0] in (__name__, "IPython"):
            trace = trace.tb_next
        self.send("stderr", "".join(traceback.format_exception(type(error), error, trace)))
        lines = [line for frame, line in traceback.walk_tb(trace) if frame.f_code.co_filename.startswith(CELL_NAMES)]
        line = lines[0] if lines else error.lineno if isinstance(error, SyntaxError) else None
        told = traceback.format_exception_only(type(error), error)
        # A syntax error begins with indented lines that show its place.
        gist = next(text for text in told if not text.startswith(" ")).partition("\n")[0]
        self.send("error", f"Exception during execution{f' on line {line}' if line else ''}:\n  {gist[:500]}")


class Figures:
    """Sends matplotlib's figures as images. As an import hook, it takes over `show` without importing pyplot itself."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        warnings.filterwarnings("ignore", ".*cannot (be shown|show the figure)")

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "matplotlib.pyplot":
            return None
        others: list[Any] = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec: ModuleSpec | None = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_take_show(module: types.ModuleType) -> None:
                execute(module)
                vars(module)["show"] = lambda *_args, **_options: self.show()

            loader.exec_module = execute_and_take_show
        return spec

    def show(self, value: object = None) -> None:
        """Sends and closes the open figures. A cell's value may be one that was closed before."""
        pyplot = sys.modules.get("matplotlib.pyplot")
        figures = [pyplot.figure(number) for number in pyplot.get_fignums()] if pyplot else []
        if pyplot:
            pyplot.close("all")
        module = sys.modules.get("matplotlib.figure")
        if module and isinstance(value, module.Figure) and value not in figures:
            figures.append(value)
        for figure in figures:
            image = io.BytesIO()
            dpi = min(figure.dpi, LONGEST_SIDE / max(figure.get_size_inches()))
            figure.savefig(image, format="png", dpi=dpi, bbox_inches="tight")
            self.reporter.send("image", image.getvalue())


def plain_runner(main: types.ModuleType, reporter: Reporter) -> Callable[[str], object]:
    count = 0

    def run(code: str) -> object:
        nonlocal count
        count += 1
        name = f"<cell {count}>"
        linecache.cache[name] = (len(code), None, f"{code}\n".splitlines(keepends=True), name)
        tree: Any = compile(code, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
        expression = compile(ast.fix_missing_locations(ast.Expression(last)), name, "eval", dont_inherit=True)
        exec(compile(tree, name, "exec", dont_inherit=True), vars(main))
        value = eval(expression, vars(main))
        if value is not None:
            vars(main)["_"] = value
            reporter.value(repr(value))
        return value

    return run


def ipython_runner(main: types.ModuleType, reporter: Reporter) -> Callable[[str], object]:
    config = importlib.import_module("traitlets.config").Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.colors = "nocolor"
    shells = importlib.import_module("IPython.core.interactiveshell")
    shell = shells.InteractiveShell.instance(config=config, user_module=main)
    warnings.filterwarnings("ignore", "To exit: use")

    def show(data: dict[str, Any], write: Callable[[str], None]) -> None:
        image = next((data[kind] for kind in IMAGE_TYPES if kind in data), None)
        if image:
            reporter.send("image", base64.b64decode(image) if isinstance(image, str) else image)
        write(data.get("text/plain", ""))

    def show_error(exc_tuple: tuple[object, BaseException, object] | None = None, **_options: object) -> None:
        reporter.error((exc_tuple or sys.exc_info())[1])

    def system(command: str) -> None:
        # IPython's own gives the command a terminal that no one can type in, and goes on after an interrupt.
        shell.user_ns["_exit_code"] = subprocess.call(["bash", "-c", shell.var_expand(command, depth=1)])

    shell.display_formatter.active_types = ["text/plain", *IMAGE_TYPES]
    shell.displayhook.write_output_prompt = ignore
    shell.displayhook.write_format_data = lambda data, *_args: show(data, reporter.value)
    shell.display_pub.publish = lambda data, *_args, **_options: show(data, print)
    shell.showtraceback = show_error
    shell.showsyntaxerror = shell.showindentationerror = lambda *_args, **_options: show_error()
    shell.enable_matplotlib = lambda *_args: (None, "agg")
    shell.system = system
    shell.ask_exit = leave
    return lambda code: shell.run_cell(code, store_history=True).result


def start_runner(reporter: Reporter) -> tuple[Callable[[str], object], str]:
    """What runs a cell and gives its value, and a description of that for the model."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    about = f"Python {sys.version.split()[0]} ({sys.executable})"
    if importlib.util.find_spec("IPython"):
        try:
            return ipython_runner(main, reporter), f"{about}, with IPython"
        except Exception as error:
            print(f"IPython is installed, but does not start: {error!r}", file=sys.stderr)
    vars(main).update(exit=leave, quit=leave)
    return plain_runner(main, reporter), f"{about}, without IPython's % and ! syntax"


def is_directory_gone() -> bool:
    try:
        return not os.getcwd()
    except OSError:
        return True


def serve(reporter: Reporter) -> NoReturn:
    requests = open(CHANNEL, "rb")
    own_pid = os.getpid()
    run, about = start_runner(reporter)
    figures = Figures(reporter)
    sys.meta_path.insert(0, figures)
    # Only now, so that a project's `json.py` or `select.py` has not been taken for the standard one.
    sys.path.insert(0, "")
    reporter.send("ready", about)
    followed = ""
    for line in requests:
        request = json.loads(line)
        try:
            try:
                signal.signal(INTERRUPT, signal.default_int_handler)
                reporter.send("began")
                if request["cwd"] != followed or is_directory_gone():
                    os.chdir(request["cwd"])
                    followed = request["cwd"]
                importlib.invalidate_caches()
                value = None
                try:
                    value = run(request["code"])
                finally:
                    figures.show(value)
            finally:
                signal.signal(INTERRUPT, ignore)
        except BaseException as error:
            signal.signal(INTERRUPT, ignore)
            reporter.error(error)
        # The child of a bare `os.fork()` comes here too.
        if os.getpid() != own_pid:
            leave()
        reporter.send("done", "threads" if threading.active_count() > 1 else "")
    leave()


def main() -> NoReturn:
    os.set_inheritable(CHANNEL, False)
    os.set_blocking(CHANNEL, True)
    stdout, stderr, reports = os.pipe(), os.pipe(), os.pipe()
    if child := os.fork():
        # The parent keeps both ends, so no pipe ever reads as ended.
        relay(child, {stdout[0]: "stdout", stderr[0]: "stderr"}, reports[0])
    os.dup2(stdout[1], 1)
    os.dup2(stderr[1], 2)
    for descriptor in [*stdout, *stderr, reports[0]]:
        os.close(descriptor)
    serve(Reporter(reports[1]))


main()
