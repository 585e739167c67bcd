# cp .env.example .env, fill it in, then: docker compose up
# With Postgres, for virtual keys, spend logs and our store: docker compose --profile postgres up
name: anamnesis

services:
  proxy:
    build: {context: .., dockerfile: docker/Dockerfile}
    # `serve` offers the providers whose keys are set, or adds the plugin to the file in CONFIG.
    entrypoint: [sh, -c]
    command:
      - exec $$APP/.venv/bin/anamnesis serve --host $${HOST:-0.0.0.0} --port $${PORT:-4000}
        --workers $${WORKERS:-1} $${CONFIG:+--config $$CONFIG}
    restart: unless-stopped
    ports: ["127.0.0.1:4000:4000"]
    env_file: [{path: .env, required: false}]
    environment:
      LITELLM_MASTER_KEY: ${LITELLM_MASTER_KEY:?set it in docker/.env}
    volumes:
      - data:/data
      - ../config:/config:ro
    depends_on:
      postgres: {condition: service_healthy, required: false}

  postgres:
    profiles: [postgres]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: anamnesis
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}  # Postgres refuses to start without one
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, anamnesis]
      interval: 5s
      retries: 20

volumes:
  data:
  postgres:
