# Values for LiteLLM's own chart. First build docker/Dockerfile, and push it to your registry.
# helm install litellm oci://ghcr.io/berriai/litellm-helm --values deploy/helm-values.yaml
image:
  repository: registry.example.com/litellm-anamnesis
  tag: "0.1.0"

replicaCount: 2
resources:
  requests: {cpu: "1", memory: 1536Mi}
  limits: {memory: 2Gi}

# The chart's own Postgres. With `db.useExisting`, set database_url to os.environ/DATABASE_URL.
db:
  deployStandalone: true
extraEnvVars:
  - name: ANAMNESIS_DATABASE_URL
    value: postgresql://$(DATABASE_USERNAME):$(DATABASE_PASSWORD)@$(DATABASE_HOST)/$(DATABASE_NAME)

# Indexes and the counts behind the metrics. They are made again if they are lost.
volumes:
  - {name: anamnesis, emptyDir: {sizeLimit: 1Gi}}
volumeMounts:
  - {name: anamnesis, mountPath: /data}

environmentSecrets: [provider-keys] # a Secret of yours, with ANTHROPIC_API_KEY
proxy_config:
  model_list:
    - model_name: claude-*
      litellm_params: {model: anthropic/claude-*, api_key: os.environ/ANTHROPIC_API_KEY}
  general_settings:
    master_key: os.environ/PROXY_MASTER_KEY
  litellm_settings:
    callbacks: [anamnesis_proxy.plugin.handler]
  callback_settings:
    anamnesis:
      mode: shadow # watch first, then switch teams on
