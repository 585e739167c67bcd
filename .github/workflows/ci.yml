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
