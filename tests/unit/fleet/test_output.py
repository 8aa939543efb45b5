from ansible_collections.meshfleet.compute.plugins.plugin_utils._output import outcomes
from ansible_collections.meshfleet.compute.plugins.plugin_utils._output.outcomes import Host, Outcome
from ansible_collections.meshfleet.compute.plugins.plugin_utils._output.progress import Progress, Running
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import HostProblem, Refusal


def problem(text):
    return Outcome("failed", "Task", text, is_problem=True)


def test_a_thousand_hosts_share_an_entry_and_a_problem_names_them_all():
    hosts = [Host(f"host{number:03}", f"10.0.{number // 250}.{number % 250}") for number in range(1000)]
    found = [(Outcome("changed", "Task"), host) for host in hosts]
    found += [(problem(f"{host.name} is not at {host.address}."), host) for host in hosts]
    changed, failed = outcomes.grouped(found)
    assert outcomes.heading(*changed).endswith("host003, host004 and 995 more]")
    assert failed == (problem("HOST is not at HOST."), [host.name for host in hosts])
    assert outcomes.heading(*failed).count("host") == 1000


def test_a_hosts_name_is_kept_where_it_is_only_a_word_or_part_of_one():
    same = [(problem("The head is asleep."), Host(name)) for name in ("head", "laptop")]
    assert outcomes.grouped(same) == [(problem("The head is asleep."), ["head", "laptop"])]
    unlike = [(problem(f"No {name}.conf"), Host(name)) for name in "ab"]
    assert len(outcomes.grouped(unlike)) == 2


def test_a_refusal_joins_equal_problems_and_drops_those_shown():
    causes = {"a": "Full.", "b": "Old.", "c": "Full.", "d": "Cold."}
    text = str(Refusal([HostProblem(host, cause, "Mend it.") for host, cause in causes.items()]))
    shortened = outcomes.without_repeats(text, lambda one: one.startswith("d: "))
    assert shortened == "a, c: Full.\n  Remedy: Mend it.\nb: Old.\n  Remedy: Mend it."
    assert outcomes.without_repeats(f"{text}\nAnd more.", lambda _: True) == f"{text}\nAnd more."


def test_a_pipe_gets_rarer_lines_and_one_each_minute():
    running, printed = Running("Build", began=0), [0]
    for now in range(210):
        if running.is_due_in_pipe(now, printed[-1]):
            printed.append(now)
    assert printed[1:] == [5, 10, 20, 40, 80, 140, 200]


def test_a_task_keeps_its_time_from_one_host_to_the_next():
    progress = Progress()
    progress.start("id", "Build", "a", "a", now=0)
    progress.finish("id", "a")
    assert progress.oldest() is None
    progress.start("id", "Build", "b", "b", now=60)
    assert progress.oldest().line(75) == "running (1 min 15 s): Build [b] (1 done)"
