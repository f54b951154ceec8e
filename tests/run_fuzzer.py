"""python tests/run_fuzzer.py {fuzz,fuzz_files} COUNT [FIRST_SEED]"""

import importlib
import sys
import traceback

from stock_worker import start_stock_process


def main(module_name, seed_count, first_seed=0):
    # Imported lazily, because the stock process also imports this script.
    fuzzer = importlib.import_module(module_name)
    failed_seeds = []
    with start_stock_process() as call_stock:
        for seed in range(int(first_seed), int(first_seed) + int(seed_count)):
            print(seed, end="\r", file=sys.stderr)
            try:
                fuzzer.check_seed(seed, call_stock)
            except Exception:
                traceback.print_exc(limit=-1, file=sys.stdout)
                failed_seeds.append(seed)
    print(f"{int(seed_count) - len(failed_seeds)} passed, {len(failed_seeds)} failed {failed_seeds}")
    return bool(failed_seeds)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
