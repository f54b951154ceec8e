"""Distributed training with all ranks on the loopback interface."""

import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

# For distributed.LocalCluster. Without scheduler_kwargs, the scheduler binds port 8787 even if it has no dashboard.
DASK_OPTIONS: dict[str, Any] = {
    "host": "127.0.0.1",
    "threads_per_worker": 1,
    "memory_limit": 0,
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


def make_network_params(num_ranks: int) -> list[dict[str, Any]]:
    """Return the network parameters of each rank, with unused ports."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(num_ranks)]
        ports = [server.getsockname()[1] for server in sockets]
    machines = ",".join(f"127.0.0.1:{port}" for port in ports)
    return [{"num_machines": num_ranks, "machines": machines, "local_listen_port": port} for port in ports]


@contextmanager
def start_command_ranks(
    executable: Path, directory: Path, params_by_rank: Sequence[dict[str, Any]]
) -> Iterator[list[subprocess.Popen]]:
    """Start one `executable` process per rank in `directory`, and kill those still running on exit.

    Rank i writes model{i}.txt and log{i}.txt. A single rank uses the serial learner.
    """
    with ExitStack() as stack:
        processes = []
        for rank, network_params in enumerate(make_network_params(len(params_by_rank))):
            params = {"output_model": f"model{rank}.txt", "num_threads": 1} | network_params | params_by_rank[rank]
            log = stack.enter_context((directory / f"log{rank}.txt").open("w"))
            command = [str(executable), *(f"{key}={value}" for key, value in params.items())]
            process = stack.enter_context(subprocess.Popen(command, cwd=directory, stdout=log, stderr=log))
            stack.callback(process.kill)
            processes.append(process)
        yield processes


def run_command_ranks(
    executable: Path, directory: Path, params_by_rank: Sequence[dict[str, Any]], timeout: float
) -> list[str]:
    """Run the ranks to completion and return their logs. Raises RuntimeError, with the logs, if a rank fails."""
    with start_command_ranks(executable, directory, params_by_rank) as processes:
        exit_codes = [process.wait(timeout) for process in processes]
    logs = [(directory / f"log{rank}.txt").read_text() for rank in range(len(params_by_rank))]
    if any(exit_codes):
        raise RuntimeError(f"The ranks exited with {exit_codes}:\n" + "\n".join(logs))
    return logs
