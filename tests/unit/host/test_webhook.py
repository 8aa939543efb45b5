"""Posting to a receiver on loopback."""

import base64
import re
import socket
import threading
import traceback
from dataclasses import replace
from http.server import BaseHTTPRequestHandler

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host import webhook
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from tests.servers import serving, webhook_receiver

EVENT = webhook.Event("host_down", "a1", "laptop is down.", 1_800_000_000, {"host": "laptop"})


def failure(url, **options):
    with pytest.raises(webhook.Undelivered) as raised:
        webhook.post(url, EVENT, **options)
    assert raised.value.__context__ is None
    assert not re.search("s3cret|127.0.0.1", "".join(traceback.format_exception_only(raised.value)))
    return raised.value


def test_one_request_has_each_services_fields_and_the_urls_login():
    with webhook_receiver() as receiver:
        webhook.post(receiver.url.replace("//", "//me:p%40ss@") + "/topic?auth=x", EVENT)
    (request,) = receiver.requests
    assert request.path == "/topic?auth=x"
    assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert request.headers["User-Agent"].startswith("DiscordBot (")
    assert (request.headers["X-Template"], request.headers["X-Message"]) == ("yes", "{{.message}}")
    assert request.body == {
        "version": 1,
        "event": "host_down",
        "event_id": "a1",
        "time": "2027-01-15T08:00:00Z",
        "details": {"host": "laptop"},
        **dict.fromkeys(("message", "text", "content"), "laptop is down."),
        "mrkdwn": False,
        "allowed_mentions": {"parse": []},
        "flags": 4,
    }


@given(
    st.lists(st.sampled_from(["@everyone", "@here", "<!channel>", "<@1>", "_", "😀", "\udc80"]) | st.text()),
    st.sampled_from([1, 500]),
)
def test_users_text_pings_nobody_and_fits(pieces, times):
    body = webhook.body(replace(EVENT, message="".join(pieces) * times))
    assert not re.search("[<>]|@everyone|@here", body["text"])
    assert not re.search(r"[<_]|@everyone|@here", re.sub(r"\\.", "", body["content"]))
    assert len(body["content"].encode("utf-16-le")) // 2 <= 2000
    assert len(body["message"].encode()) <= 4096


@pytest.mark.parametrize(
    ("status", "headers", "is_final", "retry_after"),
    [
        (429, {"Retry-After": "1.5"}, False, 1.5),
        (429, {"Retry-After": "999999"}, False, 3600),
        (503, {"Retry-After": "Fri, 15 Jan 2027 08:00:00 GMT"}, False, 0),
        (404, {}, True, 0),
    ],
)
def test_a_refusal_says_whether_and_when_to_try_again(status, headers, is_final, retry_after):
    with webhook_receiver() as receiver:
        receiver.answers.append((status, headers))
        found = failure(f"{receiver.url}/s3cret")
    assert (f"HTTP {status}" in str(found), found.is_final, found.retry_after) == (
        True,
        is_final,
        retry_after,
    )


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed(status):
    with webhook_receiver() as receiver:
        receiver.answers.append((status, {"Location": f"{receiver.url}/s3cret2"}))
        assert "redirects" in str(failure(f"{receiver.url}/s3cret"))
    assert len(receiver.requests) == 1


def test_a_receiver_that_is_away_or_speaks_no_tls_is_worth_another_try():
    with socket.socket() as closed, webhook_receiver() as plain:
        closed.bind(("127.0.0.1", 0))
        assert "connection refused" in str(failure(f"http://127.0.0.1:{closed.getsockname()[1]}/s3cret"))
        assert not failure(plain.url.replace("http", "https") + "/s3cret", timeout=1).is_final


def test_an_answer_that_trickles_in_for_ever_is_given_up():
    over = threading.Event()

    class Trickle(BaseHTTPRequestHandler):
        def do_POST(self):
            while not over.wait(0.02):
                self.wfile.write(b"H")

    with serving("127.0.0.1", Trickle) as server:
        try:
            assert "no answer within 0.3 s" in str(failure(f"{server.url}/s3cret", timeout=0.3))
        finally:
            over.set()


@pytest.mark.parametrize(
    "url",
    [
        "ntfy.sh/s3cret",
        "file:///s3cret",
        "https:///s3cret",
        "https://host.invalid:s3cret/",
        "https://[s3cret/",
        "https://s3cret..invalid/",
        "https://host.invalid/s3cret\r\nX: y",
        "https://host.invalid/s3crét",
        "https://host.invalid/" + "s3cret" * 400,
        ["https://host.invalid/s3cret"],
    ],
    ids=range(10),
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(Problem, match=r"^notify ") as raised:
        webhook.check(url, "notify")
    assert "s3cr" not in str(raised.value)
    assert raised.value.__context__ is None


def test_a_url_from_a_file_loses_its_line_ending():
    assert webhook.check(" HTTPS://host.invalid/a?b=c\r\n", "notify") == "HTTPS://host.invalid/a?b=c"
