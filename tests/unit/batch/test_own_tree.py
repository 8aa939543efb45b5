"""A point behaves as if the project had been copied to a new folder, and its config edited there."""

import os
import subprocess

import pytest

from tests.unit.batch.desk import files_in


def project(desk):
    desk.write("proj/settings", "rate=RATE\n")
    desk.write("proj/bin/run.sh", '#!/bin/sh\ncd "${0%/*}"\nmkdir -p logs\necho $1 >> logs/n\n', 0o755)
    desk.write("proj/conf/config.yaml", "lr: 0.1  # the rate\n")
    desk.write("proj/conf/other.yaml", "depth: 1\n")


def test_what_a_point_rewrites_or_writes_beside_its_code_is_its_own_and_is_fetched(desk):
    project(desk)
    job = desk.counting("sed -i s/RATE/$1/ proj/settings; proj/bin/run.sh $1", files=["proj"])
    assert desk.finish(job).done == 3
    desk.fetch()
    for n in (1, 2, 3):
        fetched = desk.path / f"fetched/n={n}"
        assert files_in(fetched) == ["params.json", "proj/bin/logs/n", "proj/settings", "run.log"]
        assert (fetched / "proj/settings").read_text() == f"rate={n}\n"
        assert (fetched / "proj/bin/logs/n").read_text() == f"{n}\n"
        assert (desk.runs / f"n={n}/proj/conf/other.yaml").read_text() == "depth: 1\n"
    assert (desk.path / "proj/settings").read_text() == "rate=RATE\n"
    desk.apply(job)
    assert not desk.changed


def test_a_point_runs_on_real_files_with_their_modes_and_empty_folders(desk):
    project(desk)
    (desk.path / "proj/empty").mkdir()
    script = "find proj -printf '%y %m %p\n' | sort"
    desk.finish(desk.counting(f"{script} > out", files=["proj"], sweep={"n": [1]}))
    expected = subprocess.run(["bash", "-c", script], cwd=desk.path, capture_output=True, text=True).stdout
    assert (desk.runs / "n=1/out").read_text() == expected


def test_a_write_that_keeps_size_and_time_or_a_removal_is_still_the_point_s_own(desk):
    desk.write("d/a", "aaa")
    desk.write("d/b", "bbb")
    desk.finish(desk.counting("mv d/a d/b", files=["d"], sweep={"n": [1]}))
    assert files_in(desk.runs / "n=1/d") == ["b"]
    assert (desk.runs / "n=1/d/b").read_text() == "aaa"


def test_a_new_attempt_starts_from_clean_inputs(desk):
    project(desk)
    script = (
        'echo more >> proj/settings; echo more >> params.json; rm proj/conf/other.yaml; [ -e "$DESK/gate" ]'
    )
    job = desk.counting(script, files=["proj"], sweep={"n": [1]})
    assert desk.finish(job).failed == 1
    desk.write("gate", "")
    assert desk.finish(job, retry_failed=True).done == 1
    for attempt in ("n=1", "n=1/.attempt-1"):
        assert (desk.runs / attempt / "proj/settings").read_text() == "rate=RATE\nmore\n"
        assert (desk.runs / attempt / "params.json").read_text().count("more") == 1
    assert (desk.runs / "n=1/run.log").read_text() == ""
    assert not (desk.runs / "n=1/.attempt-1/proj/bin").exists()


def test_a_finished_sweep_holds_the_project_once(desk):
    for index in range(40):
        desk.write(f"proj/part-{index}", f"{index}" * 50_000)
    desk.write("proj/module.py", "")
    script = "cd proj; python3 -c 'import module'; echo $1 > log"
    assert desk.finish(desk.counting(script, files=["proj"], sweep={"n": {"stop": 10}})).done == 10
    project_size, used = (
        int(subprocess.run(["du", "-s", path], capture_output=True, check=True).stdout.split()[0])
        for path in (desk.path / "proj", desk.runs)
    )
    assert used < 1.5 * project_size


def test_what_a_run_by_hand_writes_into_the_stored_files_reaches_no_point(desk):
    project(desk)
    job = desk.counting("cat proj/settings > out; ls proj >> out", files=["proj"], sweep={"n": [1, 2]})
    desk.apply(job)
    subprocess.run(
        "sed -i s/RATE/0/ proj/settings; touch proj/log mine", shell=True, cwd=desk.runs / "n=1", check=True
    )
    assert "altered" in subprocess.run([desk.runs / "submit.sh"], capture_output=True, text=True).stderr
    desk.finish(job)
    assert (desk.runs / "n=2/out").read_text().split() == ["rate=RATE", "bin", "conf", "settings"]
    assert (desk.runs / "n=1/.attempt-1/mine").exists()


@pytest.mark.parametrize("on_host", [False, True])
def test_a_config_s_copy_stands_wherever_files_has_the_original(desk, on_host):
    project(desk)
    job = desk.counting(
        "cat proj/conf/config.yaml config.yaml > out",
        files=[{"path": "proj", "on_host": on_host}],
        config={"path": "proj/conf/config.yaml", "set": {"lr": "{n}"}},
    )
    desk.finish(job)
    assert [(desk.runs / f"n={n}/out").read_text() for n in (1, 2)] == [
        f"lr: {n}  # the rate\n" * 2 for n in (1, 2)
    ]
    desk.write("proj/conf/config.yaml", "# Only a comment is new.\nlr: 0.1\n")
    assert desk.finish(job).done == 3
    assert desk.tally() == ["1", "2", "3"]


def test_configs_of_one_name_each_stand_in_their_own_folder(desk):
    desk.write("conf/model/default.yaml", "size: 0\n")
    desk.write("conf/data/default.yaml", "size: 0\n")
    configs = [
        {"path": "conf/model/default.yaml", "set": {"size": "{n}"}},
        {"path": "conf/data/default.yaml", "set": {"size": 7}},
    ]
    job = desk.counting("cat conf/*/default.yaml > out", config=configs, sweep={"n": [2]})
    desk.refuses(job, "two files called default.yaml")
    desk.finish(job, files=["conf"])
    assert (desk.runs / "n=2/out").read_text() == "size: 7\nsize: 2\n"


def test_a_config_whose_original_the_program_would_read_is_refused(desk):
    project(desk)
    script = str(desk.write("proj/train.py", ""))
    job = {"config": {"path": "proj/conf/config.yaml", "set": {"lr": "{n}"}}, "sweep": {"n": [1]}}
    desk.refuses({**job, "command": ["python3", script]}, "may read", "under `files`")
    desk.refuses({**job, "command": ["python3", "p/train.py"], "links": {"p": "proj"}}, "may read")
    desk.refuses({**job, "command": ["cat", f"{desk.path}/proj/conf/config.yaml"]}, "Name the point's copy")
    in_src = ["python3", str(desk.write("proj/src/train.py", ""))]
    desk.refuses({**job, "command": in_src, "files": ["proj"]}, "may read", "run that copy")
    twin = {**job["config"], "path": str(desk.write("elsewhere/config.yaml", "lr: 1"))}
    desk.refuses(
        {**job, "command": ["true"], "files": ["proj"], "config": twin}, "read proj/conf/config.yaml"
    )
    assert desk.finish({**job, "command": ["python3", script, "--config=config.yaml"]}).done == 1


def test_a_checkpoint_is_set_aside_when_an_input_takes_its_name(desk):
    job = desk.counting(
        "[ -e model.ckpt ] || ! echo trained > model.ckpt", keep_partial=True, sweep={"n": [1]}
    )
    assert desk.finish(job).failed == 1
    desk.write("model.ckpt", "given")
    assert desk.finish(job, files=["model.ckpt"]).done == 1
    assert (desk.runs / "n=1/.attempt-1/model.ckpt").read_text() == "trained\n"
    assert (desk.runs / "n=1/model.ckpt").read_text() == "given"


def test_a_partial_run_keeps_its_files_through_a_harmless_restaging(desk):
    project(desk)
    script = 'echo step >> proj/conf/ckpt; echo "# mine" >> proj/conf/config.yaml; [ -e "$DESK/gate" ]'
    job = desk.counting(
        script, files=["proj"], config="proj/conf/config.yaml", keep_partial=True, sweep={"n": [1]}
    )
    desk.finish(job)
    desk.write("proj/conf/config.yaml", "lr: 0.1\n")
    desk.write("gate", "")
    assert desk.finish(job, retry_failed=True).done == 1
    assert (desk.runs / "n=1/proj/conf/ckpt").read_text() == "step\nstep\n"
    assert (desk.runs / "n=1/.attempt-1/proj/conf/config.yaml").read_text().endswith("# mine\n")


def test_links_and_modes_that_a_point_makes_are_fetched_as_they_are(desk):
    desk.write("large", "")
    script = 'mkdir d e; echo 1 > d/7.ckpt; ln -s "$PWD/d/7.ckpt" best; chmod 750 d/7.ckpt'
    desk.finish(desk.counting(script, links={"data": "large"}, sweep={"n": [1]}))
    desk.fetch()
    fetched = desk.path / "fetched/n=1"
    assert sorted(os.listdir(fetched)) == ["best", "d", "e", "params.json", "run.log"]  # noqa: PTH208
    assert (str((fetched / "best").readlink()), (fetched / "best").stat().st_mode & 0o777) == (
        "d/7.ckpt",
        0o750,
    )


def test_setup_can_use_the_job_s_own_files(desk):
    project(desk)
    desk.write("proj/env.sh", 'cp proj/bin/run.sh proj/bin/built; PATH="$PWD/proj/bin:$PATH"')
    job = {
        "files": ["proj"],
        "setup": ["source proj/env.sh"],
        "command": ["built", "{n}"],
        "sweep": {"n": [1, 2]},
    }
    assert desk.finish(job).done == 2
    assert [(desk.runs / f"n={n}/proj/bin/logs/n").read_text() for n in (1, 2)] == ["1\n", "2\n"]
