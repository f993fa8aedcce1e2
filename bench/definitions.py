"""Builds the workflows that the benchmarks and the soak publish."""

import itertools

from harness import Json

REQUEST = {"type": "Request", "kind": "Http"}
STEPS = 10


def workflow(trigger: Json = REQUEST, kind: str = "Stateful", **actions: Json) -> Json:
    """Each action runs after the one before it."""
    for before, name in itertools.pairwise(actions):
        actions[name] = {**actions[name], "runAfter": {before: ["Succeeded"]}}
    return {"kind": kind, "definition": {"triggers": {"manual": trigger}, "actions": actions}}


def compose(inputs: object) -> Json:
    return {"type": "Compose", "inputs": inputs}


def respond(body: object) -> Json:
    return {"type": "Response", "inputs": {"statusCode": 200, "body": body}}


def gated(call: Json, gate: str) -> Json:
    return {**call, "metadata": {"millrace": {"gate": gate}}}


def chain(kind: str = "Stateful", echo: str | None = None) -> Json:
    """Each step adds 1 to the last one's `n`, beside the order. With `echo`, it sends that there and takes the reply."""
    steps: Json = {}
    last, read = "0", "body" if echo else "outputs"
    for number in range(1, STEPS + 1):
        value = {"n": f"@add({last}, 1)", "order": "@triggerBody()"}
        call = {"type": "Http", "inputs": {"method": "POST", "uri": echo, "body": value}}
        steps[f"Step{number}"] = call if echo else compose(value)
        last = f"{read}('Step{number}')['n']"
    return workflow(REQUEST, kind, **steps, Response=respond(f"@{read}('Step{STEPS}')"))
