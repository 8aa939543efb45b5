#!/usr/bin/env python3
"""ringdown_fit and TOAST's programs, by the name that it is run under. Each checks its arguments."""

import argparse
import configparser
import json
import os
import sys
from pathlib import Path


def parse(*valued, flags=(), positional=None):
    """Every valued option is required, and any other is an error."""
    parser = argparse.ArgumentParser(fromfile_prefix_chars="@", allow_abbrev=False)
    if positional:
        parser.add_argument(positional)
    for option in valued:
        parser.add_argument(option, required=True)
    for flag in flags:
        parser.add_argument(flag, action="store_true")
    return parser.parse_args()


def ringdown_fit():
    given = parse(
        "-o", "--platform", "--device-count", "--omp-num-threads", flags=["--verbose"], positional="ini"
    )
    config = configparser.ConfigParser()
    config.read(given.ini)
    paths = [config["data"]["path"].format(i=ifo[0], ifo=ifo) for ifo in config["data"]["ifos"].split(",")]
    found = {"t0": config.getfloat("target", "t0"), "data": [Path(path).read_text() for path in paths]}
    with Path(given.o).open("x") as result:
        json.dump({**vars(given), **found, "cpus": os.environ["SLURM_CPUS_PER_TASK"]}, result)


def toast_fake_focalplane():
    noise = ["--psd_NET"] * ("north" in sys.argv[1])
    given = parse("--fwhm", "--bandcenter_ghz", "--bandwidth_ghz", "--minpix", "--out", *noise)
    Path(f"{given.out}_{given.minpix}.pkl").touch(exist_ok=False)


def toast_ground_schedule():
    Path(parse("--site-lat", "--start", "--out").out).touch(exist_ok=False)


def pysm_sky():
    given = parse("--output", "--nside", "--bandcenter_ghz", "--bandwidth_ghz", "--beam_arcmin", "--coord")
    Path(given.output).touch(exist_ok=False)


def survey_sim():
    from mpi4py import MPI

    valued = (
        "--nside",
        "--coord",
        "--input-map",
        "--sample-rate",
        "--group-size",
        "--focalplane",
        "--schedule",
    )
    given = parse(*valued, flags=["--noise", "--madam"])
    for path in (given.input_map, given.schedule, *given.focalplane.split(","), "data/weather"):
        assert Path(path).is_file(), path
    assert MPI.COMM_WORLD.size % int(given.group_size) == 0
    hosts = MPI.COMM_WORLD.gather(MPI.Get_processor_name())
    if hosts:
        Path("map.json").write_text(json.dumps({"hosts": hosts, "madam": given.madam}))


globals()[Path(sys.argv[0]).stem]()
