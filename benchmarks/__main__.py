"""Benchmark workloads against stock LightGBM and peer libraries, and print a Markdown table."""

import argparse
import sys
import tempfile
from pathlib import Path

from lightgbm.ema_fs._settings import add_table_options, parse_settings
from tqdm import tqdm

from . import report
from .data import NUM_SPLITS, TableOptions, find_sources, prepare_table
from .job import Job, Trainer
from .learners import LEARNERS, NUM_RANKS, measure_learner
from .measure import measure_quality, measure_speed
from .peers import PEERS
from .processes import run_in_interpreter, run_in_new_process
from .resources import run_resource_benchmarks
from .results import Record, ResultStore
from .serving import run_serving_benchmarks
from .tables import TABLES, DataUnavailableError
from .trainers import NAMED_TRAINERS, ROOT, SWEEP_TRAINERS, can_run, find_peer_python, is_installed, parse_trainer
from .workloads import WORKLOADS, Workload, get_default_workloads


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    add_argument = parser.add_argument
    add_argument(
        "-w",
        "--workloads",
        nargs="+",
        metavar="NAME",
        help=f"{', '.join(WORKLOADS)}, or the name of a file in --data without its extension (default: all except "
        "fraud; speed measurements also exclude the adversarial workloads)",
    )
    add_argument(
        "-t",
        "--trainers",
        nargs="+",
        metavar="NAME",
        help=f"{', '.join(NAMED_TRAINERS)}, ours:KEY=VALUE,... or stock:KEY=VALUE,... (default: all named trainers)",
    )
    add_argument(
        "--sweeps",
        action="store_true",
        help="add the paper's sweeps over r and beta to --trainers, which then defaults to stock",
    )
    modes = parser.add_mutually_exclusive_group()
    for mode, description in (
        ("quality", "time to quality and loss ratios against stock, with the base parameters"),
        ("losses", "loss ratios with the base and tuned parameters, against off unless --trainers includes stock"),
        ("serving", "prediction and SHAP latency, on dedicated models"),
        ("resources", "memory usage and scaling with the problem size, on dedicated datasets"),
    ):
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=f"measure {description}")
    parser.set_defaults(mode="speed")
    add_argument(
        "--learner",
        choices=LEARNERS,
        help=f"benchmark another tree learner; distributed learners run on {NUM_RANKS} single-threaded ranks",
    )
    add_argument("--rows", type=int, help="train on the first ROWS rows only")
    add_argument(
        "--data", type=Path, metavar="DIRECTORY", help="add each .npz (X, y), .parquet and .csv file as a workload"
    )
    add_argument(
        "--label", nargs="+", default=["y"], metavar="COLUMN", help="label columns of the --data files (default: y)"
    )
    add_argument("--repeats", type=int, default=3, help="number of timed runs per trainer (default: 3)")
    add_argument(
        "--splits",
        type=int,
        default=NUM_SPLITS,
        help=f"maximum number of splits for --quality and --losses (default: {NUM_SPLITS})",
    )
    add_argument("--threads", type=int, default=2, help="number of threads (default: 2)")
    add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a parameter for every LightGBM trainer"
    )
    add_argument(
        "--results", type=Path, metavar="FILE", help="append to this JSON Lines file, and skip the runs it contains"
    )
    add_argument(
        "--redo", nargs="+", default=[], metavar="NAME", help="rerun these trainers or libraries (such as `ours`)"
    )
    add_argument("--report", action="store_true", help="report the contents of --results without running anything")
    add_argument("--plot", type=Path, metavar="FILE", help="with --quality, save a plot of loss against time")
    add_argument(
        "--cache",
        type=Path,
        default=ROOT / "build" / "workloads",
        metavar="DIRECTORY",
        help="cache directory for the datasets (default: build/workloads)",
    )
    add_table_options(parser)
    return parser


def _select_trainers(args: argparse.Namespace, shared_params: Record) -> list[Trainer]:
    if args.mode == "losses":
        default_names = ["off", "default"]
    elif args.sweeps:
        default_names = ["stock"]
    else:
        is_lightgbm_only = args.mode != "speed" or args.learner or shared_params
        default_names = [name for name in NAMED_TRAINERS if not (is_lightgbm_only and name in PEERS)]
    names = [*(args.trainers or default_names), *(SWEEP_TRAINERS if args.sweeps else [])]
    trainers = [parse_trainer(name, shared_params) for name in names]
    if (args.mode != "speed" or args.learner) and any(trainer.library in PEERS for trainer in trainers):
        raise ValueError("--quality, --losses and --learner compare LightGBM trainers only")
    return trainers


def _measure_job(args: argparse.Namespace, job: Job, run_index: int) -> Record:
    if args.mode != "speed":
        return run_in_new_process(measure_quality, job, run_index, args.mode == "quality")
    if args.learner:
        return measure_learner(args.learner, job)
    if python := find_peer_python(job.trainer.library):
        return run_in_interpreter(python, measure_speed, job)
    return run_in_new_process(measure_speed, job)


def _run_workload(args: argparse.Namespace, config: Record, jobs: list[Job], results: ResultStore) -> None:
    """Run the measurements missing from `results`. Trainers are interleaved, so timing drift affects them equally."""
    requested = [
        (job, config | {"trainer": job.trainer.name, "run": run_index})
        for run_index in range(args.repeats if args.mode == "speed" else min(args.splits, jobs[0].data.num_splits))
        for job in jobs
        if can_run(job)
    ]
    jobs_to_rerun = [job for job in jobs if {job.trainer.name, job.trainer.library} & {*args.redo}]
    pending = [(job, record) for job, record in requested if record not in results or job in jobs_to_rerun]
    if len(pending) < len(requested):
        print(f"Reusing {len(requested) - len(pending)} runs from {args.results}", file=sys.stderr)
    for job, record in (progress := tqdm(pending, desc=config["workload"], unit="run", disable=not pending)):
        progress.set_postfix_str(job.trainer.name)
        shape = {"rows": job.data.num_train_rows, "columns": job.data.num_columns}
        results.add_record(record | shape | _measure_job(args, job, record["run"]))


def _run_workloads(
    args: argparse.Namespace, config: Record, trainers: list[Trainer], results: ResultStore
) -> list[str]:
    """Run the workloads that `args` selects, and return their names."""
    sources = find_sources(
        args.data, TableOptions(args.label, args.drop, args.categorical, args.decimal, args.encoding)
    )
    file_workloads = {name: Workload(name) for name in sources if name not in TABLES}
    workloads = WORKLOADS | file_workloads
    default_names = ["paper"] if args.learner else [*get_default_workloads(args.mode == "speed"), *file_workloads]
    names = args.workloads or default_names
    if unknown := [name for name in names if name not in workloads]:
        raise ValueError(f"Unknown workload {unknown[0]}. Choose from {', '.join(workloads)}.")
    for trainer in trainers:
        if not is_installed(trainer):
            print(f"Skipping {trainer.name}, which is not installed", file=sys.stderr)
    for name in names:
        print(f"Preparing {name}", file=sys.stderr)
        workload = workloads[name]
        try:
            data = prepare_table(workload.table, sources[workload.table], args.cache)
        except DataUnavailableError as error:
            print(f"Skipping {name}: {error}", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as directory:
            if args.rows or args.learner:
                data = data.copy_subset(slice(args.rows), Path(directory))
            jobs = [Job(trainer, workload, data, args.threads) for trainer in trainers]
            _run_workload(args, config | {"workload": name}, jobs, results)
    return names


def _run_benchmarks(args: argparse.Namespace) -> None:
    if args.mode == "serving":
        print(run_serving_benchmarks(args.threads, args.repeats))
        return
    if args.mode == "resources":
        print(run_resource_benchmarks(args.threads))
        return
    if args.plot and args.mode != "quality":
        raise ValueError("--plot requires --quality")
    if args.learner and args.mode != "speed":
        raise ValueError(f"--learner measures speed and cannot be combined with --{args.mode}")
    shared_params = parse_settings(args.set)
    config = {"mode": args.mode, "learner": args.learner, "first_rows": args.rows}
    config |= {"threads": args.threads, "settings": shared_params}
    results = ResultStore(args.results)
    trainers = _select_trainers(args, shared_params)
    workload_names = args.workloads if args.report else _run_workloads(args, config, trainers, results)

    stored_records = results.select_records(**config)
    trainer_names = [trainer.name for trainer in trainers]
    if args.report and not args.trainers and not args.sweeps:
        trainer_names += [record["trainer"] for record in stored_records]
    records = [
        record
        for workload in dict.fromkeys(workload_names or [record["workload"] for record in stored_records])
        for trainer in dict.fromkeys(trainer_names)
        for record in results.select_records(**config, workload=workload, trainer=trainer)
    ]
    if not records:
        raise ValueError(f"There are no results for {config}")
    print(report.format_speed_report(records) if args.mode == "speed" else report.format_quality_report(records))
    if args.plot:
        report.save_plot(records, args.plot)


def main(argv: list[str] | None = None) -> None:
    try:
        _run_benchmarks(_build_parser().parse_args(argv))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
