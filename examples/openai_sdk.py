"""Run the OpenAI line that `anamnesis serve` prints, then this."""

from openai import OpenAI

response = OpenAI().chat.completions.with_raw_response.create(
    model="stand-in", messages=[{"role": "user", "content": "Hello!"}]
)
print(response.parse().choices[0].message.content)
print("Action:", response.headers["x-anamnesis-action"])
