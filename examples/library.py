"""Fit a history into a budget without a proxy. Send `result.body` with any client."""

from anamnesis_proxy import Rewriter, Settings

messages = [{"role": "user", "content": "The staging database listens on port 6543."}]
for day in range(300):
    messages.append({"role": "assistant", "content": f"Day {day}: all builds passed."})
    messages.append({"role": "user", "content": f"Thanks. What about day {day + 1}?"})
messages.append({"role": "assistant", "content": "Nothing to report."})
messages.append({"role": "user", "content": "Which port does staging use?"})

rewriter = Rewriter(Settings(budget=1_000))
result = rewriter.rewrite({"model": "gpt-4o", "messages": messages})
print(result.report.tokens_in, "tokens in,", result.report.tokens_out, "out")
print("Still there:", "port 6543" in str(result.body))
