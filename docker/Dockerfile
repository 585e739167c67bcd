# Build from the project's root: docker build -f docker/Dockerfile .
# tests/test_docker.py runs the RUN, CMD and HEALTHCHECK lines that do not need root.
FROM python:3.13-slim

ENV APP=/opt/anamnesis
ENV XDG_CACHE_HOME=$APP/cache ANAMNESIS_HOME=/data PATH=$APP/venv/bin:$PATH PORT=4000 HOST=0.0.0.0

COPY pyproject.toml README.md LICENSE $APP/source/
COPY anamnesis_proxy $APP/source/anamnesis_proxy
RUN python -m venv $APP/venv && pip install --no-cache-dir uv
RUN cd $APP/source && UV_PROJECT_ENVIRONMENT=$APP/venv uv sync --no-dev --no-editable --inexact --no-cache
# The model is baked in, so a container needs no network to start.
RUN python -m anamnesis_proxy.embedding.distil
RUN useradd --uid 10001 --create-home anamnesis && install -d -o anamnesis -m 700 /data

USER 10001
VOLUME /data
EXPOSE 4000
HEALTHCHECK --start-period=60s CMD python -c "import os, httpx; httpx.get(f'http://127.0.0.1:{os.environ[\"PORT\"]}/anamnesis/', trust_env=False).raise_for_status()"
CMD exec anamnesis serve --host $HOST --port $PORT --workers ${WORKERS:-1} ${CONFIG:+--config $CONFIG}
