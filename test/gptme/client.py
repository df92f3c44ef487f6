"""Holds two turns through gptme's own client, approving each call. Prints the second turn's events as JSON."""

import json
import sys

from gptme.server.client import GptmeApiClient


def main(url: str, token: str, conversation: str) -> None:
    with GptmeApiClient(url, token) as client:
        succeeded, error = client.execute_conversation(conversation, "hello")
        if not succeeded:
            sys.exit(error)

        session = client.create_session(conversation)
        client.interrupt(conversation, session)
        client.take_step(conversation, session, "write it", auto_confirm=False)
        heard: list[str] = []
        for event in client.stream_events(conversation, session):
            heard.append(event.type)
            if event.type == "tool_pending":
                client.confirm_tool(conversation, session, event.data["tool_id"])
            if event.type == "step_complete":
                break
        print(json.dumps(heard))


if __name__ == "__main__":
    main(*sys.argv[1:])
