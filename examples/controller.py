"""Working memory for a program that builds its own prompts."""

from anamnesis_proxy import AnamnesisController

memory = AnamnesisController(dim=384, decay_rate=0.04)
memory.add_block("tls", "All database endpoints require TLS 1.3.", pinned=True)
memory.add_block("lunch", "Lunch is at noon.")
memory.add_block("ingress", "The ingress controller runs in the edge namespace.")
for _ in range(50):
    memory.step_interaction("Check the health of the ingress controller.")
print(memory.assemble_prompt_context(max_tokens=600))
