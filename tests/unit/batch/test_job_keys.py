"""Reading `needs`, `timeout`, `retries`, `resources` and batch_only."""

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._ray.published import label_for
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal


def link(name, *needs, **more):
    return {"name": name, "directory": f"runs/{name}", "command": ["true"], "needs": list(needs), **more}


def read(desk, *jobs, only=()):
    return [one.request.job for one in desk.plan(*jobs, only=only).jobs]


@pytest.mark.parametrize(
    ("given", "field", "value"),
    [
        ({"timeout": "2:00:30"}, "timeout", 7230),
        ({"timeout": "15m"}, "timeout", 900),
        ({"retries": "2"}, "retries", 2),
        ({"resources": {"gpus": "0.25"}}, "gpus", 0.25),
        ({"resources": {"gpus": 2.0}}, "gpus", 2),
        ({"resources": {"accelerator": "NVIDIA"}}, "accelerator", "nvidia"),
        ({"resources": {"hosts": "desk"}}, "hosts", ["desk"]),
        ({"resources": {"hosts": ["my laptop"]}, "scheduler": "ray"}, "hosts", [label_for("my laptop")]),
        ({"resources": {"hosts": ["n2", "n1"]}, "scheduler": "slurm"}, "hosts", ["n1", "n2"]),
    ],
)
def test_a_key_reaches_the_job(desk, given, field, value):
    assert repr(getattr(read(desk, link("a", **given))[0], field)) == repr(value)


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        ({"timeout": "10:30"}, "no length of time"),
        ({"retries": -1}, "from 0 to 100"),
        *(({"resources": {"gpus": gpus}}, "such as 0.5") for gpus in (1.5, -1, True, "nan", "inf", 1e-9)),
        ({"resources": {"accelerator": "tpu"}}, "nvidia, amd"),
        ({"resources": {"hosts": []}}, "is empty"),
        ({"resources": {"hosts": ["login"]}}, "leaves out desk"),
        ({"resources": {"hosts": ["logn"]}, "scheduler": "ray"}, "Did you mean login"),
    ],
)
def test_a_bad_value_is_refused(desk, given, phrase):
    with pytest.raises(Refusal, match=phrase):
        read(desk, link("a", **given))


def test_jobs_come_after_those_that_they_need_and_otherwise_as_listed(desk):
    jobs = read(
        desk, link("z"), link("summary", "train", "prepare"), link("train", "prepare"), link("prepare")
    )
    assert [job.name for job in jobs] == ["z", "prepare", "train", "summary"]
    assert jobs[2].upstream == {"prepare": str(desk.path / "runs/prepare")}


def test_only_the_chosen_jobs_are_planned_and_they_still_know_their_upstream(desk):
    broken = link("other", files=["missing"])
    (job,) = read(desk, link("train", "prepare"), link("prepare"), broken, only=["train"])
    assert (job.name, list(job.upstream)) == ("train", ["prepare"])


@pytest.mark.parametrize(
    ("jobs", "phrase"),
    [
        ([link("a", "b"), link("b", "c"), link("c", "a")], "a needs b needs c needs a"),
        ([link("a", "a")], "a needs a"),
        ([link("train", "prepar"), link("prepare")], "Did you mean prepare"),
        ([link("a", "b", links={"needs": "/data"}), link("b")], "two files called needs"),
    ],
)
def test_a_chain_that_cannot_run_is_refused(desk, jobs, phrase):
    with pytest.raises(Exception, match=phrase):
        read(desk, *jobs)
