import csv

import pytest

import archsim
from archsim.cli.main import main

SMALL = {"frames": 2, "stride": 16}


def test_the_study_reports_what_single_runs_give(tmp_path, capsys):
    flags = [f"--param={name}={value}" for name, value in (SMALL | {"sizes": "16 KiB,2 MiB"}).items()]
    assert main(["study", "mapping", "--out", str(tmp_path), *flags]) == 0
    printed = capsys.readouterr().out
    assert {"report.html", "results.csv", "maps.pdf", "against-cache-size.pdf"} <= {
        x.name for x in tmp_path.iterdir()
    }
    rows = list(csv.DictReader((tmp_path / "against-cache-size.pdf.csv").read_text().splitlines()))
    singles = [archsim.simulate(archsim.workload(name, SMALL), "cpu-only") for name in ("octomap", "gmmap")]
    for single, small, large in zip(singles, rows[::2], rows[1::2], strict=True):
        dram = single.units["dram"].counters
        assert float(large["energy_per_job_j"]) == single.jobs.energy_j.mean
        assert (
            float(large["dram_accesses"])
            == (dram["reads"] + dram["writes"]) / 2
            <= float(small["dram_accesses"])
        )
    (line,) = [line for line in printed.splitlines() if "69%" in line]
    assert f"{1 - singles[1].energy_j / singles[0].energy_j:.1%}" in line


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("maping", {}, 'did you mean "mapping"'),
        ("mapping", {"cache": "l3"}, 'no cache "l3"'),
        ("mapping", {"size": 1}, 'did you mean "sizes"'),
    ],
)
def test_bad_input_is_named(tmp_path, name, params, message):
    with pytest.raises(archsim.InputError, match=message):
        archsim.study(name, tmp_path, params)
