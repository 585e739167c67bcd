import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from anamnesis_proxy import Memory, Rewriter, Settings
from anamnesis_proxy.embedding.loader import loader

from .support import provider
from .support.client import DIALECTS
from .support.command import Command
from .support.postgres import PG_CTL, Postgres
from .support.proxy import started
from .support.upstream import Upstream

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing LiteLLM fetches its prices
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _clean_environment():
    """The developer's own settings and keys play no part. The embedder is fetched once."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ:
            if name.startswith(("ANAMNESIS_", "LITELLM_")) or name.endswith("_API_KEY"):
                patch.delenv(name)
        patch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        loader("static").wait()
        yield


@pytest.fixture
def embedder():
    if not loader("static").wait():
        pytest.skip("the embedding model could not be fetched")


@pytest.fixture(params=DIALECTS)
def dialect(request):
    return request.param


@pytest.fixture
def rewriter(tmp_path):
    """Makes rewriters that share one store."""

    def make(**settings):
        return Rewriter(Settings(**{"home": tmp_path, "budget": 3_000} | settings))

    return make


@pytest.fixture
def send(rewriter):
    """Rewrites a client's request, which the strict provider must accept without our fallback."""

    def rewrite(client, using=None, **options):
        result = (using or rewriter()).rewrite(client.body(), **options)
        provider.check(client.dialect, result.body)
        assert not result.report.fallback
        return result

    return rewrite


@pytest.fixture(scope="session")
def _upstream():
    with Upstream() as server:
        yield server
        server.shutdown()


@pytest.fixture
def upstream(_upstream):
    _upstream.reset()
    yield _upstream
    assert _upstream.rejections == []


@pytest.fixture(scope="session")
def proxy(tmp_path_factory, _upstream):
    settings = {"budget": 3_000, "teams": {"research": {"mode": "shadow"}}}
    toggles = {"ANAMNESIS_TEAM_HELP_DESK_MODE": "off"}
    with started(tmp_path_factory.mktemp("proxy"), _upstream, settings, toggles) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    if not PG_CTL:
        assert not os.environ.get("CI"), "CI must test with Postgres"
        pytest.skip("Postgres is not installed")
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """The settings of an empty store of each kind."""
    url = (
        request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    )
    return {"home": tmp_path / "home", "database_url": url}


@pytest.fixture
def memory(store):
    return Memory.open(Settings(**store))


@pytest.fixture
def anamnesis(tmp_path):
    return Command(tmp_path / "home", tmp_path / "project")


@pytest.fixture(scope="module")
def _browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        assert not os.environ.get("CI"), "CI must test the pages"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(_browser):
    """It fails the test on a script error, on an outside request, or if text became markup."""
    page, problems = _browser.new_page(), []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: problems.append(error))
    own = ("file:", "blob:", "http://127.0.0.1")
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request))
    yield page
    assert (problems, page.locator("img").count()) == ([], 0)
    page.close()
