# A gateway with the plugin. Run it with `anamnesis serve --config config/litellm_config.yaml`,
# or copy the callbacks line into your own file. Every setting is in docs/settings.md.
model_list:
  - model_name: claude-*
    litellm_params: {model: anthropic/claude-*}
  - model_name: gpt-*
    litellm_params: {model: openai/gpt-*}
  - model_name: local
    litellm_params: {model: ollama_chat/qwen3, num_ctx: 16384}

litellm_settings:
  callbacks: [anamnesis_proxy.plugin.handler]  # this line alone is a complete set-up

callback_settings:
  anamnesis:
    # pins: ["All database endpoints require TLS 1.3."]
    teams:
      research: {mode: shadow}
      support: {budget: 8000, lessons: false}
