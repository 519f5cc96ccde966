"""A scripted model service on loopback, which speaks the protocol of each of the four clients."""

import json
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20
"""What every answer is said to have used."""


@dataclass
class Say:
    text: str


@dataclass
class Use:
    tool: str
    arguments: dict


@dataclass
class Refuse:
    status: int
    retry_after: int | None = None


class ModelService(ThreadingHTTPServer):
    """Answers each request with the next step of its script. The last step is repeated."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        """The body of each, with its `model`."""
        self._steps = deque()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def script(self, *steps):
        self._steps = deque(steps)

    def next_step(self):
        return self._steps.popleft() if len(self._steps) > 1 else self._steps[0]

    @property
    def heard(self):
        """All that the model was sent, the results of its tools included."""
        return json.dumps(self.requests)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        protocol = next((events for ending, events in _PROTOCOLS.items() if path.endswith(ending)), None)
        if not protocol:
            return self.send_error(404)
        request.setdefault("model", path.rpartition("/")[2].partition(":")[0])
        self.server.requests.append(request)
        step = self.server.next_step()
        if isinstance(step, Refuse):
            headers = {"retry-after": step.retry_after} if step.retry_after else {}
            return self._send(step.status, "application/json", json.dumps(_refusal(step.status)), headers)
        events = protocol(step, f"id{len(self.server.requests)}", request["model"])
        return self._send(200, "text/event-stream", "".join(map(_framed, events)), {})

    def _send(self, status, kind, body, headers):
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(body.encode()), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _framed(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


def _refusal(status):
    """One body with the fields of every protocol."""
    kind, state = {401: ("authentication_error", "UNAUTHENTICATED"), 429: ("rate_limit_error", "RESOURCE_EXHAUSTED")}[
        status
    ]
    return {"type": "error", "error": {"type": kind, "code": status, "status": state, "message": "Not this time."}}


def _messages(step, uid, model):
    if isinstance(step, Use):
        block, stop = {"type": "tool_use", "id": f"toolu_{uid}", "name": step.tool, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, stop, delta = {"type": "text", "text": ""}, "end_turn", {"type": "text_delta", "text": step.text}
    message = {"id": f"msg_{uid}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": {**message, "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _responses(step, uid, _model):
    if isinstance(step, Use):
        item = {"type": "function_call", "call_id": uid, "name": step.tool, "arguments": json.dumps(step.arguments)}
    else:
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": uid, "content": content}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    yield {"type": "response.created", "response": {"id": uid}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": uid, "usage": usage}}


def _generated_content(step, _uid, _model):
    part = (
        {"functionCall": {"name": step.tool, "args": step.arguments}} if isinstance(step, Use) else {"text": step.text}
    )
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {**usage, "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS},
    }


def _completions(step, uid, _model):
    if isinstance(step, Use):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        delta, stop = {"tool_calls": [{"index": 0, "id": uid, "type": "function", "function": function}]}, "tool_calls"
    else:
        delta, stop = {"content": step.text}, "stop"
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    yield {"id": uid, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {"id": uid, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}
    yield "[DONE]"


_PROTOCOLS = {
    "/messages": _messages,
    "/responses": _responses,
    ":streamGenerateContent": _generated_content,
    "/chat/completions": _completions,
}
