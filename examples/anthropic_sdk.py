"""Run the Anthropic line that `anamnesis serve` prints, then this."""

from anthropic import Anthropic

messages = [{"role": "user", "content": "Hello!"}]
with Anthropic().messages.stream(model="stand-in", max_tokens=100, messages=messages) as stream:
    print("".join(stream.text_stream))
    print("Action:", stream.response.headers["x-anamnesis-action"])
