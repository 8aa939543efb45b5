"""sudo-rs, Ubuntu's sudo from 25.10. Before 2.22, ansible-core waits in vain for sudo's own prompt."""

from __future__ import annotations

from typing import Any

WRONG_PASSWORD = "Authentication failed, try again"
NO_PASSWORD = "interactive authentication is required"


def recognise_sudo_rs(connection: Any) -> None:
    """For this task alone, since each has a connection plugin and a become plugin of its own."""
    become = connection.become
    if not become or become.name != "sudo" or NO_PASSWORD in become.missing:
        return
    is_sudos_prompt = become.check_password_prompt

    def is_prompt(output: bytes) -> bool:
        # sudo-rs wraps the prompt that it is given: [sudo: PROMPT] Password:
        wrapped = f"[sudo: {become.prompt}]".encode()
        return is_sudos_prompt(output) or any(
            line.lstrip().startswith(wrapped) for line in output.splitlines()
        )

    become.check_password_prompt = is_prompt
    become.fail, become.missing = (*become.fail, WRONG_PASSWORD), (*become.missing, NO_PASSWORD)
