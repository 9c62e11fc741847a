"""Installs, builds and runs the programs that are compared. Each is two processes, bound to cores.

A contestant stays up for the whole comparison, asleep on a pipe for each rank, so that turns follow each other
within milliseconds. A request is one line: OP BYTES IN_PLACE TOUCH CHECK ITERATIONS PERCENTILE VARIANT. The variant
is a type for Muster, and a way for unchecked.c. The answer
is the microseconds of an iteration, averaged over the ranks: the mean, or a percentile if that is not 0.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
MOST_BYTES = 128 << 20
C_FLAGS = ["-std=c11", "-O3", "-march=native", "-Wall", "-Wextra"]

# A network namespace with nothing but loopback: Open MPI's launcher will not use that while there is another interface.
OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

# Data goes through shared memory alone.
LOCAL = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,ofi,openib,uct",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "UCX_TLS": "self,sm",
}
OPEN_MPI_FLAGS = ["--bind-to", "core"]
MPICH_FLAGS = ["-bind-to", "core", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]


@dataclass(frozen=True)
class Request:
    op: str
    bytes: int
    in_place: bool = False
    touch: bool = True
    check: bool = False
    iterations: int = 1
    percentile: int = 0
    variant: str = "fp32"

    def line(self):
        return " ".join(word if isinstance(word, str) else f"{word:d}" for word in astuple(self)) + "\n"


class Server:
    """A contestant's processes. They end when their pipes close, as they also do if this program is killed."""

    def __init__(self, pipe_prefix, command):
        self.pipes = []
        for path in (f"{pipe_prefix}{rank}" for rank in range(2)):
            os.mkfifo(path)
            self.pipes.append(os.open(path, os.O_RDWR))
        words = [str(word) for word in (*command, pipe_prefix, MOST_BYTES)]
        environment = {**os.environ, **LOCAL}
        self.process = subprocess.Popen(words, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    def __call__(self, request):
        for pipe in self.pipes:
            os.write(pipe, request.line().encode())
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"a contestant ended with status {self.process.wait()} on {request}")
        return float(answer)

    def close(self):
        for pipe in self.pipes:
            os.close(pipe)
        try:
            self.process.wait(timeout=10)
        except subprocess.TimeoutExpired:
            self.process.terminate()


def run(command, **variables):
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **LOCAL, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}{command[0]} exited with status {done.returncode}")
    return done.stdout


def installed(name):
    return Path(run([ROOT / "scripts" / "tools", name]).strip(), "bin")


def python():
    return installed("pytorch") / "python"


def java(scratch, source):
    """Compiles a program against the command's class path, and returns the words that run it."""
    jdk = Path(run([ROOT / "scripts" / "find-jdk"]).strip(), "bin")
    run([ROOT / "muster", "--version"])
    class_path = f"{scratch}:{ROOT}/cli/target/muster-cli.jar:{ROOT}/cli/target/lib/*"
    module, name = source.split(":")
    run(
        [
            jdk / "javac",
            "-cp",
            class_path,
            "-d",
            scratch,
            ROOT / module / f"src/test/java/{name.replace('.', '/')}.java",
        ]
    )
    options = os.environ.get("MUSTER_JAVA_OPTS", "").split()
    return [jdk / "java", "--add-modules=jdk.incubator.vector", *options, "-cp", class_path, name]


def muster(scratch, memory):
    """Each kind of memory has its own JVMs, since a loop that touches several kinds is slower than C's."""
    program = java(scratch, "cli:dev.muster.cli.internal.bench.Contestant")
    return Server(scratch / f"{memory}-", [ROOT / "muster", "run", "--ranks", 2, "--bind", "--", *program, memory])


def mpi(binaries, flags, program, calls="mpi.c"):
    libraries = ["-lm", f"-Wl,-rpath,{binaries.parent / 'lib'}"]
    sources = [HERE / "loop.c", HERE / calls]
    run([binaries / "mpicc", *C_FLAGS, "-o", program, *sources, *libraries], OMPI_CC="cc", MPICH_CC="cc")
    return Server(f"{program}-", [*OFFLINE, binaries / "mpirun", "-np", 2, *flags, program])


def servers(scratch):
    """Returns, by name, functions that start the contestants."""
    found = {
        "Muster": lambda: muster(scratch, "muster"),
        "heap": lambda: muster(scratch, "heap"),
        "native": lambda: muster(scratch, "native"),
        "Open MPI": lambda: mpi(installed("openmpi"), OPEN_MPI_FLAGS, scratch / "openmpi"),
        "MPICH": lambda: mpi(installed("mpich"), MPICH_FLAGS, scratch / "mpich"),
        "unchecked": lambda: mpi(installed("mpich"), MPICH_FLAGS, scratch / "unchecked", "unchecked.c"),
        "Gloo": lambda: Server(scratch / "gloo-", [python(), "-W", "ignore", HERE / "gloo.py"]),
    }
    if compiler := shutil.which("mpicc"):
        found["system MPI"] = lambda: mpi(Path(compiler).parent, OPEN_MPI_FLAGS, scratch / "system")
    return found


def bare(scratch):
    run(["cc", *C_FLAGS, "-pthread", "-o", scratch / "bare", HERE / "bare.c"])
    return lambda request: float(run([scratch / "bare", request.bytes]))


def start(scratch):
    """Times two JVMs from their launch until both have ended."""
    command = java(scratch, "integration-tests:dev.muster.it.bench.Start")

    def measure(_):
        with tempfile.TemporaryDirectory() as rendezvous:
            shared = {**os.environ, "WORLD_SIZE": "2", "MUSTER_RENDEZVOUS_DIR": rendezvous, "MUSTER_TIMEOUT": "30"}
            began = time.perf_counter()
            ranks = [
                subprocess.Popen(command, env={**shared, "RANK": rank}, stderr=subprocess.DEVNULL) for rank in "01"
            ]
            if sum(abs(rank.wait()) for rank in ranks):
                sys.exit("the job that times the start failed")
            return (time.perf_counter() - began) * 1e6

    return measure
