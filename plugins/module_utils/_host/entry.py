"""The only part of host code that knows Ansible: turning results and problems into a module's reply."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from . import lock
from .changes import Changes
from .host import Host
from .ledger import SYSTEM_STATE
from .problem import Problem

Spec = dict[str, dict[str, Any]]
Values = dict[str, Any]
Apply = Callable[[Host, Changes, Values], Values]

STATE_OPTION: Spec = {"state": {"type": "str", "choices": ["present", "absent"], "default": "present"}}
PORTS_OPTION: Spec = {"ports": {"type": "dict", "default": {}}}
HOME_OPTION: Spec = {"home": {"type": "path"}}


def observe(spec: Spec, look: Callable[[Host, Values], Values]) -> None:
    """Run a module that changes nothing."""
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    _reply(module, lambda: look(Host(), dict(module.params)), [])


def converge(spec: Spec, apply: Apply, **rules: Any) -> None:
    """Run a module that changes the host, under the host's lock. Check mode neither waits nor holds it.

    With a `home` option, its ledger is kept there. A long wait belongs in a module that only observes.
    """
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True, **rules)
    # Under a stricter mask than the default, the service user could not read what root installs.
    os.umask(0o022)
    _change(module, apply, contextlib.nullcontext() if module.check_mode else lock.held())


def converge_run_folders(spec: Spec, apply: Apply) -> None:
    """Run a module that changes only a user's own files, which have their own locks and no ledger."""
    _change(AnsibleModule(argument_spec=spec, supports_check_mode=True), apply, contextlib.nullcontext())


def _change(module: AnsibleModule, apply: Apply, guard: contextlib.AbstractContextManager[None]) -> None:
    diffs: list[dict[str, str]] = []

    def work() -> Values:
        with guard:
            # This reads the ledger, so it comes after the lock.
            state = Path(module.params.get("home") or SYSTEM_STATE)
            changes = Changes(check_mode=module.check_mode, state=state)
            changes.diffs = diffs
            return apply(Host(), changes, dict(module.params))

    _reply(module, work, diffs)


def _reply(module: AnsibleModule, work: Callable[[], Values], diffs: list[dict[str, str]]) -> None:
    try:
        result = work()
    except Problem as problem:
        module.fail_json(msg=str(problem), changed=bool(diffs))
    except PermissionError as error:
        problem_text = str(Problem(f"{error}.", "Run this as a user who may, or with become."))
        module.fail_json(msg=problem_text, changed=bool(diffs))
    except OSError as error:
        problem_text = str(Problem(f"{error}.", "Mend that on the host, and run this again."))
        module.fail_json(msg=problem_text, changed=bool(diffs))
    except Exception as error:
        # Left to Ansible, the reply would have no message.
        problem_text = str(Problem(f"Unexpected {type(error).__name__}: {error}.", "Please report this."))
        module.fail_json(msg=problem_text, changed=bool(diffs))
    for warning in result.pop("warnings", []):
        module.warn(warning)
    if diffs and module._diff:
        result["diff"] = diffs
    module.exit_json(changed=bool(diffs), **result)
