"""A loopback server that answers as GitHub's REST documentation says, over a bare repository."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "dummy-token"
REPOSITORY = "acme/app"
_ROOT = f"/repos/{REPOSITORY}"
_LONGEST = 65_536


def user(login):
    return login and {"login": login, "id": 1, "type": "Bot" if login.endswith("[bot]") else "User"}


class Hub:
    def __init__(self, bare):
        self.bare = bare
        self.login = "author"
        self.is_read_only = False
        self.permissions = {"author": "write", "maintainer": "write", "owner": "admin", "passer-by": "read"}
        self.pulls, self.reviews, self.line_comments, self.comments, self.labels = [], [], [], [], []
        self.runs, self.statuses = [], []
        self.downloads = []
        """The Authorization header of each request for a log's signed address."""
        self.requests = []
        self.scripted = []
        """Replies that come before any of its own."""
        self._ids = count(100)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.api = f"http://{self.host}/api/v3"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def tip(self, branch):
        command = ["git", "-C", str(self.bare), "rev-parse", "-q", "--verify", f"refs/heads/{branch}"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    def review(self, login, state, body="", *, lines=(), commit=None):
        """Of the newest pull request, by default at its head."""
        pull, review = self.pulls[-1], {"id": next(self._ids), "user": user(login), "state": state, "body": body}
        review |= {"commit_id": commit or self.tip(pull["head"]["ref"]), "pull": pull["number"]}
        self.reviews.append(review)
        for path, line, text in lines:
            place = {"path": path, "line": None, "original_line": line, "pull_request_review_id": review["id"]}
            self.line_comments.append({"user": user(login), "body": text, "pull": pull["number"], **place})
        return review

    def check(self, name, log="", *, conclusion="failure", step="Run the tests", workflow="CI", app="github-actions"):
        """A finished run on the head of the newest pull request. It takes the place of an earlier one of that name."""
        run = {"id": next(self._ids), "name": name, "head_sha": self.tip(self.pulls[-1]["head"]["ref"])}
        steps = [{"name": "Set up job", "conclusion": "success"}, {"name": step, "conclusion": conclusion}]
        run |= {"conclusion": conclusion, "app": {"slug": app}, "output": {"title": None, "summary": None}}
        run["job"] = {"workflow_name": workflow, "steps": steps}
        run["log"] = "\ufeff" + "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in log.split("\n"))
        self.runs = [*(each for each in self.runs if each["name"] != name), run]
        return run

    def _run(self, number):
        return next(run for run in self.runs if run["id"] == int(number))

    def comment(self, login, body, pull=1):
        self.comments.append({"id": next(self._ids), "user": user(login), "body": body, "pull": pull})
        return self.comments[-1]

    def writes(self):
        return [(verb, path) for verb, path in self.requests if verb != "GET"]

    def answer(self, verb, path, query, sent, authorization):
        self.requests.append((verb, path))
        if self.scripted:
            return self.scripted.pop(0)
        if path.startswith("/signed/"):
            self.downloads.append(authorization)
            log = self._run(path.removeprefix("/signed/"))["log"]
            return (200, log.encode(), {}) if log else (404, b"", {})
        if found := re.fullmatch(rf"{_ROOT}/actions/jobs/(\d+)/logs", path):
            return 302, b"", {"location": f"http://{self.host}/signed/{found[1]}"}
        for pull in self.pulls:
            pull["head"]["sha"] = self.tip(pull["head"]["ref"]) or pull["head"].get("sha", "")
        if authorization not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
            return 401, {"message": "Bad credentials"}, {}
        if (self.is_read_only and verb != "GET") or (path == "/user" and self.login.endswith("[bot]")):
            return 403, {"message": "Resource not accessible by integration"}, {"x-ratelimit-remaining": "900"}
        if len(sent.get("body", "")) > _LONGEST or len(sent.get("title", "")) > 256:
            return 422, {"message": "Validation Failed", "errors": [{"message": "body is too long"}]}, {}
        parts = [int(p) if p.isdecimal() else unquote(p) for p in path.removeprefix(_ROOT).split("/")[1:]]
        status, found = self._read(parts, query) if verb == "GET" else self._write(verb, parts, sent)
        return self._paged(path, query, found) if verb == "GET" and isinstance(found, list) else (status, found, {})

    def _read(self, parts, query):
        match parts:
            case ["user"]:
                return 200, user(self.login)
            case ["pulls"]:
                return 200, [pull for pull in reversed(self.pulls) if f"acme:{pull['head']['ref']}" == query["head"]]
            case ["pulls", number] if number <= len(self.pulls):
                return 200, self.pulls[number - 1]
            case ["pulls", number, "reviews" | "comments" as kind]:
                found = self.reviews if kind == "reviews" else self.line_comments
                return 200, [each for each in found if each["pull"] == number]
            case ["issues", number, "comments"]:
                return 200, [each for each in self.comments if each["pull"] == number]
            case ["issues", 7, "labels"]:
                return 200, [{"name": name} for name in self.labels]
            case ["collaborators", login, "permission"] if login in self.permissions:
                return 200, {"permission": self.permissions[login], "user": user(login)}
        return self._read_checks(parts)

    def _read_checks(self, parts):
        match parts:
            case ["commits", commit, "check-runs"]:
                return 200, {"check_runs": [run for run in self.runs if run["head_sha"] == commit]}
            case ["commits", commit, "status"]:
                return 200, {"statuses": [status for status in self.statuses if status["sha"] == commit]}
            case ["actions", "jobs", number]:
                return 200, self._run(number)["job"]
        return 404, {"message": "Not Found"}

    def _write(self, verb, parts, sent):
        match verb, parts:
            case "POST", ["pulls"]:
                return self._open(sent)
            case "PATCH", ["pulls", number]:
                self.pulls[number - 1] |= sent | ({"base": {"ref": sent["base"]}} if "base" in sent else {})
                return 200, self.pulls[number - 1]
            case "POST", ["issues", number, "comments"]:
                return 201, self.comment(self.login, sent["body"], number)
            case "PATCH", ["issues", "comments", number]:
                (comment := next(each for each in self.comments if each["id"] == number)).update(sent)
                return 200, comment
            case "POST", ["issues", 7, "labels"]:
                self.labels += sent["labels"]
                return 200, [{"name": name} for name in self.labels]
            case "DELETE", ["issues", 7, "labels", name]:
                self.labels.remove(name)
                return 200, [{"name": name} for name in self.labels]
        return 404, {"message": "Not Found"}

    def _open(self, sent):
        taken = any(pull["state"] == "open" and pull["head"]["ref"] == sent["head"] for pull in self.pulls)
        if taken or not (self.tip(sent["head"]) and self.tip(sent["base"])):
            return 422, {"message": "Validation Failed", "errors": [{"field": "head", "code": "invalid"}]}
        number = len(self.pulls) + 1
        pull = {"number": number, "html_url": f"http://{self.host}/{REPOSITORY}/pull/{number}", "merged_at": None}
        pull |= {"state": "open", "user": user(self.login), **{end: {"ref": sent[end]} for end in ("head", "base")}}
        self.pulls.append(sent | pull)
        return 201, self.pulls[-1]

    def _paged(self, path, query, found):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = {"link": f'<{self.api}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'}
        return 200, found[(page - 1) * size : page * size], link if len(found) > page * size else {}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        url, size = urlsplit(self.path), int(self.headers.get("content-length") or 0)
        sent, path = json.loads(self.rfile.read(size) or "{}"), re.sub("^/api/v3", "", url.path)
        request = self.command, path, dict(parse_qsl(url.query)), sent, self.headers["authorization"]
        status, body, headers = self.server.hub.answer(*request)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *args):
        """The requests are kept on the hub."""
