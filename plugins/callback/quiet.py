from __future__ import annotations

DOCUMENTATION = r"""
name: quiet
type: stdout
short_description: Show changes, progress, reports and problems, and nothing else
author: The meshfleet developers
description:
  - Prints one entry for all the hosts on which a task changed something, or failed in the same way.
  - Names a long task while it runs, with its time so far. A terminal has one line that is redrawn. A pipe
    gets a line after five seconds, and then at growing intervals of up to a minute.
  - Keeps reports, warnings, diffs and the output of M(ansible.builtin.debug). Leaves out tasks that change
    nothing.
  - With C(-v) or C(--step), and for ad hoc commands, the output is that of
    P(ansible.builtin.default#callback). The options that choose which hosts and paths to display apply only
    then.
requirements:
  - Set C(stdout_callback = meshfleet.compute.quiet) under C([defaults]) in C(ansible.cfg).
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

import functools
import textwrap
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.plugins.callback.default import CallbackModule as DefaultCallback

from ..plugin_utils._output.outcomes import Host, Outcome, duration, some_of, without_own_name
from ..plugin_utils._output.printer import Printer
from ..plugin_utils._output.screen import Screen

COLLECTION = "meshfleet.compute."
AD_HOC_PLAYBOOK = "__adhoc_playbook__"
PAUSE = ("pause", "ansible.builtin.pause", "ansible.legacy.pause")
# Keys of a result that say nothing which the entry does not.
NOISE = (
    "changed failed unreachable skip_reason msg exception invocation item ansible_loop ansible_loop_var "
    "ansible_index_var ansible_facts stdout_lines stderr_lines start end delta diff"
).split()


def when_quiet(method: Callable[..., None]) -> Callable[..., None]:
    """Handle an event under the screen's lock, or leave it to Ansible's own callback."""

    @functools.wraps(method)
    def handle(self: CallbackModule, *arguments: Any, **options: Any) -> None:
        if self.is_quiet:
            with self.printer.screen.lock:
                method(self, *arguments, **options)
        else:
            getattr(DefaultCallback, method.__name__)(self, *arguments, **options)

    return handle


class CallbackModule(DefaultCallback):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "meshfleet.compute.quiet"

    def __init__(self) -> None:
        super().__init__()
        self.is_quiet = False
        self._names: dict[str, str] = {}
        # These three are by task and host.
        self._diffs: dict[tuple[str, str], str] = {}
        self._items: Counter[tuple[str, str]] = Counter()
        self._failed_items: set[tuple[str, str]] = set()
        # Hosts against which Ansible counts the failure of a task that ran once for all.
        self._stand_ins: set[str] = set()
        # Ansible's counts run on from one playbook to the next.
        self._counted: dict[str, Counter[str]] = {}

    @functools.cached_property
    def printer(self) -> Printer:
        return Printer(Screen(self._display), self._style)

    def v2_playbook_on_start(self, playbook: Any) -> None:
        self._playbook, self._began = Path(playbook._file_name).name, time.monotonic()
        wants_every_task = self._display.verbosity or context.CLIARGS.get("step")
        self.is_quiet = not wants_every_task and self._playbook != AD_HOC_PLAYBOOK
        if not self.is_quiet:
            super().v2_playbook_on_start(playbook)

    @when_quiet
    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = play
        self.printer.flush()

    @when_quiet
    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._begin(task)

    @when_quiet
    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self._begin(task)

    @when_quiet
    def v2_playbook_on_vars_prompt(self, *arguments: Any, **options: Any) -> None:
        self.printer.flush()

    @when_quiet
    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        # A pause speaks for itself, and may be waiting for an answer.
        if task.action not in PAUSE:
            label = "" if _is_for_all_hosts(task) else host.name
            self.printer.progress.start(task._uuid, self._name(task), host.name, label, time.monotonic())

    @when_quiet
    def v2_runner_retry(self, result: Any) -> None:
        self.printer.progress.note(result.task._uuid, f"try {result.result['attempts'] + 1}")

    @when_quiet
    def v2_on_file_diff(self, result: Any) -> None:
        parts = result.result["results"] if _is_loop(result) else [result.result]
        diffs = (self._get_diff(part["diff"]) for part in parts if part.get("diff") and part.get("changed"))
        self._diffs[_key(result)] = "".join(diffs)

    @when_quiet
    def v2_runner_on_ok(self, result: Any) -> None:
        diff = self._diffs.pop(_key(result), "")
        if diff or not _is_loop(result):
            self._succeeded(result, self._name(result.task), diff)
        self._end(result)

    @when_quiet
    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if _key(result) not in self._failed_items:
            self._failed(result, "failed", self._name(result.task), ignored=ignore_errors)
        self._end(result)

    @when_quiet
    def v2_runner_on_unreachable(self, result: Any) -> None:
        if _key(result) not in self._failed_items:
            ignored = result.task.ignore_unreachable
            self._failed(result, "unreachable", self._name(result.task), ignored=ignored)
        self._end(result)

    @when_quiet
    def v2_runner_on_skipped(self, result: Any) -> None:
        self._end(result, skipped=True)

    @when_quiet
    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._succeeded(result, self._count_item(result))

    @when_quiet
    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._failed_items.add(_key(result))
        name = self._count_item(result)
        if result.is_unreachable():
            self._failed(result, "unreachable", name, ignored=result.task.ignore_unreachable is True)
        else:
            self._failed(result, "failed", name, ignored=result.task.ignore_errors is True)

    @when_quiet
    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self._show_warnings(result)

    @when_quiet
    def v2_playbook_on_stats(self, stats: Any) -> None:
        self.printer.flush_all()
        counted = {host: Counter(stats.summarize(host)) for host in sorted(stats.processed)}
        new = {host: counts - self._counted.get(host, Counter()) for host, counts in counted.items()}
        self._counted = counted
        self._show_summary({host: counts for host, counts in new.items() if counts})
        if stats.custom and self.get_option("show_custom_stats"):
            self._display.display(self._dump(stats.custom))

    @when_quiet
    def v2_playbook_on_include(self, included_file: Any) -> None:
        pass

    @when_quiet
    def v2_playbook_on_no_hosts_matched(self) -> None:
        pass

    @when_quiet
    def v2_playbook_on_no_hosts_remaining(self) -> None:
        pass

    @when_quiet
    def v2_runner_on_async_poll(self, result: Any) -> None:
        pass

    @when_quiet
    def v2_runner_on_async_ok(self, result: Any) -> None:
        pass

    @when_quiet
    def v2_runner_on_async_failed(self, result: Any) -> None:
        pass

    def _begin(self, task: Any) -> None:
        self.printer.flush()
        self.printer.progress.forget_finished()
        # A result's own name is templated anew, and may hold what no_log hides.
        self._names[task._uuid] = task.get_name().strip().removeprefix(COLLECTION).replace(" : ", ": ", 1)

    def _name(self, task: Any) -> str:
        return self._names.get(task._uuid) or str(task.action)

    def _end(self, result: Any, *, skipped: bool = False) -> None:
        self._show_warnings(result)
        self._failed_items.discard(_key(result))
        self._items.pop(_key(result), None)
        self.printer.progress.finish(*_key(result), skipped=skipped)
        if result.task.debugger or constants.ENABLE_TASK_DEBUGGER:
            # Its prompt may follow, which must come after the result and not be drawn over.
            self.printer.flush_all()

    def _count_item(self, result: Any) -> str:
        """Returns the item's name."""
        self._show_warnings(result)
        self._items[_key(result)] += 1
        self.printer.progress.note(result.task._uuid, f"after item {self._items[_key(result)]:,}")
        return f"{self._name(result.task)} (item={self._get_item_label(result.result)})"

    def _show_warnings(self, result: Any) -> None:
        if result.warnings or result.deprecations:
            self._handle_warnings(result.result)

    def _succeeded(self, result: Any, name: str, diff: str = "") -> None:
        task, text = result.task, ""
        changed = result.is_changed()
        if self._run_is_verbose(result):
            self._show_warnings(result)
            self._clean_results(result.result, task.action)
            text = self._describe(result.result, noise=["changed"])
        # Our roles preview their work, and then do it.
        is_preview = task.check_mode and not context.CLIARGS.get("check") and _is_ours(task)
        if text or diff or (changed and not is_preview):
            status = "ok" if not changed else "would change" if task.check_mode else "changed"
            self.printer.add(Outcome(status, name, text, diff), _host(result))

    def _failed(self, result: Any, status: str, name: str, *, ignored: bool) -> None:
        self._show_warnings(result)
        host, task = _host(result), result.task
        given = {key: value for key, value in result.result.items() if value not in ("", None, [], {})}
        text = self._describe(given, noise=NOISE).removeprefix("Task failed: ")
        if _is_ours(task):
            text = without_own_name(text, host)
        if status == "unreachable" and not ignored:
            text += "\nRemedy: Wake it, or check SSH."
        elif status == "failed" and not _is_ours(task) and task.get_path():
            text += f"\nTask: {task.get_path()}"
        outcome = Outcome(f"{status}, ignored" if ignored else status, name, text.strip(), is_problem=True)
        if not ignored and not host.name:
            self._stand_ins.add(result.host.name)
        if ignored and _is_ours(task):
            self.printer.postpone(outcome, host)
        else:
            self.printer.add(outcome, host)

    def _describe(self, values: dict[str, Any], noise: list[str]) -> str:
        """A result's message as it is, then its other values."""
        message = values.get("msg")
        rest = {key: value for key, value in values.items() if key not in noise}
        rest = {key: value for key, value in rest.items() if not key.startswith("_ansible_")}
        if isinstance(message, str) and message.strip():
            rest.pop("msg", None)
            return f"{message.rstrip()}\n{self._dump(rest)}".rstrip()
        return self._dump({**rest, "msg": message} if "msg" in values else rest)

    def _dump(self, values: dict[str, Any]) -> str:
        return textwrap.dedent(self._dump_results(values, indent=4)).strip("\n") if values else ""

    def _style(self, outcome: Outcome) -> dict[str, object]:
        if outcome.is_problem:
            color = constants.COLOR_WARN if outcome.status.endswith("ignored") else constants.COLOR_ERROR
            return {"color": color, "stderr": self.get_option("display_failed_stderr")}
        return {"color": constants.COLOR_OK if outcome.status == "ok" else constants.COLOR_CHANGED}

    def _show_summary(self, counted: dict[str, Counter[str]]) -> None:
        is_check = context.CLIARGS.get("check")
        words = {
            "changed": "would change" if is_check else "changed",
            "rescued": "rescued",
            "failures": "failed on",
            "unreachable": "could not reach",
        }
        hosts = {key: [host for host, counts in counted.items() if counts[key]] for key in words}
        has_failed = hosts["failures"] or hosts["unreachable"]
        failed_for_all = self._stand_ins.intersection(hosts["failures"])
        hosts["failures"] = [host for host in hosts["failures"] if host not in failed_for_all]
        parts = [f"{words[key]} {some_of(names)}" for key, names in hosts.items() if names]
        if failed_for_all:
            parts.append("failed")
        if not parts:
            parts = [f"nothing {words['changed']}" if counted else "no host had a task"]
        self._display.display(
            f"{self._playbook}: {'; '.join(parts)} ({duration(time.monotonic() - self._began)})",
            color=constants.COLOR_ERROR if has_failed else constants.COLOR_OK,
        )


def _key(result: Any) -> tuple[str, str]:
    return result.task._uuid, result.host.name


def _is_loop(result: Any) -> bool:
    return bool(result.task.loop) and "results" in result.result


def _is_ours(task: Any) -> bool:
    return bool(task.action.startswith(COLLECTION) or task.get_name().startswith(COLLECTION))


def _is_for_all_hosts(task: Any) -> bool:
    """The host that such a task happens to run for says nothing."""
    return task.run_once is True and _is_ours(task)


def _host(result: Any) -> Host:
    name, delegate = result.host.name, result.task.delegate_to
    if _is_for_all_hosts(result.task):
        return Host(delegate or "")
    if delegate and delegate != name:
        return Host(f"{name} -> {delegate}")
    return Host(name, str(result.host.vars.get("ansible_host", "")))
