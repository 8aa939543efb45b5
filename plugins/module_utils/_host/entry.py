"""The only part of host code that knows Ansible: turning results and problems into a module's reply."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ansible.module_utils.basic import AnsibleModule

from . import budget, lock, messages, stamp
from .changes import Changes
from .host import Host
from .ledger import SYSTEM_STATE
from .problem import Problem, as_problem
from .stages import Context, Effect, Handlers

if TYPE_CHECKING:
    from .._survey.recording import Recorder

Spec = dict[str, dict[str, Any]]
Values = dict[str, Any]

STATE_OPTION: Spec = {"state": {"type": "str", "choices": ["present", "absent"], "default": "present"}}
STAGE_OPTIONS: Spec = {
    "stage": {"type": "str", "required": True},
    # As one text, so that no_log hides the whole and does not blot its words out of the reply.
    "request": {"type": "str", "required": True, "no_log": True},
    "secrets": {"type": "dict", "default": {}, "no_log": True},
    "home": {"type": "path"},
    "record": {"type": "bool", "default": False},
}


def serve(handlers: Handlers[Context]) -> None:
    """Run a subject's internal module, which does one stage."""
    module = AnsibleModule(argument_spec=STAGE_OPTIONS, supports_check_mode=True)
    stage, handler = handlers.by_name[module.params["stage"]]

    def work(context: Context) -> Values:
        reply = handler(context, messages.loads(module.params["request"])["request"])
        # Not as text, in which Ansible would miss a secret that JSON has escaped.
        result = {"reply": json.loads(messages.dumps(reply))}
        if stage.effect is Effect.HOST and not module.check_mode:
            result["budget_changed"] = budget.has_changed(context.changes)
        result["stamp"] = json.loads(messages.dumps(stamp.read_if_possible(context.home)))
        return result

    _run(module, stage.effect, work)


def observe(spec: Spec, look: Callable[[Host, Values], Values]) -> None:
    """Run a public module that changes nothing."""
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    _run(module, Effect.NONE, lambda context: look(context.host, dict(module.params)))


def converge(spec: Spec, apply: Callable[[Context, Values], Values]) -> None:
    """Run a public module that changes the host."""
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    _run(module, Effect.HOST, lambda context: apply(context, dict(module.params)))


def _run(module: AnsibleModule, effect: Effect, work: Callable[[Context], Values]) -> None:
    if sys.platform != "linux":
        remedy = "List Linux hosts in the inventory. This machine can still be their controller."
        module.fail_json(msg=str(Problem(f"Hosts must run Linux, and this one runs {sys.platform}.", remedy)))
    check_mode = module.check_mode or effect is Effect.NONE
    home = Path(module.params["home"]).absolute() if module.params.get("home") else None
    changes = Changes(check_mode=check_mode, state=home or SYSTEM_STATE)
    recorder = _recorder() if module.params.get("record") else None
    context = Context(recorder.host if recorder else Host(), changes, home, module.params.get("secrets", {}))
    if effect is Effect.HOST:
        # Under a stricter mask than the default, the service user could not read what root installs.
        os.umask(0o022)
    try:
        with lock.held() if effect is Effect.HOST and not check_mode else contextlib.nullcontext():
            result = work(context)
    except Exception as error:
        result = {"failed": True, "msg": str(as_problem(error))}
    for warning in context.warnings:
        module.warn(warning)
    if context.facts:
        result["ansible_facts"] = context.facts
    changed = effect is not Effect.NONE and bool(changes.diffs)
    if recorder:
        result["record"] = json.loads(messages.dumps(recorder.record()))
    if result.pop("failed", False):
        module.fail_json(changed=changed, **result)
    if changed and module._diff:
        result["diff"] = changes.diffs
    module.exit_json(changed=changed, **result)


def _recorder() -> Recorder:
    # Only a diagnosis pays for this import.
    from .._survey.recording import Recorder

    return Recorder(Host())
