# LiteLLM's official image, with the plugin. It keeps that image's entry point and arguments.
# Build from the project's root: docker build -f docker/Dockerfile .
ARG LITELLM=ghcr.io/berriai/litellm:v1.108.22
FROM $LITELLM

ENV APP=/app ANAMNESIS_HOME=/data UV_NO_CACHE=1
# The image has no pip.
COPY --from=ghcr.io/astral-sh/uv:0.11.7 /uv /usr/local/bin/uv
COPY pyproject.toml README.md LICENSE $APP/anamnesis/
COPY anamnesis_proxy $APP/anamnesis/anamnesis_proxy
RUN uv pip install --python $APP/.venv/bin/python --compile-bytecode $APP/anamnesis && rm -rf $APP/anamnesis
# The model is baked in, so a container needs no network to start.
RUN $APP/.venv/bin/python -m anamnesis_proxy.embedding.distil

VOLUME /data
HEALTHCHECK --start-period=120s CMD $APP/.venv/bin/python -c "import os, httpx; httpx.get(f'http://127.0.0.1:{os.environ.get(\"PORT\", 4000)}/anamnesis/', trust_env=False).raise_for_status()"
