"""Installs, builds and runs the programs that are compared. Each is two bound processes, or four unbound ones.

A contestant stays up for the whole comparison, asleep on a pipe for each rank, so that turns follow each other
within milliseconds. A request is one line: OP BYTES IN_PLACE TOUCH CHECK ITERATIONS PERCENTILE VARIANT. The variant
is a type for Muster, and a way for unchecked.c. The answer
is the microseconds of an iteration, averaged over the ranks: the mean, or a percentile if that is not 0.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from signal import SIGKILL, SIGTERM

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
    "I_MPI_FABRICS": "shm",
}

# Data goes through TCP on loopback alone.
OVER_TCP = {
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "MPIR_CVAR_NOLOCAL": "1",
    "UCX_TLS": "self,tcp",
}
LINK_RATE = "1gbit"
CROWDED_FLAGS = ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
INTEL_FLAGS = ["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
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

    def __init__(self, scratch, command, ranks=2, variables=None):
        pipe_prefix = Path(tempfile.mkdtemp(dir=scratch), "pipe")
        self.pipes = []
        for path in (f"{pipe_prefix}{rank}" for rank in range(ranks)):
            os.mkfifo(path)
            self.pipes.append(os.open(path, os.O_RDWR))
        words = [str(word) for word in (*command, pipe_prefix, MOST_BYTES)]
        environment = {**os.environ, **LOCAL, **(variables or {})}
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
            # unshare ignores SIGTERM, and its death ends all that it started.
            self.process.send_signal(SIGKILL if self.process.args[0].endswith("cluster") else SIGTERM)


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


def java(scratch, source, checkout=ROOT):
    """Compiles a program against the class path of a checkout's command, and returns the words that run it."""
    jdk = Path(run([ROOT / "scripts" / "find-jdk"]).strip(), "bin")
    run([checkout / "muster", "--version"])
    classes = tempfile.mkdtemp(dir=scratch)
    class_path = f"{classes}:{checkout}/cli/target/muster-cli.jar:{checkout}/cli/target/lib/*"
    module, name = source.split(":")
    file = checkout / module / f"src/test/java/{name.replace('.', '/')}.java"
    run([jdk / "javac", "-cp", class_path, "-d", classes, file])
    options = ["--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED", "-XX:-UsePerfData"]
    return [jdk / "java", *options, *os.environ.get("MUSTER_JAVA_OPTS", "").split(), "-cp", class_path, name]


def muster(scratch, memory="muster", ranks=2, checkout=ROOT, launcher=None, **variables):
    """Each kind of memory has its own JVMs, since a loop that touches several kinds is slower than C's."""
    program = java(scratch, "cli:dev.muster.cli.internal.bench.Contestant", checkout)
    launcher = launcher or [*OFFLINE, checkout / "muster", "run", "--ranks", ranks, *["--bind"] * (ranks == 2), "--"]
    return Server(scratch, [*launcher, *program, memory], ranks, variables)


def mpirun(library, ranks=2):
    """Returns the words that start a program on an MPI library, bound to cores unless the ranks outnumber them."""
    flags = {"openmpi": OPEN_MPI_FLAGS if ranks == 2 else CROWDED_FLAGS, "mpich": MPICH_FLAGS, "impi": INTEL_FLAGS}
    return [*OFFLINE, installed(library) / "mpirun", "-np", ranks, *flags[library]]


def mpirun_on_cluster(hosts):
    """Returns the words that start four ranks with Open MPI, on so many hosts with slow links."""
    slots = ",".join(f"host{host}:{4 // hosts}" for host in range(hosts))
    launcher = [installed("openmpi") / "mpirun", "-np", 4, "--host", slots, "--mca", "btl", "self,sm,tcp"]
    return [HERE / "cluster", hosts, LINK_RATE, *launcher, *CROWDED_FLAGS]


def mpi(scratch, library, calls="mpi.c", ranks=2, launcher=None, **variables):
    """Intel's library comes without headers, and has the ABI of MPICH."""
    prefix = installed(library).parent
    headers = installed("mpich" if library == "impi" else library).parent / "include"
    program = Path(tempfile.mkdtemp(dir=scratch), "loop")
    linking = [f"-L{prefix / 'lib'}", "-lmpi", "-lm", f"-Wl,-rpath,{prefix / 'lib'}"]
    run(["cc", *C_FLAGS, f"-I{headers}", "-o", program, HERE / "loop.c", HERE / calls, *linking])
    if library == "impi":
        variables |= {"I_MPI_ROOT": str(prefix), "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    return Server(scratch, [*(launcher or mpirun(library, ranks)), program], ranks, variables)


def servers(scratch, baseline):
    """Returns, by name, functions that start the contestants."""
    found = {
        "Muster": lambda: muster(scratch),
        "heap": lambda: muster(scratch, "heap"),
        "native": lambda: muster(scratch, "native"),
        "Muster, mapped": lambda: muster(scratch, MUSTER_ALGORITHM="mapped-two-shot"),
        "Muster, 4 ranks": lambda: muster(scratch, ranks=4),
        "Muster, tcp": lambda: muster(scratch, MUSTER_BACKEND="tcp"),
        "Open MPI, 4 ranks": lambda: mpi(scratch, "openmpi", ranks=4),
        "Intel MPI": lambda: mpi(scratch, "impi"),
        "unchecked": lambda: mpi(scratch, "mpich", "unchecked.c"),
        "Gloo": lambda: Server(scratch, [python(), "-W", "ignore", HERE / "gloo.py"]),
    }
    for name, library in (("Open MPI", "openmpi"), ("MPICH", "mpich")):
        for suffix, variables in (("", {}), (", tcp", OVER_TCP)):
            found[name + suffix] = partial(mpi, scratch, library, **variables)
            found[f"Muster on {name}{suffix}"] = partial(on_mpi, scratch, library, **variables)
    found |= {
        "Open MPI, 4 hosts": lambda: mpi(scratch, "openmpi", ranks=4, launcher=mpirun_on_cluster(4)),
        "Open MPI, 2 hosts": lambda: mpi(scratch, "openmpi", ranks=4, launcher=mpirun_on_cluster(2)),
        "Muster, 4 hosts": lambda: on_cluster(scratch, 4, "tcp"),
        "Muster on Open MPI, 4 hosts": lambda: on_cluster(scratch, 4, "mpi"),
        "Muster, 2 hosts": lambda: on_cluster(scratch, 2, "tcp"),
        "Muster, 2 hosts, flat": lambda: on_cluster(scratch, 2, "tcp", MUSTER_TWO_LEVEL="0"),
    }
    if baseline:
        found["baseline"] = lambda: muster(scratch, checkout=baseline.resolve())
    return found


def on_mpi(scratch, library, **variables):
    return muster(scratch, launcher=mpirun(library), MUSTER_BACKEND="mpi", **variables)


def on_cluster(scratch, hosts, backend, **variables):
    return muster(scratch, ranks=4, launcher=mpirun_on_cluster(hosts), MUSTER_BACKEND=backend, **variables)


def bare(scratch):
    run(["cc", *C_FLAGS, "-pthread", "-o", scratch / "bare", HERE / "bare.c"])
    return lambda request: float(run([scratch / "bare", request.bytes]))


def start(scratch):
    """Times two JVMs from their launch until both have ended."""
    command = java(scratch, "integration-tests:dev.muster.it.bench.StartupJob")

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
