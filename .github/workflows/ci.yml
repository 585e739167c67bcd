name: CI
on: [push, pull_request]
permissions: {contents: read}

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix: {python: ["3.11", "3.13"]}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - run: bash .ci/run

  image:
    needs: test
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Build the image, and send one request through it
        working-directory: docker
        run: |
          LITELLM_MASTER_KEY="sk-$(openssl rand -hex 24)"
          export LITELLM_MASTER_KEY
          docker compose up --build --wait
          curl --fail --silent --include http://127.0.0.1:4000/v1/chat/completions \
            --header "Authorization: Bearer $LITELLM_MASTER_KEY" \
            --json '{"model": "stand-in", "messages": [{"role": "user", "content": "Hello"}]}' \
            | grep --ignore-case "x-anamnesis-action: untouched"

  litellm-database:
    runs-on: ubuntu-latest
    services:
      postgres:
        image: postgres:17
        env: {POSTGRES_HOST_AUTH_METHOD: trust}
        ports: ["5432:5432"]
        options: --health-cmd pg_isready --health-interval 5s --health-retries 20
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with: {python-version: "3.13", activate-environment: true}
      - name: Install Prisma, and generate its client
        run: |
          uv sync && uv pip install prisma==0.15.0
          prisma generate --schema .venv/lib/python3.13/site-packages/litellm/proxy/schema.prisma
      - run: pytest -n0 tests/plugin/test_litellm_database.py
        env: {LITELLM_DATABASE: "postgresql://postgres@127.0.0.1:5432/postgres"}

  deploy:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends prometheus
      - run: promtool test rules deploy/alerts.test.yaml
      - run: |
          helm template litellm oci://ghcr.io/berriai/litellm-helm --values deploy/helm-values.yaml \
            | grep anamnesis_proxy.plugin.handler
